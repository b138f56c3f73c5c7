import os
import shutil
from pathlib import Path

import pytest

from oxide_tui.errors import Refused
from tests.support.workspace import Workspace


@pytest.fixture
async def open_workspace():
    opened = []

    def open_one(folder, **settings):
        opened.append(Workspace(folder, **settings))
        return opened[-1]

    yield open_one
    for workspace in opened:
        await workspace.git.close()


@pytest.fixture
def work(repo, open_workspace):
    return open_workspace(repo.path)


@pytest.fixture
def new_git(repo, monkeypatch):
    newer = Path(os.environ.get("NEW_GIT") or shutil.which("git"))
    monkeypatch.setenv("PATH", f"{newer.parent}:{os.environ['PATH']}")
    if tuple(map(int, repo.git("version").split()[2].split(".")[:2])) < (2, 54):
        pytest.skip("Set NEW_GIT to a git of 2.54 or later.")


@pytest.fixture
def round_trip(repo, work):
    """Make a turn, and check that undo and redo are both exact. It ends with the turn redone."""

    async def check(*steps, repository=repo, workspace=work, **options):
        before = repository.state()
        info = await workspace.turn(*steps, **options)
        after = repository.state()
        assert after != before
        await workspace.git.undo()
        assert repository.state() == before
        await workspace.git.redo()
        assert repository.state() == after
        return info

    return check


@pytest.fixture
def refused(repo):
    """Await something that must be refused with nothing changed, and return the refusal."""

    async def check(step, match):
        before = repo.state()
        with pytest.raises(Refused, match=match) as refusal:
            await step
        assert repo.state() == before
        return refusal.value

    return check
