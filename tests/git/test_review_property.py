"""Random mixes of turns, hand edits, accepts and git habits, against a model of what is unread."""

import os
import random
from collections import Counter
from itertools import count

import pytest

from tests.support.workspace import write

FILES = "one.txt", "two.txt"
STEPS = int(os.environ.get("REVIEW_STEPS", "30"))
SEEDS = range(int(os.environ.get("REVIEW_SEEDS", "2")))
HEADER = 4  # lines at each file's top that only the colleague edits, so that a rebase never conflicts


class Line:
    def __init__(self, text, prompt=None):
        self.text, self.prompt = text, prompt  # the prompt that added it, while that is unread


class Model:
    def __init__(self, repo, work, seed):
        self.repo, self.work, self.chance, self.numbers = repo, work, random.Random(seed), count()
        self.lines = {name: [Line(f"base {name} {n}") for n in range(16)] for name in FILES}
        self.removed = Counter()  # the unread removals, each as its file and text
        self.replacers = set()  # the agents' lines that took another's place
        repo.commit({name: self.text(name) for name in FILES})
        repo.git("checkout", "-qb", "feature")

    def text(self, name):
        return "".join(f"{line.text}\n" for line in self.lines[name])

    def spot(self):
        name = self.chance.choice(FILES)
        return name, self.lines[name], self.chance.randint(HEADER, len(self.lines[name]))

    def is_repeated(self, name, text):
        return sum(line.text == text for line in self.lines[name]) + self.removed[name, text] > 1

    async def turn(self):
        prompt, steps = f"prompt {next(self.numbers)}", []
        for _ in range(self.chance.randint(1, 3)):
            name, lines, at = self.spot()
            gone = lines[at : at + self.chance.choice([0, 0, 1, 2])]
            if any(self.is_repeated(name, line.text) for line in gone):
                continue  # which of two equal lines went is anyone's guess
            new = [Line(f"agent {next(self.numbers)}", prompt) for _ in range(self.chance.randint(0, 2))]
            far = [line for line in lines[HEADER : max(0, at - 4)] if not line.prompt]
            if far and not gone and self.chance.random() < 0.3:
                new = [Line(self.chance.choice(far).text, prompt)]  # it repeats a line that is read
            self.removed.update((name, line.text) for line in gone if not line.prompt)
            self.replacers.update(new if gone else ())
            lines[at : at + len(gone)] = new
            steps.append(write(name, self.text(name)))
        await self.work.turn(*steps, prompt=prompt, commit=False)

    async def hand_edit(self):
        name, lines, at = self.spot()
        gone = lines[at : at + self.chance.randint(0, 1)]
        if not any(line in self.replacers or self.is_repeated(name, line.text) for line in gone):
            lines[at : at + len(gone)] = [Line(f"user {next(self.numbers)}")]
            self.repo.write(name, self.text(name))

    async def accept(self):
        hunks = [hunk for file in await self.work.git.review.unread() for hunk in file.hunks]
        for hunk in self.chance.sample(hunks, min(len(hunks), 2)):
            await self.work.git.review.accept(hunk.marks())
            number = hunk.hunk.new_start - 1
            for text in hunk.hunk.lines:
                if text[0] == "-":
                    self.removed[hunk.path, text[1:]] -= 1
                elif text[0] == "+":
                    self.lines[hunk.path][number].prompt = None
                number += text[0] != "-"

    async def reject_and_undo(self):
        if hunks := [hunk for file in await self.work.git.review.unread() for hunk in file.hunks]:
            before, hunk = self.repo.state(), self.chance.choice(hunks)
            await self.work.git.review.reject([hunk])
            start = hunk.hunk.new_start - bool(hunk.hunk.new_count)
            expected = [line.text for line in self.lines[hunk.path]]
            expected[start : start + hunk.hunk.new_count] = [t[1:] for t in hunk.hunk.lines if t[0] != "+"]
            assert self.repo.read(hunk.path).splitlines() == expected
            left = {each.id for file in await self.work.git.review.unread() for each in file.hunks}
            assert hunk.id not in left
            await self.work.git.undo()
            assert self.repo.state() == before

    async def commit(self):
        self.repo.git("commit", "-qam", "By hand", "--allow-empty")

    async def squash(self):
        await self.commit()
        self.repo.git("reset", "-q", "--soft", self.repo.git("merge-base", "main", "HEAD"))
        await self.commit()

    async def rebase(self):
        await self.commit()
        name, text = self.chance.choice(FILES), f"colleague {next(self.numbers)}"
        self.repo.git("checkout", "-q", "main")
        self.repo.commit({name: f"{text}\n" + self.repo.read(name).partition("\n")[2]})
        self.repo.git("rebase", "-q", "main", "feature")
        self.lines[name][0] = Line(text)

    async def turn_on_another_branch(self):
        await self.commit()
        self.repo.git("checkout", "-qB", f"side{next(self.numbers)}", "main")
        name = self.chance.choice(FILES)
        lines = self.repo.read(name).splitlines(keepends=True)
        lines[self.chance.randrange(HEADER, len(lines))] = f"elsewhere {next(self.numbers)}\n"
        await self.work.turn(write(name, "".join(lines)), prompt="Elsewhere")
        self.repo.git("checkout", "-q", "feature")

    async def check(self, done):
        added, removed = [], Counter()
        for hunk in (hunk for file in await self.work.git.review.unread() for hunk in file.hunks):
            added += [(hunk.path, text[1:], hunk.prompt) for text in hunk.hunk.lines if text[0] == "+"]
            removed.update((hunk.path, text[1:]) for text in hunk.hunk.lines if text[0] == "-")
        unread = [
            (name, line.text, line.prompt) for name in FILES for line in self.lines[name] if line.prompt
        ]
        assert (added, removed) == (unread, +self.removed), " ".join(done)
        return len(added) + len(removed)


@pytest.mark.parametrize("seed", SEEDS)
async def test_what_is_shown_is_what_the_agents_did_and_is_unread(repo, work, seed):
    model = Model(repo, work, seed)
    moves = [model.turn] * 6 + [model.hand_edit, model.accept] * 3
    moves += model.commit, model.squash, model.rebase, model.turn_on_another_branch, model.reject_and_undo
    done, checked = [], 0
    for _ in range(STEPS):
        move = model.chance.choice(moves)
        done.append(move.__name__)
        await move()
        checked += await model.check(done)
    assert checked > STEPS


@pytest.mark.parametrize("seed", SEEDS)
async def test_rejecting_hunk_by_hunk_leads_back_to_what_was_accepted(repo, work, seed):
    """Most lines are alike, as blank lines and braces are in code, so a diff cannot tell them apart."""
    chance, numbers = random.Random(seed), count()

    def some_lines(number):
        common = "\n", "\n", "}\n", "    return None\n", "pass\n"
        return [chance.choice([*common, *[f"line {next(numbers)}\n"] * 3]) for _ in range(number)]

    async def unread():
        return [hunk for file in await work.git.review.unread() for hunk in file.hunks]

    lines = some_lines(25)
    repo.commit({"code": "".join(lines)})
    for turn in range(8):
        for _ in range(2):
            at = chance.randrange(len(lines) + 1)
            lines[at : at + chance.randrange(4)] = some_lines(chance.randrange(4))
        await work.turn(write("code", "".join(lines)), commit=False)
        if turn == 1:
            await work.git.review.accept({mark for hunk in await unread() for mark in hunk.marks()})
            accepted = repo.read("code")
    while hunks := await unread():
        await work.git.review.reject([chance.choice(hunks)])
    assert repo.read("code") == accepted
