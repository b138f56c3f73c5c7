"""Finding the turns that one prompt made in several worktrees. They share a `prompt_key`.

The worktree where the agent was started has a turn for such a prompt even if none of its own files changed,
so that the prompt can be listed and undone from there.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.calls.worktrees import reached_by
from oxide_tui.errors import OxideError
from oxide_tui.git.recording import labelling, turns
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.spans import AttachedSession, OpenWork
from oxide_tui.git.worktree import Worktree


def other_storages(worktree: Worktree, sessions: set[tuple[str, str]]) -> Iterator[WorktreeStorage]:
    """Open, for reading, the other worktrees' records of some sessions. Each is given as agent and id."""
    for root in sorted({root for session in sessions for root in reached_by(*session)}):
        if root != str(worktree.root):
            storage = WorktreeStorage(Path(root))
            with closing(storage.journal):
                yield storage


def in_other_worktrees(worktree: Worktree, own: Sequence[Operation]) -> dict[str, list[Operation]]:
    """Find, by root, the turns of the same prompts that changed something and are not undone or retired."""
    keys, found = {op.prompt_key for op in own} - {""}, {}
    for storage in other_storages(worktree, {(op.agent, op.session) for op in own if op.prompt_key}):
        with suppress(OxideError):  # a damaged journal is that worktree's trouble alone
            if linked := [
                op
                for key in keys
                for op in storage.journal.mentioning(key)
                if op.prompt_key == key and op.state in ("running", "done")
                # A folder that a command removed cannot be scanned until undo makes it again.
                if turns.changed_something(op) or (op.state == "running" and not storage.root.exists())
            ]:
                found[str(storage.root)] = linked
    return found


def note_other_worktrees(worktree: Worktree, work: OpenWork, session: AttachedSession) -> list[str]:
    """Have the turn at the session's start name the other worktrees that its prompt changed.

    Returns those that are new.
    """
    first = work.turns.get(session.turn)
    if not (session.started_here and first and reached_by(session.agent, session.id)):
        return []
    turn = worktree.journal.header(first.id) or first
    roots = tuple(in_other_worktrees(worktree, [first]))
    if roots == turn.elsewhere or turn.state not in ("running", "done") or turn.pruned:
        return []
    new = [root for root in roots if root not in turn.elsewhere]
    if id := labelling.receiver(worktree, work, first.id, certain=bool(new)):
        worktree.journal.append(id, [], replace(worktree.journal.header(id) or turn, elsewhere=roots))
        turns.forget_if_empty(worktree, id)
    return new
