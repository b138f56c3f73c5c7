"""Making a task's changes again, on other versions of its files."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from oxide_tui.git.plumbing import diffs, index
from oxide_tui.git.plumbing.convert import to_states
from oxide_tui.git.plumbing.merging import MergeConflict, merge, merge_entries, merge_favouring
from oxide_tui.git.plumbing.trees import SUBMODULE, renames
from oxide_tui.git.rewriting.replay import replay
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.tasks.work import TaskChange, TaskWork, conflicts
from oxide_tui.git.types.drafts import Entries, PlannedCommit
from oxide_tui.git.types.records import FileState, GitEntry, file_only, is_under, parents
from oxide_tui.git.types.views import FileConflict
from oxide_tui.git.worktree import Worktree


def merged(
    worktree: Worktree, work: TaskWork, onto: Mapping[str, GitEntry | None]
) -> tuple[Entries, list[FileConflict]]:
    """Merge the task's changes into `onto`. Returns the merged files, and the conflicts of the others."""
    found, clashes = {}, []
    for path in sorted(onto):
        try:
            found[path] = merge_entries(worktree, work.base[path], onto[path], work.final[path])
        except MergeConflict as conflict:
            clashes.append(FileConflict(path, conflict.lines))
    return found, clashes


def commits(
    worktree: Worktree,
    changes: Sequence[TaskChange],
    first: Entries,
    onto: Entries,
    ending: Entries,
    resolved: Collection[str] = (),
) -> list[PlannedCommit]:
    """Plan a commit for each change that is not empty, with all the files that differ from before `first`.

    Only the paths of `onto` are taken. The last change of a path leaves it as `ending` has it, if it does.
    """
    last = {path: at for at, change in enumerate(changes) for path in change.files}
    now, contested, merged_commits = dict(onto), set(resolved), []
    for at, change in enumerate(changes):
        own = {path: sides for path, sides in change.files.items() if path in now}
        contested |= {
            path for path in own.keys() & ending.keys() if conflicts(worktree, *own[path], now[path])
        }
        files = {
            path: ending[path]
            if path in ending and last[path] == at
            else merge_favouring(worktree, *sides, now[path])
            for path, sides in own.items()
        }
        now |= files
        merged_commits.append(replace(change.commit, files=files))
    return replay(worktree, onto, merged_commits, contested, first)


def follow_renames(worktree: Worktree, work: TaskWork, head: str) -> None:
    """Move the task's changes to the new name of each file that the branch has renamed."""
    edited = {p for p, old in work.base.items() if old and work.final[p] and old != work.final[p]}
    for old, new in renames(worktree, work.basis.commit, head).items() if edited else ():
        if old in edited and not work.final.get(new) and not work.base.get(new):
            work.base[new], work.final[new] = work.base[old], work.final[old]
            work.final[old] = work.base[old]
            work.on_disk.pop(old, None)
            work.on_disk.pop(new, None)
            for change in work.changes:
                if old in change.files:
                    change.files[new] = change.files.pop(old)


def follow_task_renames(worktree: Worktree, work: TaskWork, now: Mapping[str, GitEntry | None]) -> None:
    """Carry the checkout's changes over to the new name of each file that the task has renamed."""
    gone = {
        p
        for p, entry in now.items()
        if work.base[p] and not work.final[p] and entry not in (None, work.base[p])
    }
    if not gone:
        return
    added = {path for path, entry in now.items() if work.final[path] and not work.base[path] and not entry}
    pairs = {path: (work.base[path], work.final[path]) for path in gone | added}
    for old, new in diffs.renames(worktree, pairs).items():
        was = work.base[old]
        try:
            work.final[new] = merge_entries(worktree, was, work.final[new], now[old])
        except MergeConflict:
            continue
        work.base[old] = now[old]
        work.on_disk.pop(new, None)
        for change in work.changes:
            for path in change.files.keys() & {old, new}:
                before, after = (
                    e and merge_favouring(worktree, was, e, now[old]) for e in change.files[path]
                )
                change.files[path] = before, after


def write(
    overlay: WorktreeOverlay,
    now: Entries,
    wanted: Entries,
    at_hand: Mapping[str, FileState | None],
    skipped: Collection[str],
) -> None:
    """Change each file from `now` to `wanted`. `at_hand` has the exact bytes of some that are wanted."""
    worktree = overlay.worktree
    paths = [path for path, entry in wanted.items() if entry != now[path] and path not in skipped]
    states = to_states(worktree, [(path, entry) for path in paths for entry in (now[path], wanted[path])])
    for path, clean, new in zip(paths, states[::2], states[1::2], strict=True):
        there = overlay.file(path)
        old = file_only(there)
        if old and new and clean:
            new = _changed(worktree, old, clean, new, at_hand.get(path) or new)
        elif new:
            new = at_hand.get(path) or new
        if new or old:
            overlay.put(path, new)
        if (entry := wanted[path]) and entry.mode == SUBMODULE and not (there and there.is_folder):
            overlay.put(path, FileState(0o40755))
    for path in (path for path in paths if not wanted[path]):
        for folder in parents(path):
            is_ours = is_under(worktree.location.prefix, folder)  # the user is standing in it
            if (state := overlay.file(folder)) and state.is_folder and not is_ours:
                overlay.put(folder, None)


def _changed(
    worktree: Worktree, there: FileState, before: FileState, after: FileState, otherwise: FileState
) -> FileState | None:
    """Apply a change to the file on disk, or return `otherwise` on a conflict.

    What git does not record, such as permissions and what a filter takes out, stays as it is.
    """
    try:
        return merge(worktree, before, there, after)
    except MergeConflict:
        return replace(otherwise, mode=there.mode if before.mode == after.mode else after.mode)


def blocked(worktree: Worktree, changed: Entries) -> list[str]:
    """Return the paths where `changed` needs a folder in place of a file that stays, or the reverse."""
    disk, above = worktree.disk, {folder for path in changed if changed[path] for folder in parents(path)}

    def is_folder(path: str) -> bool:
        return bool((found := disk.status(path)) and FileState(found.st_mode).is_folder)

    def stays(path: str) -> bool:
        if not is_folder(path):
            return bool(changed.get(path, disk.status(path)))
        return any(stays(f"{path}/{name}") for name in disk.names_in(path))

    staged = index.read(worktree, above)
    files = {
        path for path in above if changed.get(path, staged[path]) or (not is_folder(path) and stays(path))
    }
    folders = {
        p for p, entry in changed.items() if entry and entry.mode != SUBMODULE and is_folder(p) and stays(p)
    }
    return sorted(files | folders)


def in_the_way(files: Entries, present: Mapping[str, GitEntry | None]) -> list[FileConflict]:
    """Return the paths that would be both file and folder.

    `present` has what lies above and below `files`.
    """
    after = {path for path, entry in {**present, **files}.items() if entry}
    clashes = {(path, folder) for path in after for folder in parents(path) if folder in after}
    return [FileConflict(path) for path in sorted({p for pair in clashes for p in pair if files.get(p)})]
