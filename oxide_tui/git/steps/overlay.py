"""The worktree as it would be after some steps, worked out without touching it."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.plumbing import diffs, index, nested_repositories, trees
from oxide_tui.git.plumbing.merging import MergeConflict, describe, merge, merge_entries, merge_past_spacing
from oxide_tui.git.recording import attached
from oxide_tui.git.steps import in_use
from oxide_tui.git.steps.git_overlay import GitOverlay
from oxide_tui.git.steps.ref_overlay import RefOverlay
from oxide_tui.git.steps.renames import RenameFinder
from oxide_tui.git.storage import git_folders, large_files
from oxide_tui.git.types.drafts import PlannedStep, StepOptions
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.records import (
    FOLDER,
    CommitReassignment,
    FileState,
    FileWrite,
    GitChange,
    GitEntry,
    HeadMove,
    IndexChange,
    Kind,
    coalesce,
    differs,
    is_under,
    new_id,
    parents,
)
from oxide_tui.git.types.views import FileConflict, PlanRefused
from oxide_tui.git.worktree import Worktree

_UNREADABLE = FileState(0)


class WorktreeOverlay:
    def __init__(self, worktree: Worktree, options: StepOptions | None = None) -> None:
        self.worktree, self.options = worktree, options or StepOptions()
        attached.pause_all(worktree)  # their turns go on the stack before any step is planned
        self.git = GitOverlay(worktree, self.options.force)
        # `start` is in the repository that the steps end in, which may be another than is there now.
        self._real_head = self.start = self.head = worktree.head()
        self.refs = RefOverlay(self.git, self.start)
        self.conflicts: list[FileConflict] = []
        self._notes: list[str] = []
        self._left: list[str] = []  # ignored files that cannot be put back
        self._no_copy: list[str] = []
        self._skipped: set[str] = set()
        self._forced: set[str] = set()
        self._handovers: list[CommitReassignment] = []
        self._top = worktree.journal.top()
        self._steps: list[FileWrite] = []  # up to and including the last move
        self._files: dict[str, FileWrite] = {}  # since then
        self._folder_modes: set[str] = set()  # the folders among those whose permissions are to change
        self._respellings: list[FileWrite] = []  # renames that leave each file at its path, and so come last
        self._index: dict[str, IndexChange] = {}
        self._records: dict[str, Operation] = {}
        self._renames = RenameFinder(worktree)

    # Files

    def file(self, path: str, read: Callable[[str], FileState | None] | None = None) -> FileState | None:
        if path in self._files:
            return self._files[path].after
        for step in reversed(self._steps):
            if not step.moved_to and step.path == path:
                return step.after
            if step.moved_to and is_under(path, step.moved_to):
                path = step.path + path[len(step.moved_to) :]
            elif step.moved_to and is_under(path, step.path):
                return None
        return (read or self.worktree.disk.read)(path)

    def put(self, path: str, state: FileState | None) -> None:
        self._files[path] = replace(self._files.get(path) or FileWrite(path, self.file(path)), after=state)

    def reverse(self, writes: Iterable[FileWrite]) -> None:
        """Take these writes back, keeping what came later."""
        writes = list(writes)
        self._no_copy += [
            write.path for write in writes if write.is_lost and (write.after or not self._look(write.path))
        ]
        writes = [write for write in coalesce(writes) if not self.skips(write.path)]
        databases = self._unsettled_databases([write for write in writes if write.ignored])
        for write in reversed(writes):
            if write.moved_to and self.worktree.disk.spelling.is_respelling(write.path, write.moved_to):
                self._respellings.append(FileWrite(write.moved_to, moved_to=write.path))
            elif write.moved_to:
                self._move(write.moved_to, write.path)
            elif write.is_folder_mode:
                self._reverse_folder_mode(write)
            elif write.ignored:
                self._reverse_ignored(write, in_use.database_of(write.path) in databases)
            elif write.after or not (write.uncertain and self.file(write.path)):
                write = self._renames.following(write, self.file)
                if not self.skips(write.path):
                    self._merge_back(write)

    def skips(self, path: str) -> bool:
        """Return whether the user has asked to leave this path as it is, and note it as skipped if so."""
        is_skipped = any(is_under(path, skipped) for skipped in self.options.skip)
        self._skipped.update([path] if is_skipped else [])
        return is_skipped

    def merged_entry(
        self, path: str, base: GitEntry | None, now: GitEntry | None, wanted: GitEntry | None
    ) -> GitEntry | None:
        """Merge a change into an entry of the index or of a tree. In a conflict it stays, unless forced."""
        try:
            return merge_entries(self.worktree, base, now, wanted)
        except MergeConflict as conflict:
            if self.skips(path):
                return now
            if self.options.force:
                self._forced.add(path)
                with suppress(MergeConflict):
                    return merge_entries(self.worktree, base, wanted, now, favour_ours=True)
                return wanted
            self.conflicts.append(FileConflict(path, conflict.lines))
            return now

    def _merge_back(self, write: FileWrite) -> None:
        now, store = self.file(write.path), self.worktree.store
        if now and large_files.is_large_file_id(
            now.blob
        ):  # an earlier turn made it, and so it was small enough to copy
            now = replace(now, blob=store.put(store.file(now.blob).read_bytes()))
        try:
            self.put(write.path, merge_past_spacing(self.worktree, write.after, now, write.before))
        except MergeConflict as conflict:
            # A folder in another state than expected holds no bytes to lose.
            if self.options.force and (write.is_file or write.before):
                self._forced.add(write.path)
                self.put(write.path, self._turns_side(write, now))
            elif write.is_file:
                self.conflicts.append(FileConflict(write.path, conflict.lines))

    def _reverse_folder_mode(self, write: FileWrite) -> None:
        if self._look(write.path) == write.after:
            self.put(write.path, write.before)
            self._files[write.path] = replace(self._files[write.path], ignored=write.ignored)
            self._folder_modes.add(write.path)

    def _turns_side(self, write: FileWrite, now: FileState | None) -> FileState | None:
        """Resolve a conflict in favour of reversing the turn. Later edits elsewhere in a text file stay."""
        if now and now.is_folder:
            self._empty_out(write.path)
        return merge(self.worktree, write.after, write.before, now, favour_ours=True)

    def _empty_out(self, folder: str) -> None:
        names = (name for name in self.worktree.disk.names_in(folder) if name not in git_folders.NAMES)
        for path in (f"{folder}/{name}" for name in names):
            if (state := self.file(path)) and state.is_folder:
                self._empty_out(path)
            self.put(path, None)

    def _look(self, path: str, like: FileState | None = None) -> FileState | None:
        try:
            return self.file(path, lambda place: self.worktree.disk.look(place, like))
        except PermissionError:
            return _UNREADABLE

    def _unsettled_databases(self, writes: list[FileWrite]) -> set[str]:
        """Return the files and databases to leave alone. If one file of a database must stay, all do."""
        last = {write.path: write.after for write in writes}
        several = {name for path in last if (name := in_use.database_of(path)) != path}
        return {
            name
            for path, state in last.items()
            if in_use.is_busy(self.worktree.root, path, last)
            or (
                in_use.database_of(path) in several
                and not large_files.same_state(self._look(path, state), state)
            )
            for name in [in_use.database_of(path)]
        }

    def _reverse_ignored(self, write: FileWrite, is_busy: bool) -> None:
        """Take back a write to an ignored file. It is restored whole or left alone, and never conflicts."""
        path, wanted = write.path, write.before
        now = self._look(path, write.after)
        if large_files.same_state(now, wanted) or (now and wanted and now.is_folder and wanted.is_folder):
            return
        is_blocked = bool(now and now.is_folder and wanted and not self._empties(path))
        has_changed = not large_files.same_state(now, write.after) and not (
            self.options.force and now != _UNREADABLE
        )
        if is_busy or is_blocked or has_changed or not self._can_write_in(path):
            self._left.append(path)
        elif wanted and wanted.blob and not self.worktree.store.has_copy(wanted.blob):
            self._no_copy.append(path)
        else:
            self._files[path] = replace(
                self._files.get(path) or FileWrite(path, now), after=wanted, ignored=True
            )

    def _can_write_in(self, path: str) -> bool:
        for folder in parents(path):
            if state := self._look(folder):
                place = self.worktree.root / folder
                return state.is_folder and (not place.is_dir() or os.access(place, os.W_OK))
        return True

    def _move(self, source: str, destination: str) -> None:
        disk = self.worktree.disk
        if not self._look(source):
            self._notes.append(f"{source} is gone, so it cannot be moved to {destination}.")
            return
        self._ordered()  # which keeps the folders that cannot be emptied
        there = self._look(destination)
        is_free = not there or (there.is_folder and self._empties(destination) and disk.status(destination))
        if not is_free or not self._can_write_in(destination):
            self._notes.append(f"{source} is left where it is, since {destination} is taken.")
            return
        self._make_parents(destination)
        self._steps += [*self._ordered(), FileWrite(source, moved_to=destination)]
        self._files = {}

    def _make_parents(self, path: str) -> None:
        for folder in parents(path):
            state = self.file(folder)
            was_removed = folder in self._files and (old := self._files[folder].before) and old.is_folder
            if state is None:
                self.put(folder, self._files[folder].before if was_removed else FOLDER)
            elif not state.is_folder and self.options.force:
                self._forced.add(folder)
                self.put(folder, FOLDER)
            elif not state.is_folder:
                self.conflicts.append(FileConflict(folder))

    def _ordered(self) -> list[FileWrite]:
        """Return the planned writes in a safe order: removals deepest first, then the rest shallow first.

        A folder's permissions change before all those if its owner can then write in it, and otherwise after.
        """
        for write in list(self._files.values()):
            if write.after and write.after != write.before:
                self._make_parents(write.path)
        removals, others, opened, closed = [], [], list[FileWrite](), list[FileWrite]()
        for write in sorted(self._files.values(), key=lambda write: write.path.count("/"), reverse=True):
            before, after = write.before, write.after
            if after and before != after and write.is_folder_mode and write.path in self._folder_modes:
                (opened if after.mode & stat.S_IRWXU == stat.S_IRWXU else closed).append(write)
            if not differs(before, after):
                continue
            if after and not before and not after.is_folder and self._is_taken_by_a_twin(write.path):
                self._left += [write.path] if write.ignored else []
                self.conflicts += [] if write.ignored else [FileConflict(write.path)]
                continue
            if before and before.is_folder and not self._empties(write.path):
                self.conflicts += [FileConflict(write.path)] if after else []
                self._files[write.path] = replace(write, after=before)
                continue
            if before and (not after or before.is_folder or after.is_folder):
                removals.append(replace(write, after=None))
                before = None
            others += [replace(write, before=before)] if after else []
        return opened[::-1] + removals + others[::-1] + closed

    def _is_taken_by_a_twin(self, path: str) -> bool:
        """Whether writing `path` would replace a file that stays, and whose name differs only in spelling."""
        twin = self.worktree.disk.spelling.of(path)
        return twin != path and bool(self._look(twin))

    def _empties(self, folder: str) -> bool:
        def is_gone(path: str) -> bool:
            if self.git.removes(path):
                return True
            if path in self._files:
                return self._files[path].after is None
            return any(step.path == path and step.after is None for step in self._steps)

        return all(is_gone(f"{folder}/{name}") for name in self.worktree.disk.names_in(folder))

    # The index, HEAD and the journal

    def entries(self, paths: Iterable[str]) -> dict[str, GitEntry | None]:
        paths = list(paths)
        real = index.read(self.worktree, paths)
        self._index = {path: IndexChange(path, real[path], real[path]) for path in paths} | self._index
        return {path: self._index[path].after for path in paths}

    def stage(self, path: str, entry: GitEntry | None) -> None:
        """Plan an index entry for a path. `entries` must have been called for that path first."""
        self._index[path] = replace(self._index[path], after=entry)

    def reverse_index(self, changes: Sequence[IndexChange]) -> None:
        now = self.entries(change.path for change in changes)
        gone = {change.path for change in changes if change.before and change.after and not now[change.path]}
        if gone and self.start.commit:
            renamed = trees.renames(self.worktree, self.start.commit, None)
            changes = [replace(c, path=renamed.get(c.path, c.path)) if c.path in gone else c for c in changes]
            now = self.entries(change.path for change in changes)
        for change in changes:
            self.stage(
                change.path, self.merged_entry(change.path, change.after, now[change.path], change.before)
            )

    def bring_back_removed(self, changes: Sequence[GitChange]) -> None:
        """Put back the git folders, refs and stash entries that these changes removed."""
        for change in reversed(changes):
            self._reverse_folders(change, only_missing=True)
            self.git.reverse_nested(nested_repositories.only_removals(change.nested))
        if self.worktree.has_repository:
            self.refs.bring_back_removed(changes)

    def _reverse_folders(self, change: GitChange, *, only_missing: bool = False) -> None:
        if self.git.reverse_folders(change, only_missing=only_missing):
            # What was to change in the repository that goes no longer matters.
            self.worktree = self.git.worktree
            self.start = self.head = self.worktree.head()
            self._index, self.refs = {}, RefOverlay(self.git, self.start)

    def reverse_git_change(self, change: GitChange) -> None:
        self._reverse_folders(change)
        self.git.reverse_nested(change.nested)
        if not change.replaces_repository:
            self.refs.reverse(change)
            self.head = change.head.before if change.head else self.head
            self.git.reverse_files(change.files)
            self.reverse_index(change.index)
        for passed in reversed(change.handovers):
            self._handovers.append(replace(passed, before=passed.after, after=passed.before))
            self.save(self.record(passed.operation).changing(passed.writes, committed_in=passed.before))

    def record(self, id: str) -> Operation:
        return self._records.get(id) or self.worktree.journal[id]

    def save(self, *operations: Operation) -> None:
        self._records |= {op.id: op for op in operations}

    # The result

    def writes(self) -> tuple[FileWrite, ...]:
        name_of = self.worktree.disk.spelling.of
        respellings = (each for each in self._respellings if self._look(name_of(each.path)))
        return (*self._steps, *self._ordered(), *respellings)

    def git_change(self) -> GitChange:
        move = HeadMove(self.start, self.head) if self.head != self.start else None
        staged = tuple(change for change in self._index.values() if change.before != change.after)
        change = GitChange(move, staged, (), tuple(self._handovers))
        return self.git.added_to(self.refs.added_to(change, self.head))

    def changes_anything(self) -> bool:
        return bool(self.writes()) or replace(self.git_change(), handovers=()) != GitChange()

    def left(self) -> tuple[str, ...]:
        """List the files that were to be taken back, and are not."""
        return tuple(sorted({*self._left, *self._no_copy, *self._skipped, *self.git.left, *self.refs.lost}))

    def remarks(self) -> list[str]:
        notes = self._notes + self.worktree.disk.link_notes(w.path for w in self.writes() if w.after)
        notes += self.git.remarks()
        if paths := sorted(write.path for write in self.writes() if _changes_unshown_permissions(write)):
            notes.append(f"Changes the permissions of {some(paths)} back.")
        if self._left:
            notes.append(
                f"Left as it is, being in use or changed since: {some(sorted({*self._left}))}. "
                "`oxide doctor --removed` lists the earlier state, and `--restore` writes it beside."
            )
        if lost := [*self._no_copy, *self.refs.lost]:
            notes.append(f"There is no copy of it, so it cannot come back: {some(lost)}.")
        if self._skipped:
            notes.append(f"Skipped, and so left as it is: {some(sorted(self._skipped))}.")
        if self._forced:
            notes.append(
                f"Overwrites later edits in {some(sorted(self._forced))}. `oxide versions` has them."
            )
        return notes

    def diff(self) -> Diff:
        return diffs.of_writes(self.worktree, self.writes())

    def require_no_conflicts(self, verb: str) -> None:
        self.writes()
        first_in_each: dict[str, FileConflict] = {}
        for conflict in self.conflicts:
            first_in_each.setdefault(conflict.path, conflict)
        if conflicts := tuple(first_in_each.values()):
            places = "; ".join(map(describe, conflicts[:10])) + ("; and more" if len(conflicts) > 10 else "")
            raise PlanRefused(
                f"Cannot {verb}: that conflicts with later edits in {places}. Nothing was changed. "
                "Add `--skip PATH` to leave a file as it is, or `--force` to overwrite those edits, "
                "which are then kept as a version.",
                conflicts=conflicts,
            )

    def step(self, kind: Kind, title: str, targets: Sequence[str]) -> PlannedStep:
        place = self.head.ref, self.start.commit, self.worktree.location.prefix
        op = Operation(new_id(), kind, "done", self._top + 1, 0, *place, prompt=title)
        op = replace(op, writes=self.writes(), targets=tuple(targets))
        return PlannedStep(
            self._real_head,
            self._top,
            self.git_change(),
            op,
            tuple(self._records.values()),
            options=self.options,
        )


def _changes_unshown_permissions(write: FileWrite) -> bool:
    """Whether a write changes permissions that a diff does not show, which are all but the executable bit."""
    if not (write.before and write.after) or stat.S_IFMT(write.before.mode ^ write.after.mode):
        return False
    return write.is_folder_mode or bool((write.before.mode ^ write.after.mode) & ~0o111)
