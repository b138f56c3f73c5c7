"""The user's own word on who made a change, which no later evidence overrides."""

from collections.abc import Sequence

from oxide_tui.errors import Refused
from oxide_tui.git.recording import attached, labelling, open_work, turns
from oxide_tui.git.types.records import FileWrite, is_under
from oxide_tui.git.worktree import Worktree


def of_turn(worktree: Worktree, id: str, paths: Sequence[str], *, by_agent: bool) -> list[str]:
    """Settle a turn's uncertain changes, or with `paths` all its changes there. Returns the files."""
    attached.pause_all(worktree)
    turn = worktree.journal[id]
    if turn.kind != "turn" or not turn.stands:
        raise Refused(f"{turns.label(turn).capitalize()} is running or undone, or is no agent's turn.")
    chosen = [
        w
        for w in turn.writes
        if w.path and (any(is_under(w.path, p) for p in paths) if paths else w.uncertain)
    ]
    if not by_agent and any(write.committed_in for write in chosen):
        raise Refused("That change is in a commit already, which says whose it is. Undo the commit first.")
    chosen = [write for write in chosen if write.uncertain or not by_agent]
    if not chosen:
        raise Refused("Nothing there is uncertain. Choose a file of the turn to say that it was your work.")
    return _assign(worktree, id, id if by_agent else "", chosen)


def give_to_the_agent(worktree: Worktree, after: int, through: int, paths: Sequence[str]) -> list[str]:
    """Give the user's changes in a stretch of the log to the turn before them. Returns the files."""
    attached.pause_all(worktree)
    standing = (op for op in turns.stack(worktree, worktree.head()) if op.kind == "turn")
    turn = next((op for op in standing if (op.log_start or 0) <= after), None)
    if turn is None:
        raise Refused("No turn came before these edits, so there is none to give them to.")
    mine = (
        w
        for id, w in worktree.journal.changes(after)
        if not id and w.sequence <= through and not w.only_in_git
    )
    return _assign(
        worktree, "", turn.id, [w for w in mine if any(is_under(w.path, p) for p in paths or [""])]
    )


def _assign(worktree: Worktree, old: str, new: str, writes: Sequence[FileWrite]) -> list[str]:
    journal, sequences = worktree.journal, {write.sequence for write in writes}
    with open_work.editing(worktree) as work:
        journal.relabel(dict.fromkeys(sequences, (new, False)), for_good=True)
        turn = journal.header(old) if old else None
        for change in turn.git_changes if turn else ():
            if change.uncertain and change.sequence in sequences:
                labelling.give_git_change(worktree, work, change, old, new, uncertain=False)
        turns.forget_if_empty(worktree, old or new)
    return sorted({write.path for write in writes if write.is_file or write.ignored})
