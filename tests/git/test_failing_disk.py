"""Each write of a turn and of an undo fails in turn. Nothing is lost, and the next turn works."""

import errno
import os
import random
import resource
import shutil
import signal
import sqlite3
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest

from oxide_tui.errors import OxideError, RecordingFailed, Refused
from oxide_tui.git.program.runner import GitError, GitRunner
from oxide_tui.git.storage import disk, store
from oxide_tui.git.storage.database import SqliteDatabase
from tests.support.workspace import EARLY, UTIL, Workspace, command, write

SEED = int(os.environ.get("FAULT_SEED", 1))
STEPS = EARLY, write("pkg/new.txt", "new\n"), command("rm draft.txt; echo more >> README.md")
_WRITING = {"update-ref", "symbolic-ref", "update-index", "commit-tree", "mktree", "hash-object"}


class Faults:
    """Fails the write with a given number. The disk then stays full, or has room again at once."""

    def __init__(self, patch, number, chance):
        self.struck, self._left, self._stays_full = False, number, chance.random() < 0.5
        faults, run, writing = self, GitRunner.run, SqliteDatabase._writing

        @contextmanager
        def failing_open(name, mode, **options):
            with open(name, mode, **options) as file:  # noqa: PTH123
                yield file
                if faults.strikes():
                    file.truncate(chance.choice([0, file.tell() // 2]))
                    # A file system may report a short write only when it is asked to sync.
                    if "objects" not in str(name) or chance.random() < 0.5:
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        @contextmanager
        def failing_transaction(database, *notes):
            with writing(database, *notes) as connection:
                yield connection
                if faults.strikes():
                    raise sqlite3.OperationalError("database or disk is full")

        def failing_git(git, *words, **options):
            if not _WRITING.isdisjoint(words) and faults.strikes():
                raise GitError("`git` failed: No space left on device")
            return run(git, *words, **options)

        for module in (store, disk):
            patch.setattr(module, "open", failing_open, raising=False)
        patch.setattr(SqliteDatabase, "_writing", failing_transaction)
        patch.setattr(GitRunner, "run", failing_git)

    def strikes(self):
        self._left -= 1
        self.struck |= self._left < 0
        return self._left == -1 or (self._left < 0 and self._stays_full)


@pytest.fixture
def before(repo):
    repo.replace("poem.txt", "verse 15", "staged")
    repo.git("add", "poem.txt")
    repo.write("draft.txt", "hours of work\n")
    return repo.state()


async def do(repo, action):
    work = Workspace(repo.path)
    try:
        return await action(work)
    finally:
        await work.git.close()


def attempts(tmp_path, repo):
    """Counts for ever, and each time puts the repository and our state back as they were."""
    folders = [repo.path, tmp_path / "oxide-home"]
    for folder in folders:
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, f"{folder}.saved", symlinks=True)
    for number in count():
        yield number
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.saved", folder, symlinks=True)


async def each_failure(tmp_path, repo, action):
    """Yields the error that the action reported, or None."""
    chance = random.Random(SEED)
    for number in attempts(tmp_path, repo):
        reported = None
        with pytest.MonkeyPatch.context() as patch:
            faults = Faults(patch, number, chance)
            try:
                await do(repo, action)
            except OxideError as error:
                reported = error
        if not faults.struck:
            assert number > 8 and not reported
            return
        yield reported


async def the_next_turn_works(repo, work):
    start = repo.state()
    await work.turn(UTIL, commit=False)
    assert repo.read("util.py") == "size = 2\n"
    await work.git.undo()
    assert repo.state() == start


async def test_a_turn_whose_write_fails_can_be_undone(tmp_path, repo, before):
    async def go_back(work):
        with suppress(Refused):  # it may have changed nothing
            await work.git.undo(restore_uncertain=True)
        assert repo.state() == before
        await the_next_turn_works(repo, work)

    async for _ in each_failure(tmp_path, repo, lambda work: work.turn(*STEPS)):
        await do(repo, go_back)


async def test_an_undo_whose_write_fails_says_what_holds(tmp_path, repo, before):
    await do(repo, lambda work: work.turn(*STEPS))
    after = repo.state()

    async def go_on(work):
        await work.git.recover()
        if repo.state() == after:
            await work.git.undo()
        assert repo.state() == before
        await work.git.redo()
        assert repo.state() == after
        await the_next_turn_works(repo, work)

    async for error in each_failure(tmp_path, repo, lambda work: work.git.undo()):
        if not isinstance(error, RecordingFailed):
            assert repo.state() == (after if error else before)
        await do(repo, go_on)


@pytest.mark.parametrize("commit", [True, False])
async def test_a_missing_object_costs_at_most_its_turn(tmp_path, repo, before, commit):
    await do(repo, lambda work: work.turn(*STEPS, commit=commit))
    after, objects = repo.state(), sorted((tmp_path / "oxide-home").rglob("store/objects/??/*"))
    outcomes = set()

    async def go_back(work):
        await work.git.history()
        try:
            await work.git.undo()
        except Refused as refusal:
            assert repo.state() == after and "--repair" in str(refusal)
            outcomes.add("refused")
        else:
            assert repo.state() == before
            outcomes.add("exact")
        await the_next_turn_works(repo, work)

    for file, _ in zip(objects, attempts(tmp_path, repo), strict=False):
        file.unlink()
        await do(repo, go_back)
    assert outcomes == {"refused", "exact"}


async def test_a_command_that_fills_the_disk_is_taken_up_once_there_is_room(repo, work, before):
    async def fill(turn, folder):
        async with turn.watch():
            (folder / "draft.txt").unlink()
            Path(folder, "out.bin").write_bytes(random.Random(0).randbytes(3_000_000))
            resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, limits[1]))

    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        with pytest.raises(
            RecordingFailed, match=r"not recorded yet.*Free some disk space.*--restore-uncertain"
        ):
            await work.turn(fill)
        assert "cannot be taken up yet" in " ".join(await work.git.recover())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert "was cut off" in " ".join(await work.git.recover())
    assert (await work.git.undo()).uncertain == ("out.bin",)
    await work.git.undo(restore_uncertain=True)
    assert repo.state() == before
