"""Telling, before a command runs, which of the things that it would destroy have no copy."""

from collections.abc import Collection

from oxide_tui.base.litter import is_litter_folder
from oxide_tui.base.text import some
from oxide_tui.calls.worktrees import holds_home, is_inside
from oxide_tui.git.recording import baseline
from oxide_tui.git.storage import large_files
from oxide_tui.git.types.records import parents
from oxide_tui.git.worktree import Worktree


def unkept_reason(worktree: Worktree, destroyed: Collection[str]) -> str:
    """Say what the newest scan could not keep under these absolute paths; nothing if it kept all."""
    if not destroyed:
        return ""
    if whole := [path for path in destroyed if holds_home(path)]:
        return f"it destroys {some(whole)}, and a home folder is never copied whole"
    snapshot = baseline.load(worktree)
    if not snapshot or not worktree.settings.store.ignored:  # with that off, the user has chosen to keep less
        return ""
    files, place = snapshot.files, worktree.disk.place
    no_copy = {
        path
        for path, entry in files.entries.items()
        if entry
        and large_files.is_large_file_id(entry.blob)
        and not worktree.store.large_files.has(entry.blob)
    }
    no_copy |= files.unlisted - {"", *files.git_folders, *files.own_records, str(worktree.root)}
    lost = [
        path
        for path in sorted(no_copy)
        if any(is_inside(place(path), each) for each in destroyed) and no_copy.isdisjoint(parents(path))
        if not is_litter_folder(place(path), ignored=True) and worktree.disk.status(path)
    ]
    if not lost:
        return ""
    return f"it destroys {some(lost)}, which could not be copied (unreadable, or past `store.max_megabytes`)"
