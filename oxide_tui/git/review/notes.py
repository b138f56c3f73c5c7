"""Comments and rejections that wait in the journal for the next prompt."""

from collections.abc import Collection, Iterable

from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.types.patch import Hunk
from oxide_tui.git.types.records import new_id
from oxide_tui.git.types.review import ReviewHunk, ReviewNote
from oxide_tui.git.worktree import Worktree

LONGEST_COMMENT = 20_000
_KEY = "review notes"
_MOST_QUOTED, _LONGEST_QUOTED = 40, 300


def about(hunk: ReviewHunk, lines: Collection[int] | None, text: str, rejection: str = "") -> ReviewNote:
    """Make a note that quotes these lines of a hunk, or else its changed ones."""
    if len(text) > LONGEST_COMMENT:
        raise Refused(f"A comment can have {LONGEST_COMMENT:,} characters. Put the rest in your prompt.")
    whole = hunk.hunk
    chosen = sorted(lines or (at for at, line in enumerate(whole.lines) if line[0] in "+-"))
    if chosen:
        above, shown = whole.lines[: chosen[0]], whole.lines[chosen[0] : chosen[-1] + 1]
        old = whole.old_start + (not whole.old_count) + _count(above, " -"), _count(shown, " -")
        new = whole.new_start + (not whole.new_count) + _count(above, " +"), _count(shown, " +")
        quoted = [line[:_LONGEST_QUOTED] for line in shown[:_MOST_QUOTED]]
        quoted += [f"\\ and {len(shown) - _MOST_QUOTED:,} more lines"] * (len(shown) > _MOST_QUOTED)
        whole = Hunk(*old, *new, "", tuple(quoted))
    return ReviewNote(
        new_id(), hunk.id, hunk.path, whole, text.strip(), "" if lines else hunk.note, rejection
    )


def _count(lines: Iterable[str], signs: str) -> int:
    return sum(line[0] in signs for line in lines)


def waiting(worktree: Worktree) -> list[ReviewNote]:
    """Return the notes that no agent has had, less those of rejections that are undone."""
    journal = worktree.journal
    return [
        note
        for note in _stored(worktree)
        if not note.rejection or ((step := journal.header(note.rejection)) and not step.is_undone)
    ]


def add(worktree: Worktree, notes: Iterable[ReviewNote]) -> None:
    _store(worktree, [*_stored(worktree), *notes])


def remove(worktree: Worktree, ids: Collection[str]) -> None:
    _store(worktree, [note for note in _stored(worktree) if note.id not in ids])


def give_reason(worktree: Worktree, rejection: str, text: str) -> None:
    notes = _stored(worktree)
    if not any(note.rejection == rejection for note in notes):
        raise Refused(
            "The agent has been told of that rejection already. Put the reason in your next prompt."
        )
    _store(
        worktree, [replace(n, text=text[:LONGEST_COMMENT]) if n.rejection == rejection else n for n in notes]
    )


def hand_over(worktree: Worktree) -> list[ReviewNote]:
    """Take out the notes that wait, so that only one prompt gets them."""
    if notes := waiting(worktree):
        remove(worktree, {note.id for note in notes})
    return notes


def _stored(worktree: Worktree) -> list[ReviewNote]:
    return worktree.journal.note(_KEY, list[ReviewNote]) or []


def _store(worktree: Worktree, notes: list[ReviewNote]) -> None:
    worktree.journal.save(notes={_KEY: notes or None})
