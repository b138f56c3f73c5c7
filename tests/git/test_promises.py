"""A state machine that mixes the AI's work with the user's, and checks the promises after every step.

Every line has a unique text that says who wrote it, so a commit's authorship can be checked from its diff.
Set PROMISE_STEPS for more steps, and PROMISE_SEED for other seeds. A failure names its run and moves.
"""

import asyncio
import math
import os
import tempfile
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from random import Random

import pytest

from oxide_tui.errors import Refused
from oxide_tui.git.types.views import CommitStopped
from tests.support import attached_moves, reach_moves
from tests.support.authorship import HABITS, Authorship
from tests.support.moves import FILES, booleans, files, move, next_move, one_to_three, places, tally
from tests.support.repository import Repository
from tests.support.workspace import Workspace, write

EXACT_UNDOS = attached_moves.EXACT_UNDOS + reach_moves.EXACT_UNDOS
STEPS_PER_RUN = 40
LONG_RUN = 1000  # steps, which are enough to reach every kind of move
changes = (["tool", "tool", "command", "delete", "chmod", "user"], files, places)
picks = range(4)


class Promises(attached_moves.AttachedMoves, reach_moves.ReachMoves, Authorship):
    def __init__(self, folder):
        super().__init__()
        self.repo = Repository.create(folder / "project", commit=False)
        self.repo.commit({name: "".join(f"{name} {n}\n" for n in range(12)) for name in FILES[:3]})
        self.repo.write(".git/info/exclude", "*.local\n")
        for name in reach_moves.IGNORED:
            self.repo.write(name, f"private {name}\n")
        self.remote = self.repo.add_remote()
        self.loop = asyncio.new_event_loop()
        self.work = Workspace(self.repo.path)
        self.repo.git("worktree", "add", "-q", "../theirs")
        self.colleague = Workspace(self.repo.path.with_name("theirs"))
        self.colleague.repo = Repository(self.repo.path.with_name("theirs"))
        self.numbers = count()
        self.checked = {self.repo.head()}
        # What undo and redo must restore exactly, as long as the user has done nothing since.
        self.undo_to, self.redo_to = [], []
        self.deleted = set()  # the user's lines in files that a turn deleted, which a redo deletes again

    def close(self):
        self.end_sessions()
        self.wait(self.work.git.close())
        self.wait(self.colleague.git.close())
        self.loop.close()

    def wait(self, work):
        return self.loop.run_until_complete(work)

    def lines(self, who):
        texts = (self.repo.read(name) for name in FILES if self.repo.exists(name))
        return {line for text in texts for line in text.splitlines() if line.startswith(who)}

    def staged_lines(self):
        return set(self.repo.git("grep", "--cached", "-h", "^user", check=False).splitlines())

    def with_line(self, name, place, who):
        """The file with a new line, which replaces one of the first lines or else goes in between."""
        lines = self.repo.read(name).splitlines(keepends=True) if self.repo.exists(name) else []
        replaces = place < len(lines) and lines[place].startswith(name)
        lines[place : place + replaces] = [f"{who} {next(self.numbers)}\n"]
        return "".join(lines).encode()

    def by_hand(self):
        self.undo_to, self.redo_to = [], []

    def make(self, name, arguments):
        getattr(self, name)(**arguments)
        tally["steps"] += 1
        self.ignored_files_stay_private_and_the_users()
        self.each_commit_holds_its_authors_lines_alone()
        tally.update(self.check_blame())

    # The AI

    @move(
        7,
        steps=one_to_three(changes),
        commit=[True, True, False],
        per_edit=booleans,
        dirty=["touched", "touched", "all", "off"],
    )
    def turn(self, steps, commit, per_edit, dirty):
        self.work.set("commit.dirty", dirty)
        before, top = self.repo.state(), self.wait(self.work.git.turns(1))
        others = self.repo.git("ls-files", "--stage", "--", ":!*.txt")
        self.wait(self.run_turn(steps, commit, per_edit))
        assert self.repo.git("ls-files", "--stage", "--", ":!*.txt") == others
        if [turn.id for turn in self.wait(self.work.git.turns(1))] != [turn.id for turn in top]:
            self.undo_to, self.redo_to = [*self.undo_to, before], []
        elif all(kind != "user" for kind, _, _ in steps):
            assert self.repo.state() == before
        if any(kind == "user" for kind, _, _ in steps):
            self.by_hand()

    async def run_turn(self, steps, commit, per_edit):
        turn = await self.work.git.snapshot("A turn", model="test/model")
        for kind, name, place in steps:
            file = self.repo.path / name
            if kind == "user":
                self.repo.write(name, self.with_line(name, place, "user"))
            elif kind == "tool":
                await turn.write(
                    file, self.with_line(name, place, "ai"), file.read_bytes() if file.exists() else None
                )
            else:
                async with turn.watch(sandboxed=True):
                    self.change_as_a_command(kind, name, place)
            self.writers = dict.fromkeys(self.lines("ai"), turn.id) | self.writers
            if commit and per_edit and kind != "user":
                await self.try_commit(turn.id, [name])
        if (await turn.finish()).files and commit:
            await self.try_commit(turn.id)

    def change_as_a_command(self, kind, name, place):
        file = self.repo.path / name
        if kind == "delete":
            mine = self.lines("user")
            file.unlink(missing_ok=True)
            self.deleted |= mine - self.lines("user")
        elif kind != "chmod":
            self.repo.write(name, self.with_line(name, place, "ai"))
        elif file.exists():
            file.chmod(file.stat().st_mode ^ 0o111)

    async def try_commit(self, turn, paths=None):
        on_disk = self.on_disk()
        try:
            tally["commit" if await self.work.commit(turn, paths) else "nothing to commit"] += 1
        except CommitStopped:
            tally["commit stopped"] += 1
        assert self.on_disk() == on_disk

    def on_disk(self):
        return {name: self.repo.read(name) for name in FILES if self.repo.exists(name)}

    def ignored_files_stay_private_and_the_users(self):
        assert not self.repo.git("ls-files", "*.local*")
        assert {name: self.repo.read(name) for name in self.untouched} == self.untouched

    @move(1)
    def commit_now(self):
        self.wait(self.try_commit(None))
        self.by_hand()

    # The user

    @move(3, name=files, place=places)
    def edit_by_hand(self, name, place):
        self.repo.write(name, self.with_line(name, place, "user"))
        self.by_hand()

    @move(2, name=files)
    def stage(self, name):
        self.repo.git("add", name, check=False)
        self.by_hand()

    @move(3, action=["commit", "commit all", "fail to commit", "push", "switch", "gc"])
    def use_git(self, action):
        if action.startswith("commit"):
            self.commit_as_the_user(*["-a"] * (action == "commit all"))
        elif action == "fail to commit":
            self.repo.git("commit", "-qam", "", check=False)
        elif action == "push":
            self.repo.git("push", "-q", str(self.remote.path), f"HEAD:refs/heads/copy{next(self.numbers)}")
        elif action == "switch":
            self.switch()
        else:
            self.repo.git("reflog", "expire", "--expire=now", "--all")
            return self.repo.git("gc", "-q", "--prune=now") or None
        return self.by_hand()

    def switch(self):
        other = "side" if self.repo.git("branch", "--show-current") == "main" else "main"
        is_new = not self.repo.head(other)
        self.repo.git("switch", "-q", *["-c"] * is_new, other, check=False)

    @move(5, habit=list(HABITS), name=files, choice=range(16))
    def blur_who_wrote_what(self, habit, name, choice):
        getattr(self, habit)(name, choice)
        tally[habit] += 1
        self.by_hand()

    @move(2, action=["stash", "stash and look", "rebase", "fail to rebase"])
    def set_work_aside(self, action):
        if action == "rebase":  # onto a colleague's commit, which changes a file of its own
            return self.rebase()
        if action == "fail to rebase":
            self.repo.git("rebase", "-q", "--autostash", "--exec", "false", "HEAD~", check=False)
            self.repo.git("rebase", "--abort", check=False)
            return self.by_hand()
        before = self.repo.state()
        if "No local changes" in self.repo.git("stash", "-u", check=False) or not self.repo.head("stash"):
            return None
        with suppress(Refused):
            self.wait(self.work.git.plan_undo(dry_run=action == "stash"))
        self.wait(self.work.git.history())
        self.repo.git("stash", "pop", "-q", "--index")
        tally["stash"] += 1
        return None if self.repo.state() == before and action == "stash" else self.by_hand()

    def rebase(self):
        """A turn that undo could take off before is found afterwards, and undone to the same files."""
        repo, git, top = self.repo, self.work.git, self.wait(self.work.git.turns(1))
        old, on_disk = repo.head(), self.on_disk()
        was_on_top = self.undo_to and top and (top[0].kind, top[0].commit) == ("turn", old)
        expected = self.undo_to[-1] if was_on_top else None
        self.colleague.repo.commit({"theirs": f"{next(self.numbers)}\n"})
        repo.git("rebase", "-q", "--autostash", "theirs", check=False)
        repo.git("rebase", "--abort", check=False)
        self.by_hand()
        if expected and repo.head() != old and self.on_disk() == on_disk:
            assert [(turn.id, turn.commit) for turn in self.wait(git.turns(1))] == [(top[0].id, repo.head())]
            assert self.step("undo after a rebase", git.undo())
            assert self.on_disk() == {name: expected[name][0].decode() for name in FILES if name in expected}
            assert repo.read("theirs") == self.colleague.repo.read("theirs")
            assert repo.head("theirs") in repo.git("rev-list", "HEAD")

    @move(1, name=files, place=places)
    def turn_and_rebase(self, name, place):
        self.turn([("tool", name, place)], commit=True, per_edit=False, dirty="touched")
        self.rebase()

    @move(1, commit=booleans)
    def turn_in_another_worktree(self, commit):
        other, here, there = self.colleague, self.repo.state(), self.colleague.repo.state()
        self.wait(other.turn(write("theirs", f"ai {next(self.numbers)}\n"), commit=commit))
        self.wait(other.git.undo())
        assert (self.repo.state(), other.repo.state()) == (here, there)

    @move(1)
    def restart(self):
        self.wait(self.work.git.close())
        self.work = Workspace(self.repo.path)
        assert self.wait(self.work.git.recover()) == ()

    # The way back

    def commits_named(self, words):
        return set(self.repo.git("rev-list", f"--grep={words}", "HEAD").split())

    def step(self, name, action):
        """Returns whether it was taken. Either way, it loses nothing of the user's, and nothing pushed."""
        before, mine, staged = self.repo.state(), self.lines("user"), self.staged_lines()
        pushed = set(self.remote.git("rev-list", "--all").split()) & set(
            self.repo.git("rev-list", "HEAD").split()
        )
        commits, squashes = self.commits_named("By hand"), self.commits_named("Ours, by hand")
        try:
            self.wait(action)
        except Refused as refusal:
            assert self.repo.state() == before, refusal
            self.refusal = refusal
            tally[f"{name} refused"] += 1
            return False
        tally[name] += 1
        if self.commits_named("Ours, by hand") - squashes:
            commits = ()  # the user agreed to squash them, and a redo does it again
        history = self.repo.git("rev-list", "HEAD").split()
        assert pushed <= {*history}
        if not {*commits} <= {*history}:  # a tidy has made them again, with their authors and messages
            was, now = (Counter(self.repo.show("%an %at %B", c) for c in each) for each in (commits, history))
            assert was <= now and name in ("tidy", "undo", "redo", "rewind")
        assert mine - self.deleted <= self.lines("user")
        assert staged - self.deleted <= self.staged_lines() | self.lines("user")
        return True

    @move(6)
    def undo(self):
        before = self.repo.state()
        taken = self.step("undo", self.work.git.undo())
        if self.undo_to:
            assert taken, self.refusal
            assert self.repo.state() == self.undo_to.pop()
            tally["exact undo"] += 1
        self.redo_to += [before] if taken else []

    @move(3)
    def redo(self):
        before = self.repo.state()
        taken = self.step("redo", self.work.git.redo())
        if self.redo_to:
            assert taken, self.refusal
            assert self.repo.state() == self.redo_to.pop()
            tally["exact redo"] += 1
        self.undo_to = [before] if taken and self.undo_to else []

    def chosen(self, pick):
        turns = self.wait(self.work.git.turns(pick + 1))
        return (turns[-1].id if turns else "HEAD"), len(turns)

    @move(2, pick=picks)
    def rewind(self, pick):
        before, (turn, depth) = self.repo.state(), self.chosen(pick)
        taken = self.step("rewind", self.work.rewind(turn))
        if 0 < depth <= len(self.undo_to):
            assert taken, self.refusal
            assert self.repo.state() == self.undo_to[-depth]
        if taken:
            self.undo_to, self.redo_to = self.undo_to[:-depth], [*self.redo_to, before]

    @move(4, pick=picks, action=["revert", "squash"])
    def revert_or_squash(self, pick, action):
        before, on_disk, (turn, depth) = self.repo.state(), self.on_disk(), self.chosen(pick)
        if (
            action == "revert"
            and depth
            and (last := self.wait(self.work.git.turns(depth))[-1]).kind == "squash"
            and last.commit
        ):
            added = self.repo.git("show", "--format=", last.commit).splitlines()
            self.deleted |= {line[1:] for line in added if line.startswith("+user")}  # squashed in on request
        if depth and self.step(action, getattr(self.work, action)(turn)):
            assert action == "revert" or self.on_disk() == on_disk
            self.undo_to, self.redo_to = [*self.undo_to, before], []

    @move(3)
    def tidy(self):
        before, on_disk = self.repo.state(), self.on_disk()
        is_taken = self.step("tidy", self.work.tidy())
        assert self.on_disk() == on_disk
        if is_taken and self.repo.state() != before:
            self.undo_to, self.redo_to = [*self.undo_to, before], []

    def each_commit_holds_its_authors_lines_alone(self):
        for commit in set(self.repo.git("rev-list", "HEAD").split()) - self.checked:
            self.checked.add(commit)
            author, subject, *diff = self.repo.git(
                "show", "--format=%an%n%s", "--no-renames", "-U0", commit
            ).splitlines()
            added, removed = ({line[1:] for line in diff if line[:1] == sign} for sign in "+-")
            if author.endswith("(openoxide)"):
                assert not [line for line in added - removed if line.startswith("user")]
            elif not subject.startswith(("Revert", "By hand")):  # a tidy or a rebase copies the user's own
                is_shared = "Co-authored-by: openoxide" in self.repo.show("%b", commit)
                assert is_shared or not [line for line in added - removed if line.startswith("ai")]


def one_run(name):
    """Make a run's moves, which its name decides, in a repository and a home of its own."""
    random, made = Random(name), []
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OXIDE_HOME", f"{folder}/oxide-home")
        with closing(Promises(Path(folder).resolve())) as machine:
            try:
                for _ in range(STEPS_PER_RUN):
                    made.append(next_move(random))
                    machine.make(*made[-1])
            except Exception as error:
                error.add_note("\n".join([f"Run {name}, after these moves:", *map(str, made)]))
                raise


@pytest.mark.parametrize("seed", os.environ.get("PROMISE_SEED", "1 2 3").split())
def test_the_promises_hold(seed):
    steps = int(os.environ.get("PROMISE_STEPS", STEPS_PER_RUN))
    tally.clear()
    for number in range(math.ceil(steps / STEPS_PER_RUN)):
        one_run(f"{seed}.{number}")
    print(dict(tally))
    assert tally["exact undo"] + sum(tally[f"exact undo, {kind}"] for kind in EXACT_UNDOS)
    if steps >= LONG_RUN:
        assert tally["exact undo"] >= steps / 100 and tally["exact redo"] and tally["commit"]
        assert all(tally[f"exact undo, {kind}"] for kind in EXACT_UNDOS)
