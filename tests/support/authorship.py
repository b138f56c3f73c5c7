"""The state machine's own model of who wrote each line, and the user's habits that blur it in git."""

import os
import time
from collections import Counter

import pytest

from oxide_tui.git.storage import pruning

HABITS = ("commit_a_part", "commit_a_part", "squash_by_hand", "squash_with_mine", "rewrite_a_line", "prune")
# Blame after every step would double the time of the suite's brief runs.
_CHECK_EVERY = 1 if "PROMISE_STEPS" in os.environ else 13


class Authorship:
    """Each habit takes a file and a number that makes its choices."""

    def __init__(self):
        super().__init__()
        self.writers = {}  # the turn behind each of the AI's lines, by its text
        self.blamed = {}
        self.steps_taken = 0

    def check_blame(self):
        """Returns how many lines of each kind were checked."""
        self.steps_taken += 1
        checked = Counter()
        if self.steps_taken % _CHECK_EVERY:
            return checked
        history = self.repo.head(), self.wait(self.work.git.turns(1))
        for name, text in self.on_disk().items():
            now = text, history
            if self.blamed.get(name) != now:
                self.blamed[name] = now
                blame = self.wait(self.work.git.blame(name))
                found = [(line, each.turn) for line, each in zip(blame.texts, blame.sources, strict=True)]
                expected = [(line, self.writers.get(line, "")) for line in text.splitlines()]
                found, expected = (
                    [pair for pair in pairs if not pair[0].startswith("maybe")] for pairs in (found, expected)
                )
                assert found == expected, (name, set(found) ^ set(expected))
                checked.update("AI lines blamed" if turn else "other lines blamed" for _, turn in found)
        return checked

    def commit_as_the_user(self, *options):
        self.repo.git("commit", "-qm", "By hand", *options, check=False)

    def commit_a_part(self, name, choice):
        answers = "".join(f"s\n{'ny'[choice >> bit & 1]}\n" for bit in range(4))
        self.repo.git("add", "-p", input=answers.encode(), check=False)
        self.commit_as_the_user()

    def squash_by_hand(self, name, choice):
        if base := self.repo.head(f"HEAD~{2 + choice % 3}"):
            self.repo.git("reset", "-q", "--soft", base)
            self.commit_as_the_user()

    def squash_with_mine(self, name, choice):
        async def squash():
            await self.work.git.apply(
                await self.work.git.plan_squash(turn, include_mine=True), "Ours, by hand"
            )

        turn, depth = self.chosen(choice % 4)
        if depth:
            self.step("squash with mine", squash())

    def rewrite_a_line(self, name, choice):
        lines = self.on_disk().get(name, "").splitlines(keepends=True)
        if places := [at for at, line in enumerate(lines) if line.startswith("ai")]:
            lines[places[choice % len(places)]] = f"user {next(self.numbers)}\n"
            self.repo.write(name, "".join(lines))

    def prune(self, name, choice):
        choose = pruning.choose
        self.work.set("store.max_days", 1 + next(self.numbers))  # a new limit is applied at once
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pruning, "choose", lambda storage, _, room: choose(storage, time.time(), room))
            self.wait(self.work.git.recover())
