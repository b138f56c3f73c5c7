"""The watcher scans while a command runs, and may catch git half way. Undo and redo stay exact.

Set SCAN_ROUNDS to try each command with more timings.
"""

import os
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git.opening import open_folder
from oxide_tui.git.recording import open_work
from oxide_tui.git.steps import recovery
from oxide_tui.git.worktree import Worktree
from tests.support.claude_session import ClaudeSession

COMMIT = "git add -A && git commit -qm All"
SCRIPTS = [
    COMMIT,
    "git reset -q --hard && git clean -fdq",
    "git stash -qu && git stash pop -q --index && echo ai >> poem.txt",
    "git commit -qam All && git reset -q --hard HEAD~2",
    "git checkout -qf other",
    f"git checkout -qb new && {COMMIT} && git checkout -q main",
    f"{COMMIT} && git rebase -q other",
    f"{COMMIT} && git merge -q --no-edit other",
    "git mv poem.txt ode.txt && git commit -qam All && git commit -q --amend -m Renamed",
    "mkdir -p d/e && mv draft.txt d/e/ && rm -r sub && echo ai >> poem.txt",
]


@contextmanager
def scanning_all_the_time(repo):
    stop, location = threading.Event(), open_folder(repo.path)
    worktree = Worktree(location, LayeredConfig(location.root, location.repository))

    def scan():
        while not stop.is_set():
            with suppress(OxideError, OSError), worktree.changing(5):  # the watcher tries again, too
                recovery.recover_and_catch_up(worktree)
                open_work.catch_up(worktree)

    (thread := threading.Thread(target=scan)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        worktree.repository.close_all()


@pytest.mark.parametrize("round", range(int(os.environ.get("SCAN_ROUNDS", 1))))
@pytest.mark.parametrize("script", SCRIPTS)
async def test_undo_and_redo_are_exact(repo, work, script, round):
    repo.git("checkout", "-qb", "other")
    repo.commit({"other.txt": "other\n", "sub/theirs.txt": "theirs\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"sub/ours.txt": "ours\n"})
    repo.write("draft.txt", "hours of work\n")
    repo.replace("poem.txt", "verse 30", "mine")
    repo.write("util.py", "staged\n")
    repo.git("add", "util.py")
    before, session = repo.state(), ClaudeSession(repo, "one")
    session.prompt("Go")
    slowly = f": && {script}".replace("&&", f"&& sleep 0.0{(1 + 2 * round) % 10} &&")
    with session.running(session.begin("Bash", {"command": script})), scanning_all_the_time(repo):
        subprocess.run(["sh", "-c", slowly], cwd=repo.path, check=True)
    session.stop()
    after = repo.state()
    await work.git.undo()
    assert repo.state() == before
    await work.git.redo()
    assert repo.state() == after
