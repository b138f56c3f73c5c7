"""Reading commits, uncommitted turns and hand edits as one set of changes, each with who made it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.errors import OxideError
from oxide_tui.git.attribution.line_attributor import LineAttributor, NewLines, Writers
from oxide_tui.git.attribution.lines import HashedText
from oxide_tui.git.plumbing import diffs, index, secret_check, trees
from oxide_tui.git.plumbing.convert import blob_id
from oxide_tui.git.plumbing.trees import SUBMODULE
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.recording import turns
from oxide_tui.git.rewriting import uncommitted_work
from oxide_tui.git.rewriting.building import BuiltCommit, build
from oxide_tui.git.rewriting.changes import ChangeSet, MovableChange, WorkSource
from oxide_tui.git.rewriting.commit_reader import read_commits
from oxide_tui.git.rewriting.placement import ChangePlacement
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import GitEntry, HeadState
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.git.worktree import Worktree

_LARGEST_TEXT = 5_000_000  # a larger file is replaced whole


class BranchWork(Struct):
    """All that lies on a base commit, up to HEAD or up to the working files."""

    base: str | None  # None where the work starts with the repository's first commit
    head: HeadState
    seen: object  # the journal's top and the index's version when it was read
    changes: ChangeSet
    operations: dict[str, Operation]  # those that a source names, from any worktree's journal
    new_blobs: dict[str, bytes]  # by id, the contents that the repository may not have
    blob_id: Callable[[bytes], str]
    hide: Callable[[str], str]  # masks the passwords that a prompt may quote
    pending: list[Operation] = field(default_factory=list)  # this worktree's turns with uncommitted writes
    kept_out: dict[str, str] = field(default_factory=dict)  # turns' files that no commit may hold, and why
    notes: list[str] = field(default_factory=list)
    _infos: dict[str, TurnInfo] = field(default_factory=dict)

    @property
    def commits(self) -> list[WorkSource]:
        return [source for source in self.changes.sources if source.is_commit]

    def turns_of(self, changes: Iterable[MovableChange]) -> tuple[TurnInfo, ...]:
        """Return the turns that wrote these changes, oldest first, as a message may quote them."""
        ids = dict.fromkeys(turn for change in changes for turn in change.turns)
        for id in ids.keys() - self._infos.keys():
            info = turns.info(self.operations[id])
            texts = {name: self.hide(getattr(info, name)) for name in ("prompt", "reply", "earlier_prompt")}
            self._infos[id] = replace(info, **texts)
        return tuple(self._infos[id] for id in ids)

    def build(self, placement: ChangePlacement) -> list[BuiltCommit]:
        def save(content: bytes) -> str:
            if (oid := self.blob_id(content)) not in self.changes.texts:
                self.new_blobs[oid] = content
            return oid

        return build(self.changes, placement, save)

    def stored(self, worktree: Worktree, entry: GitEntry | None) -> GitEntry | None:
        """Return the entry with a copy in our store, if the repository may lack its blob."""
        if entry and entry.oid in self.new_blobs:
            return GitEntry(entry.mode, entry.oid, copy=worktree.store.put(self.new_blobs[entry.oid]))
        return entry


def version(worktree: Worktree) -> object:
    """Return something that differs once work that was read may be out of date."""
    return worktree.head(), worktree.journal.top(), index.version(worktree)


def read(
    worktree: Worktree,
    base: str | None,
    commits: Sequence[str],
    *,
    uncommitted: bool,
    everywhere: bool = True,
) -> BranchWork:
    """Read `commits`, which lead in one line from `base` to HEAD, and maybe all that is uncommitted."""
    head = worktree.head()
    with worktree.store.only_looking() if worktree.store.unkept is None else nullcontext():
        sources, at_base, operations = _read_commits(worktree, commits)
        loose = (
            uncommitted_work.read(worktree, head, everywhere=everywhere)
            if uncommitted
            else uncommitted_work.UncommittedWork()
        )
        work = of_sources(worktree, loose.in_head | at_base, sources + loose.sources)
        work.base, work.head, work.operations = (
            base,
            head,
            operations | {op.id: op for op in loose.operations},
        )
        work.pending, work.kept_out, work.notes = loose.operations, loose.kept_out, loose.notes
        _find_operations(worktree, work)
        _note_moved_lines(work.changes)
        _credit(worktree, work)
    return work


def turns_of_commits(worktree: Worktree, commits: Sequence[str]) -> dict[str, tuple[TurnInfo, ...]]:
    """Return the turns behind each commit's lines. Merges may lie between the commits."""
    rows = worktree.git.text(
        "rev-list", "--no-walk=unsorted", "--parents", "--stdin", input=as_lines(commits)
    )
    runs: list[list[str]] = []
    for commit, *parents in map(str.split, rows.splitlines()):
        if not (runs and parents == runs[-1][-1:]):
            runs.append([])
        runs[-1].append(commit)
    found: dict[str, tuple[TurnInfo, ...]] = {}
    for work in (read(worktree, None, run, uncommitted=False) for run in runs):
        found |= {source.id: work.turns_of(held) for source, held in work.changes.by_source.items()}
    return found


def of_sources(
    worktree: Worktree,
    base: Mapping[str, GitEntry | None],
    sources: Sequence[WorkSource],
    *,
    finds_renames: bool = True,
) -> BranchWork:
    """Read the files of some sources that lie on HEAD, and cut them into changes."""
    given = (entry for files in (base, *(source.files for source in sources)) for entry in files.values())
    at_hand = {
        oid: worktree.store.get(copy) for oid, copy in {(e.oid, e.copy) for e in given if e and e.copy}
    }
    versions, entries = dict(base), set(base.values())
    for source in sources:
        pairs = {path: (versions[path], entry) for path, entry in source.files.items()}
        source.renames = diffs.renames(worktree, pairs) if finds_renames else {}
        # A copy that was made while only looking does not last.
        source.files = {
            path: entry and GitEntry(entry.mode, entry.oid) for path, entry in source.files.items()
        }
        versions |= {path: new for path, (_, new) in pairs.items()}
        entries.update(source.files.values())
    wanted = {entry.oid for entry in entries if entry and entry.mode != SUBMODULE} - at_hand.keys()
    sizes = worktree.git.text("cat-file", "--batch-check=%(objectsize) %(objectname)", input=as_lines(wanted))
    rows = [row.split() for row in sizes.splitlines()]
    small = [oid for size, oid in rows if size.isdigit() and int(size) <= _LARGEST_TEXT]
    contents = {**trees.read_objects(worktree, small), **at_hand}
    texts = {oid: each for oid, each in contents.items() if len(each) <= _LARGEST_TEXT and b"\0" not in each}
    changes = ChangeSet({path: e and GitEntry(e.mode, e.oid) for path, e in base.items()}, sources, texts)
    head, hide = worktree.head(), secret_check.password_masker(worktree, base)
    return BranchWork(
        head.commit, head, version(worktree), changes, {}, at_hand, partial(blob_id, worktree), hide
    )


def _read_commits(
    worktree: Worktree, commits: Sequence[str]
) -> tuple[list[WorkSource], dict[str, GitEntry | None], dict[str, Operation]]:
    """Return a source for each commit, their files in the base, and the operations that made them."""
    makers, sources, at_base = worktree.journal.makers(commits), [], dict[str, GitEntry | None]()
    operations = {op.id: op for op in makers.values()}
    made = {each.commit: each for op in operations.values() for each in op.commits}
    for commit in read_commits(worktree, commits):
        id, files = commit.id, {path: new for path, (_, new) in commit.files.items()}
        source = WorkSource(id, files, is_commit=True, message=commit.message, author=commit.author)
        if id in made:
            source.role, source.turns = made[id].role, made[id].turns or (makers[id].id,)
            source.other_names = made[id].other_names
            source.is_arranged = makers[id].kind in ("tidy", "squash")
        sources.append(source)
        for path, (old, _) in commit.files.items():
            at_base.setdefault(path, old)
    return sources, at_base, operations


def _find_operations(worktree: Worktree, work: BranchWork) -> None:
    """Add the turns that the sources name. Those of a landed task are in the task's own journal."""
    wanted = {turn for source in work.changes.sources for turn in source.turns} - work.operations.keys()
    for storage in (worktree.storage, *worktree.repository.storages()) if wanted else ():
        with suppress(OxideError):  # a damaged journal is that worktree's trouble alone
            work.operations |= {op.id: op for op in storage.journal.many(wanted - work.operations.keys())}


def _note_moved_lines(changes: ChangeSet) -> None:
    """Note where most of a change's lines are those of a removed file, as when that was moved over another.

    git does not follow such lines, so blame has to be told their earlier name.
    """
    removals = (change for change in changes if change.kind == "delete")
    origins = {text.strip(): change.file for change in removals for text in change.texts(change.removed)}
    origins.pop(b"", None)
    for change in changes if origins else ():
        found = Counter(origins.get(text.strip()) for text in change.texts(change.added))
        for file in (
            f for f, hits in found.items() if f and f is not change.file and 2 * hits > len(change.added)
        ):
            names = {file.first_path, *(each.path for each in file.changes)} - {change.path}
            change.source.other_names += tuple((change.path, name) for name in sorted(names))


def _credit(worktree: Worktree, work: BranchWork) -> None:
    """Say of each change which turns wrote it. Where its source does not settle that, ask as blame does."""
    record = LineAttributor(worktree, work.head.commit)
    unsettled: dict[tuple[WorkSource, str], list[MovableChange]] = {}
    for source, changes in work.changes.by_source.items():
        named = (op for id in source.turns if (op := work.operations.get(id)) and op.kind == "turn")
        authors = list(named) if source.role in ("ai", "agent") else []
        restored = _restored_turns(worktree, source.turns) if source.role == "revert" else []
        work.operations |= {op.id: op for op in restored}
        for change in changes:
            change.turns = tuple(op.id for op in restored if change.path in op.files)
            if source.role == "ai" and len(authors) == 1:
                change.turns, change.by_hand = (authors[0].id,), False
                continue
            wrote = [op for op in authors if any(write.path == change.path for write in op.writes)]
            if guess := wrote or authors * (source.role == "ai"):
                change.turns, change.by_hand = (guess[-1].id,), False
            if change.added and change.entry and source.role != "revert":
                unsettled.setdefault((source, change.path), []).append(change)
    committed = {key: changes for key, changes in unsettled.items() if key[0].is_commit}
    logged = trees.read_commits(worktree, {source.id for source, _ in committed}) if committed else {}
    groups = [_new_lines(work, logged[source.id], changes) for (source, _), changes in committed.items()]
    for changes, writers in zip(committed.values(), record.of_commits(groups), strict=True):
        _credit_lines(work, changes, writers)
    for (source, path), changes in unsettled.items():
        if source.role == "shared" and not source.is_commit:  # a landing that made no commit
            _credit_lines(work, changes, record.of_uncommitted(path, path, _text(work, changes[0]), math.inf))


def _restored_turns(worktree: Worktree, reverts: Iterable[str]) -> list[Operation]:
    """Return the turns whose work these reverts bring back, by reverting a revert of them."""

    def targets(operations: Iterable[Operation]) -> list[Operation]:
        return worktree.journal.many(id for op in operations if op.kind == "revert" for id in op.targets)

    found = targets(targets(worktree.journal.many(reverts)))
    earlier = [op.id for op in found if op.kind == "revert"]
    return [op for op in found if op.kind == "turn"] + (_restored_turns(worktree, earlier) if earlier else [])


def _text(work: BranchWork, change: MovableChange) -> HashedText:
    assert change.entry
    return HashedText(work.changes.texts[change.entry.oid])


def _line_numbers(change: MovableChange) -> range:
    return range(change.start + 1, change.start + 1 + len(change.added))


def _new_lines(work: BranchWork, commit: trees.LoggedCommit, changes: Sequence[MovableChange]) -> NewLines:
    first, text = changes[0], _text(work, changes[0])
    former = {new: old for old, new in first.source.renames.items()}.get(first.path, first.path)
    added = {line: text.sums[line] for change in changes for line in _line_numbers(change)}
    return NewLines(commit, first.path, "" if first.kind == "create" else former, added, text)


def _credit_lines(work: BranchWork, changes: Sequence[MovableChange], writers: Writers) -> None:
    work.operations |= {each.turn.id: each.turn for each in writers.values()}
    for change in changes:
        lines = dict(zip(_line_numbers(change), change.texts(change.added), strict=True))
        found = Counter(writers[line].turn.id for line in lines if line in writers)
        if found or change.source.role != "ai":
            change.turns = tuple(id for id, _ in found.most_common())
        if change.source.role != "ai":
            change.by_hand = not found or any(text.strip() for at, text in lines.items() if at not in writers)
