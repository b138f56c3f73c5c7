"""The process that watches a worktree for as long as an attached agent has a session there."""

import os
import sys
import threading
import time

from oxide_tui.base.places import state_folder
from oxide_tui.calls import spool
from oxide_tui.calls.requests import digest
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git.opening import open_folder
from oxide_tui.git.recording.inner_worktrees import is_open
from oxide_tui.git.worktree import Worktree
from oxide_tui.system import background

_CHECK_SECONDS = 2


def address(root: str) -> str:
    return f"{state_folder()}/warm/watcher-{digest(root)[:20]}"


def main(root: str) -> None:
    from oxide_tui.git import watcher

    location = open_folder(root)
    os.chdir("/")  # or a task there would seem to be in use
    if not (lock := background.register(address(root))):
        return
    config, checked = LayeredConfig(location.root, location.repository), 0.0

    def is_wanted(worktree: Worktree) -> bool:
        nonlocal checked
        if not (lock.file.exists() and location.root.is_dir()):
            return False
        if time.monotonic() - checked < _CHECK_SECONDS:
            return True
        config.refresh()
        try:
            has_session = any(map(is_open, worktree.storage.open_work().sessions.values()))
        except OxideError:
            return False
        if not (config.settings.attach.record and (has_session or spool.waiting(root))):
            return False
        checked = time.monotonic()
        return True

    try:
        watcher.watch(location, config, threading.Event(), is_wanted)
    finally:
        lock.file.unlink(missing_ok=True)


if __name__ == "__main__":
    main(sys.argv[1])
