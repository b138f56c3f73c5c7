"""The diff between two moments."""

from collections.abc import Sequence

from oxide_tui.errors import UsageError
from oxide_tui.git.plumbing import diffs
from oxide_tui.git.reading import moments
from oxide_tui.git.recording import open_work
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.records import FileState, file_only, in_log_order
from oxide_tui.git.worktree import Worktree


def diff(worktree: Worktree, span: str, paths: Sequence[str], context: int = 3) -> Diff:
    """Compare the files at A and at B, given `A..B`. With no B, that is the files as they are now."""
    start, _, end = span.partition("..")
    if not start or end.startswith("."):
        raise UsageError("Write a range as A..B, or A.. for up to now. For all since a fork, use --base REV.")
    open_work.catch_up(worktree, always=True)
    old, new = moments.resolve(worktree, start), moments.resolve(worktree, end or "now")
    if old.commit and new.commit:
        return diffs.of_commits(worktree, old.commit, new.commit, context).within(paths)
    if old.only_paths is not None and old.sequence is not None and not new.commit:
        # Before the log began, only what the turns wrote is known.
        logged = (write for _, write in worktree.journal.changes(old.sequence))
        writes = in_log_order(w for w in logged if new.sequence is None or w.sequence <= new.sequence)
        return diffs.of_writes(worktree, [w for w in writes if not w.only_in_git], context).within(paths)
    before = moments.files_at(worktree, old, paths or [""])
    after = moments.files_at(worktree, new, paths or [""]) if end else {}

    def side(files: dict[str, FileState | None], path: str) -> FileState | None:
        return file_only(files[path] if path in files else worktree.disk.read(path))

    pairs = {path: (side(before, path), side(after, path)) for path in before.keys() | after.keys()}
    return diffs.of_states(
        worktree, {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}, context
    )
