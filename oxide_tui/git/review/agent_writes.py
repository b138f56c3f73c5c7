"""Gathering the agents' writes to each file, from every worktree's journal and across renames."""

import hashlib
import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.git.attribution import lines
from oxide_tui.git.plumbing import status
from oxide_tui.git.plumbing.trees import read_objects
from oxide_tui.git.program.runner import as_lines, nul_fields
from oxide_tui.git.review.marks import WRITE_KEY_LENGTH
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.storage.store import BlobStore, StoreDamaged
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite, HeadState, file_only
from oxide_tui.git.worktree import Worktree

K = TypeVar("K")
_TASK_BRANCHES = "refs/heads/oxide/"
_MOST_COMPARED = 200  # files on either side of a search for renames with edits


class AgentWrite(Struct, frozen=True):
    key: str  # names it in the stored marks
    turn: Operation
    write: FileWrite
    storage: WorktreeStorage
    old_path: str  # another than the write's own where the turn renamed the file
    before: FileState | None
    after: FileState | None
    # Whether this branch has the turn. Lines that any turn added are known by their content, as after a
    # cherry-pick, but nothing in a file shows who took a line out.
    is_here: bool


WritesByFile = dict[str, list[AgentWrite]]  # by the file's present path, oldest first


def gather(worktree: Worktree) -> tuple[WritesByFile, dict[str, float]]:
    """Return the writes to each file, and the time of each revert or rejection that stands, by its id."""
    head, storages = worktree.head(), worktree.repository.readable_storages(worktree.storage)
    steps = [each.journal.of_kinds(("turn", "revert", "land")) for each in storages]
    here = _turns_here(worktree, head, steps)
    streams = [_writes_of(storage, ops, here) for storage, ops in zip(storages, steps, strict=True)]
    chains: WritesByFile = {}
    # Each worktree keeps the order of its own log. Between two, only the clock can tell.
    for each in heapq.merge(*streams, key=lambda each: each.write.time):
        path = each.write.path
        chain = chains.setdefault(path, [])
        if each.old_path != path and each.is_here:
            chain += chains.pop(each.old_path, [])
        chain.append(each)
    _follow_users_renames(worktree, head, chains)
    return chains, {
        op.id: op.time for ops in steps for op in ops if op.kind == "revert" and op.stands and op.id in here
    }


def _writes_of(storage: WorktreeStorage, operations: Sequence[Operation], here: set[str]) -> list[AgentWrite]:
    found: list[AgentWrite] = []
    for op in operations:
        # Undo leaves a turn's uncertain changes in the files.
        writes = [w for w in op.writes if lines.is_work(op, w) and (w.uncertain or not op.is_undone)]
        for write, source in _with_sources(storage.store, writes):
            sides = file_only(source.before), file_only(write.after)
            name = op.id, write.path, *(f"{side.mode:o}:{side.blob}" if side else "" for side in sides)
            key = hashlib.sha1(os.fsencode(" ".join(name))).hexdigest()[:WRITE_KEY_LENGTH]
            found.append(AgentWrite(key, op, write, storage, source.path, *sides, op.id in here))
    return sorted(found, key=lambda each: each.write.sequence)


def _with_sources(store: BlobStore, writes: Sequence[FileWrite]) -> Iterator[tuple[FileWrite, FileWrite]]:
    """Yield each of a turn's writes with itself, or with the removal that it makes a rename with."""
    removed = {at: w.before for at, w in enumerate(writes) if w.before and not file_only(w.after)}
    made = {at: w.after for at, w in enumerate(writes) if w.after and not file_only(w.before)}
    sources = {}
    for old, new in _alike(store, removed, store, made).items():
        between = writes[min(old, new) + 1 : max(old, new)]
        ends = {writes[old].path, writes[new].path}
        if len(ends) == 2 and not any(each.path in ends for each in between):
            sources[new] = old
    taken = set(sources.values())
    return ((w, writes[sources.get(at, at)]) for at, w in enumerate(writes) if at not in taken)


def _alike(
    old_store: BlobStore, gone: Mapping[K, FileState], new_store: BlobStore, come: Mapping[K, FileState]
) -> dict[K, K]:
    """Pair files that went with files that came and share most of their lines, as git finds renames."""
    if not (gone and come):
        return {}
    by_blob = defaultdict(list)
    for name, state in come.items():
        by_blob[state.blob].append(name)
    pairs = {name: by_blob[state.blob].pop(0) for name, state in gone.items() if by_blob[state.blob]}
    old = _line_sets(old_store, {name: state for name, state in gone.items() if name not in pairs})
    new = _line_sets(new_store, {n: come[n] for names in by_blob.values() for n in names}) if old else {}
    for name, own in old.items():
        shares = {other: len(own & theirs) / max(len(own), len(theirs)) for other, theirs in new.items()}
        if shares and shares[best := max(shares, key=shares.__getitem__)] >= 0.5:
            pairs[name] = best
            del new[best]
    return pairs


def _line_sets(store: BlobStore, files: Mapping[K, FileState]) -> dict[K, set[bytes]]:
    found = {}
    for name, state in list(files.items())[:_MOST_COMPARED]:
        with suppress(StoreDamaged):
            if lines.is_text(content := store.get(state.blob)) and content.strip():
                found[name] = set(filter(None, map(bytes.strip, content.split(b"\n"))))
    return found


def _follow_users_renames(worktree: Worktree, head: HeadState, chains: WritesByFile) -> None:
    """Move the writes of each file that is gone to the file that it has become, if there is one."""
    lost = {
        path: chain
        for path, chain in chains.items()
        if chain[-1].after and chain[-1].is_here and not os.path.lexists(f"{worktree.root}/{path}")
    }
    if not lost:
        return
    earlier = (each.old_path for path, chain in lost.items() for each in chain if each.old_path != path)
    arrivals: dict[str, FileState] = {}
    for path in dict.fromkeys((*earlier, *_new_files(worktree, head, lost.values()))):
        if path in chains and not chains[path][0].before:
            continue  # an agent made it
        found = worktree.disk.status(path)
        is_small = found and found.st_size <= LARGE_FILE and len(arrivals) < _MOST_COMPARED * 5
        with suppress(PermissionError):
            if is_small and (state := file_only(worktree.disk.read(path))):
                arrivals[path] = state
    for storage in {chain[-1].storage for chain in lost.values()}:
        gone = {p: last for p, c in lost.items() if c[-1].storage is storage and (last := c[-1].after)}
        for old, new in _alike(storage.store, gone, worktree.store, arrivals).items():
            del arrivals[new]
            moved = [replace(each, is_here=True) for each in chains.pop(old)]
            chains[new] = moved + chains.get(new, [])


def _new_files(worktree: Worktree, head: HeadState, lost: Iterable[list[AgentWrite]]) -> list[str]:
    """List the files that have come since any of these were last written, newest first."""
    if not worktree.has_repository:
        return status.list_files(worktree)
    found = [file.path for file in status.changed_files(worktree) if file.status in ("added", "untracked")]
    since = min((chain[-1].turn for chain in lost), key=lambda turn: turn.time).head
    if head.commit and since != head.commit:
        options = "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--ignore-missing"
        commits = head.commit, *([f"^{since}"] if since else [])
        found += nul_fields(worktree.git.run("log", "--no-show-signature", *options, *commits, "--").output)
    return found


def _turns_here(worktree: Worktree, head: HeadState, steps: Sequence[Sequence[Operation]]) -> set[str]:
    """Find the turns that were made on this branch, or came to it. `steps` has this worktree's first."""
    here = {op.id for op in steps[0] if op.branch in (head.ref, "")}
    others = [op for ops in steps for op in ops if op.id not in here]
    # A task begins at one of our commits, and is not ours for that.
    places = {
        op.id: op.commit or (None if op.branch.startswith(_TASK_BRANCHES) else op.head) for op in others
    }
    if head.commit and (commits := {commit for commit in places.values() if commit}):
        known = read_objects(worktree, commits, missing_ok=True)
        apart = worktree.git.text("rev-list", "--stdin", input=as_lines([*known, f"^{head.commit}"])).split()
        merged = known.keys() - apart
        here.update(id for id, commit in places.items() if commit in merged)
    landings = [op for op in steps[0] if op.kind == "land" and op.stands and op.id in here]
    return here | {op.id for op in others if any(_lands(landing, op) for landing in landings)}


def _lands(landing: Operation, turn: Operation) -> bool:
    return turn.time < landing.time and turn.branch == _TASK_BRANCHES + landing.prompt.rpartition(" ")[2]
