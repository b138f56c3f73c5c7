"""Turning attached agents' events into spans and turns. Each hook is a new process, so all is in the journal.

No event is trusted to come. A turn goes on the stack whenever its agent stops or the user runs a command of
ours, and the same turn goes on if more of its work arrives.
"""

import stat
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from oxide_tui.calls import spool
from oxide_tui.calls.spelling import real_path
from oxide_tui.git.recording import (
    baseline,
    following,
    linked_turns,
    open_work,
)
from oxide_tui.git.recording.hook_events import HookEventHandler
from oxide_tui.git.types.attached import AgentActivity, SpooledEvent
from oxide_tui.git.types.records import FileState
from oxide_tui.git.worktree import Worktree

NOT_LANDED = "a commit or push that failed"  # a note of the journal


def journal_spool(worktree: Worktree) -> None:
    """Take in the events that hooks have left, in order."""
    for file in map(Path, spool.waiting(str(worktree.root))):
        work = worktree.storage.open_work()
        try:
            record, found = spool.read(str(file))
            event = msgspec.convert(record, SpooledEvent)
        except (ValueError, TypeError, KeyError):
            spool.miss(str(worktree.root), "an agent", "what its hook had saved was damaged")
        else:
            if work.last_event != file.name:  # or else a process was killed before it could remove the entry
                work.last_event = file.name
                HookEventHandler(
                    worktree, work, _respelled(worktree, event), _states(worktree, found)
                ).handle()
        file.unlink()


def _respelled(worktree: Worktree, event: SpooledEvent) -> SpooledEvent:
    """Give a file tool's paths the spelling that the log uses, where the disk takes others too."""
    disk = worktree.disk
    if not disk.spelling.folds:
        return event
    request = {
        disk.place(disk.spelling.of(real_path(name).removeprefix(f"{disk.root}/"))): wish
        for name, wish in (event.request or {}).items()
    }
    times = {disk.spelling.of(path): moment for path, moment in event.changed_at.items()}
    return replace(event, request=request or None, changed_at=times)


def _states(worktree: Worktree, found: dict[str, tuple[int, bytes]]) -> baseline.States:
    spelled = worktree.disk.spelling.of
    return {
        spelled(path): FileState(mode, "" if stat.S_ISDIR(mode) else worktree.store.put(content))
        if mode
        else None
        for path, (mode, content) in found.items()
    }


def pause_all(worktree: Worktree) -> None:
    """Put attached agents' turns on the stack as they are now, so that the user can see and undo them."""
    with open_work.editing(worktree) as work:
        if any(span.session for span in work.open_spans):
            open_work.scan(worktree, work)
        for session in work.sessions.values():
            linked_turns.note_other_worktrees(worktree, work, session)
            session.is_active = False
    following.catch_up(worktree)


def note_landing(worktree: Worktree, turn: str, text: str, failed: bool) -> None:
    """Record what became of a turn's commit. The next command says a failure too, since nobody may watch."""
    worktree.journal.save(activity=AgentActivity("landed", turn, time.time(), text=text, failed=failed))
    if failed:
        worktree.journal.save(notes={NOT_LANDED: f"Turn {turn}: {text}"})
