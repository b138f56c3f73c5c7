"""Scanning a worktree whose repository a command may have damaged, and deciding when to mend that."""

from collections.abc import Collection
from functools import partial

from oxide_tui.git.plumbing import damage, kept_repositories
from oxide_tui.git.program.runner import GitError, GitTimeout
from oxide_tui.git.recording import labels, scanning
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.types.spans import OpenWork, Span
from oxide_tui.git.worktree import Worktree


def scan(
    worktree: Worktree, work: OpenWork, before: Snapshot | None, named: Collection[str], skip_large: bool
) -> tuple[Snapshot, list[str]]:
    """Take a snapshot, and return it with notes on what had to be mended first."""
    take_snapshot = partial(scanning.scan, worktree, work, before, named, skip_large=skip_large)
    commands = [span for span in work.open_commands if not span.sandboxed]
    may_be_running = any(
        span.kind != "background" and not (span.ended or span.left_behind) for span in work.open_commands
    )
    if before and may_be_running:
        kept_repositories.require_no_removal_under_way(worktree, before)
    if not (before and commands):
        return take_snapshot(), []
    since, is_theirs = min(span.opened for span in commands), partial(labels.may_have_changed_git, commands)
    # git does not always fail on this damage, so it is looked for.
    notes = [] if any(map(_is_seen_running, commands)) else damage.put_back_head(worktree, before, is_theirs)
    notes += [] if may_be_running else damage.put_back_objects(worktree, before, since)
    try:
        damage.require_whole_index(worktree, before, is_theirs)
        return take_snapshot(), notes
    except GitError as error:
        if isinstance(error, GitTimeout) or any(map(_is_seen_running, commands)):
            raise
        notes += damage.put_back_objects(worktree, before, since)
        notes += damage.put_back_unreadable_files(worktree, before, is_theirs)
        if not (worktree.open_if_made_bare() or notes):
            raise
    return take_snapshot(), notes


def _is_seen_running(span: Span) -> bool:
    if span.ended or span.kind == "background":
        return False
    from oxide_tui.calls import processes  # it loads psutil

    return processes.is_running(span.process) if span.process else not span.session
