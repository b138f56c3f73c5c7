"""Making a recorded edit again on a version of its file that has since taken in other work.

That happens when one of two sessions in a file has been committed. Both edits once stood in the same file, so
they cannot conflict, though git's merge would say so of any two that touch.
"""

from msgspec.structs import replace

from oxide_tui.git.attribution.line_history import split_lines
from oxide_tui.git.plumbing.convert import as_entry, as_state, with_copies
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.storage.comparing import changed_spans
from oxide_tui.git.types.records import GitEntry
from oxide_tui.git.worktree import Worktree

_Edit = tuple[range, list[bytes]]  # the lines that go, and those that come in their place


def carry_edit(
    worktree: Worktree,
    before: GitEntry | None,
    after: GitEntry | None,
    onto: GitEntry | None,
    newest: GitEntry | None,
) -> GitEntry | None:
    """Return `onto` with the edit from `before` to `after`, which wins where both change the same lines.

    `newest` is the file as it is now. It settles the order of lines that both added in one place.
    """
    try:
        return merge_entries(worktree, before, onto, after)
    except MergeConflict:
        states = [as_state(entry) for entry in with_copies(worktree, [before, after, onto, newest])]
    base, ours, theirs, now = (worktree.store.get(state.blob) if state else b"" for state in states)
    if not (states[0] and states[1] and states[2]) or b"\0" in base + ours + theirs:
        return after
    return as_entry(worktree, replace(states[1], blob=worktree.store.put(_combined(base, ours, theirs, now))))


def _combined(base: bytes, ours: bytes, theirs: bytes, now: bytes) -> bytes:
    own = _edits(base, ours)
    others = [edit for edit in _edits(base, theirs) if not any(_covers(each, edit) for each in own)]
    lines = split_lines(base)
    order = sorted(
        (*own, *others), key=lambda edit: (edit[0].start, edit[0].stop, now.find(b"".join(edit[1])))
    )
    for gone, come in reversed(order):
        lines[gone.start : gone.stop] = come
    return b"".join(lines) if all(line.endswith(b"\n") for line in lines[:-1]) else ours


def _edits(old: bytes, new: bytes) -> list[_Edit]:
    lines = split_lines(new)
    return [(gone, lines[come.start : come.stop]) for gone, come in changed_spans(old, new)]


def _covers(edit: _Edit, other: _Edit) -> bool:
    """Whether an edit changes the same lines as another, or lies beside it and has its new lines already."""
    (gone, come), (other_gone, other_come) = edit, other
    if gone.start < other_gone.stop and other_gone.start < gone.stop:
        return True
    touches = gone.start <= other_gone.stop and other_gone.start <= gone.stop
    return touches and not other_gone and b"".join(other_come) in b"".join(come)
