"""Reading all that is uncommitted as a chain from HEAD to the working files.

The turns' writes are links of the chain. Whatever lies between them is a hand edit, or else a
leftover of some earlier turn.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from msgspec import Struct, field

from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.committing import keepout
from oxide_tui.git.plumbing import diffs, index, status
from oxide_tui.git.plumbing.convert import to_entries, to_entry_pairs
from oxide_tui.git.plumbing.trees import SUBMODULE, CommitTree, Sides
from oxide_tui.git.rewriting.adjacent_edits import carry_edit
from oxide_tui.git.rewriting.changes import WorkSource
from oxide_tui.git.types.drafts import CandidateFile, Entries, PendingWrite
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import (
    FileState,
    FileWrite,
    GitEntry,
    HeadState,
    Role,
    coalesce,
    file_only,
    is_under,
    parents,
)
from oxide_tui.git.worktree import Worktree

_MOST_UNTRACKED = 500  # of the user's own new files; past that they are likely some tool's output


class UncommittedWork(Struct):
    sources: list[WorkSource] = field(default_factory=list)
    in_head: Entries = field(default_factory=dict)  # each path that a source names
    operations: list[Operation] = field(default_factory=list)
    kept_out: dict[str, str] = field(default_factory=dict)  # turns' files that no commit may hold, and why
    notes: list[str] = field(default_factory=list)


def read(worktree: Worktree, head: HeadState, *, everywhere: bool) -> UncommittedWork:
    """Read the chain. Unless `everywhere`, it keeps to `commit.scope`, as an automatic commit does."""
    work = UncommittedWork(operations=uncommitted.pending(worktree, head))
    writes, tree = uncommitted.by_path(work.operations), CommitTree(worktree, head.commit)
    changed = status.changed_files(worktree)
    untracked = {file.path for file in changed if file.status == "untracked"} - writes.keys()
    if len(untracked) > _MOST_UNTRACKED:
        work.notes.append(f"Your {len(untracked):,} untracked files are too many to list as changes.")
    skipped = {p for p in untracked if len(untracked) > _MOST_UNTRACKED or worktree.disk.is_large(p)}
    paths = {file.path for file in changed} - skipped | writes.keys()
    in_head, staged = tree.files(paths), index.read(worktree, paths)
    on_disk = {path: file_only(state) for path, state in worktree.disk.read_all(paths).items()}
    writes = {
        path: found for path, each in writes.items() if (found := _present(worktree, each, on_disk[path]))
    }
    candidates = {
        path: CandidateFile(state, state, in_head[path], staged[path]) for path, state in on_disk.items()
    }
    for path, each in writes.items():
        first, last = file_only(each[0].write.before), file_only(each[-1].write.after)
        candidates[path] = CandidateFile(first, last, in_head[path], staged[path])
    kept = keepout.reasons(worktree, candidates, work.operations, tree)
    kept = {path: why for path, why in kept.items() if not (everywhere and why == keepout.OUT_OF_SCOPE)}
    work.kept_out = {path: reason for path, reason in kept.items() if path in writes}
    paths = {p for p in paths - kept.keys() if not ((entry := in_head[p]) and entry.mode == SUBMODULE)}
    work.in_head = {path: in_head[path] for path in paths}
    pending = [each for path in paths & writes.keys() for each in writes[path]]
    sides = [
        (each.write.path, file_only(s)) for each in pending for s in (each.write.before, each.write.after)
    ]
    states = list({*sides, *((path, on_disk[path]) for path in paths)})
    tracked = {path: staged[path] or in_head[path] for path in paths}
    entries = dict(zip(states, to_entries(worktree, states, tracked), strict=True))
    chain = _VersionChain(
        worktree, head, work, entries, {path: entries[path, on_disk[path]] for path in paths}, pending
    )
    for id, run in groupby(
        sorted(pending, key=lambda each: each.write.sequence), lambda each: each.operation
    ):
        chain.add_run(id, list(run))
    work.sources = list(
        _with_leftovers(LeftoverFinder(worktree, head), chain.sources(), work.in_head, pending)
    )
    return work


def _with_leftovers(
    finder: LeftoverFinder, sources: Sequence[WorkSource], in_head: Entries, pending: Sequence[PendingWrite]
) -> Iterator[WorkSource]:
    """Yield the sources, with each hand edit split into the user's part and a source for each turn in it."""
    versions, last = dict(in_head), {source.id: at for at, source in enumerate(sources)}
    for at, source in enumerate(sources):
        changes = {} if source.id else {path: (versions[path], entry) for path, entry in source.files.items()}
        versions |= source.files
        later = {each.write for each in pending if last.get(each.operation, 0) > at} if changes else ()
        parts: dict[tuple[float, str, bool], WorkSource] = {}
        for path, change in finder.split(changes, later).items():
            source.files[path] = change.users
            for each in change.leftovers:
                turn, write = each.written.turn, each.written.write
                # A new file that was kept out may be private. With no id, it is committed only on request.
                is_private = write.left_out and not in_head[path]
                new = WorkSource("" if is_private else turn.id, {}, "ai", (turn.id,))
                part = parts.setdefault((turn.time, turn.id, is_private), new)
                part.files[path] = each.entry
                part.other_names += ((path, write.path),) * (path != write.path)
        yield source
        yield from (parts[key] for key in sorted(parts))


def _present(
    worktree: Worktree, writes: Sequence[PendingWrite], on_disk: FileState | None
) -> list[PendingWrite]:
    """Leave out the writes that the user has put away whole, as `git stash` or `git checkout` does."""
    if on_disk == file_only(writes[-1].write.after):
        return list(writes)
    peeled = uncommitted.without_agent_edits(worktree, writes, on_disk)
    return [] if peeled.clean and not peeled.turns else list(writes)


class _VersionChain:
    """Gathers writes into sources. Each turn's source comes after one for the hand edits that lead to it."""

    def __init__(
        self,
        worktree: Worktree,
        head: HeadState,
        work: UncommittedWork,
        entries: Mapping[tuple[str, FileState | None], GitEntry | None],
        on_disk: Entries,
        pending: Sequence[PendingWrite],
    ) -> None:
        self._writes_to_come = Counter(each.write.path for each in pending)
        self._on_disk = on_disk
        self._worktree, self._head, self._entries = worktree, head, entries
        self._operations = {op.id: op for op in work.operations}
        self._sources: list[WorkSource] = []
        self._versions = dict(work.in_head)  # as the sources so far leave each file
        # As the last write left each file on disk. That differs from `_versions` where HEAD has moved since.
        self._recorded: Entries = {}
        self._last_source: dict[str, int] = {}  # by path
        self._open_source: dict[str, int] = {}  # by turn
        self._folders = {folder for path in work.in_head for folder in parents(path)}

    def add_run(self, turn: str, run: Sequence[PendingWrite]) -> None:
        """Add writes of one turn that no other turn came between."""
        writes = coalesce(each.write for each in run)
        is_kept = {write.path: bool(file_only(write.after)) for write in writes}
        for write in sorted(writes, key=lambda write: is_kept[write.path]):
            path = write.path
            before, after = (self._entries[path, file_only(s)] for s in (write.before, write.after))
            version, standing = self._versions[path], before
            if before != version:
                recorded = (
                    self._recorded.get(path) if path in self._recorded else self._when_begun(turn, path)
                )
                standing = self._without_undone_work(write, before)
                version = carry_edit(self._worktree, recorded, standing, version, self._on_disk[path])
            by_hand: Entries = {path: version} if version != self._versions[path] else {}
            others = self._files_in_the_way(path) if after else []
            others += self._former_name(path, version) if by_hand and not self._versions[path] else []
            by_hand |= {other: None for other in others if self._versions[other]}
            at = self._source_for(turn, [path, *others], by_hand)
            self._put(at - 1, by_hand)
            self._put(at, {path: carry_edit(self._worktree, before, after, version, self._on_disk[path])})
            self._recorded[path] = after if standing == before else self._without_undone_work(write, after)
        self._writes_to_come.subtract(each.write.path for each in run)

    def sources(self) -> list[WorkSource]:
        last = WorkSource("", {path: e for path, e in self._on_disk.items() if e != self._versions[path]})
        return [source for source in (*self._sources, last) if source.files]

    def _without_undone_work(self, write: FileWrite, entry: GitEntry | None) -> GitEntry | None:
        """Take out of one side of a write what another session had written there, and has since undone."""
        worktree, undone = self._worktree, list[FileWrite]()
        for id, earlier in worktree.journal.changes(path=write.path):
            op = worktree.journal.header(id) if id and earlier.sequence < write.sequence else None
            if op and op.kind in ("undo", "redo"):
                undone = []
            elif op and op.is_undone and earlier.is_certain_work and worktree.store.has(*earlier.blobs()):
                undone.append(earlier)
        if not (undone and entry):
            return entry
        pairs = [(write.path, each.before, each.after) for each in undone]
        for before, after in reversed(list(to_entry_pairs(worktree, pairs, {write.path: entry}))):
            entry = carry_edit(worktree, after, before, entry, self._on_disk[write.path]) or entry
        return entry

    def _when_begun(self, turn: str, path: str) -> GitEntry | None:
        """Return the file as HEAD had it when the turn began."""
        commit = self._operations[turn].head
        if commit == self._head.commit:
            return self._versions[path]
        is_there = commit and self._worktree.once_per_job(commit, lambda: self._worktree.commit_named(commit))
        return CommitTree(self._worktree, commit).files([path])[path] if is_there else self._versions[path]

    def _former_name(self, path: str, version: GitEntry | None) -> list[str]:
        """Return the file that the user has renamed to `path` by now, if there is one."""
        gone: dict[str, Sides] = {
            name: (entry, None)
            for name, entry in self._versions.items()
            if entry and not self._on_disk[name] and not self._writes_to_come[name]
        }
        return list(diffs.renames(self._worktree, gone | {path: (None, version)}))

    def _files_in_the_way(self, path: str) -> list[str]:
        """Return the paths that cannot be files while `path` is one."""
        inside = (
            (p for p in self._versions if p != path and is_under(p, path)) if path in self._folders else ()
        )
        return [*inside, *(folder for folder in parents(path) if folder in self._versions)]

    def _source_for(self, turn: str, paths: Iterable[str], by_hand: Entries) -> int:
        """Return the turn's last source if nothing later has touched these paths, and otherwise a new one."""
        at = self._open_source.get(turn, -1)
        if at < 0 or any(self._last_source.get(path, -1) + (path in by_hand) > at for path in paths):
            kind = self._operations[turn].kind
            role: Role = "ai" if kind == "turn" else "revert" if kind == "revert" else "shared"
            self._sources += WorkSource("", {}), WorkSource(turn, {}, role, (turn,))
            at = self._open_source[turn] = len(self._sources) - 1
        return at

    def _put(self, at: int, files: Entries) -> None:
        self._sources[at].files |= files
        self._versions |= files
        self._last_source |= dict.fromkeys(files, at)
