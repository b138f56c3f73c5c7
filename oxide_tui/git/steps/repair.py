"""Finding damage in the store, and mending it from wherever the same bytes still are."""

from collections.abc import Iterator

from oxide_tui.base.text import count, some
from oxide_tui.git.plumbing.trees import read_objects
from oxide_tui.git.recording.turns import label
from oxide_tui.git.storage.store import loose_object
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.worktree import Worktree

BEYOND_REPAIR = "objects beyond repair"


def damaged_objects(worktree: Worktree) -> set[str]:
    """Return the store's objects that are needed and missing, or present and corrupt."""
    needed = set[str]().union(*(op.blobs() for op in worktree.journal.unpruned()))
    present = {blob for blob, _ in worktree.store.objects() if "." not in blob}
    return {blob for blob in needed | present if not worktree.store.has(blob)}


def operations_needing(worktree: Worktree, blobs: set[str]) -> list[Operation]:
    """Return the operations that need any of these blobs, and that undo or redo could still reach."""
    reachable = (op for op in worktree.journal.unpruned() if op.state != "dropped" and op.kind != "redo")
    return [op for op in reachable if not blobs.isdisjoint(op.blobs())]


def mend(worktree: Worktree, op: Operation) -> set[str]:
    """Copy again what one operation needs and has lost. Returns what is still damaged."""
    return _mend(worktree, {blob for blob in op.blobs() if not worktree.store.has(blob)}, [op])


def _mend(worktree: Worktree, damaged: set[str], operations: list[Operation]) -> set[str]:
    for content in _candidates(worktree, damaged, operations) if damaged else ():
        if loose_object(content)[0] in damaged:
            worktree.store.put(content)
    return {blob for blob in damaged if not worktree.store.has(blob)}


def repair(worktree: Worktree) -> list[str]:
    """Mend the store's damaged objects, and return lines that say what was done and what is lost."""
    damaged = damaged_objects(worktree)
    left = _mend(worktree, damaged, worktree.journal.unpruned())
    for blob in left:
        worktree.store.remove(blob)
    worktree.journal.save(notes={BEYOND_REPAIR: sorted(left) or None})
    lines = [f"Mended {count(len(damaged - left), 'snapshot')}."] if damaged - left else []
    for op in operations_needing(worktree, left):
        lost = some(sorted({write.path for write in op.writes if not left.isdisjoint(write.blobs())}))
        way_back = f" `oxide revert {op.id}` reverses its commit." if op.commit else ""
        lines.append(f"The {label(op)} has lost a snapshot of {lost or 'its commits or staging'}.{way_back}")
    return lines or ["Removed damaged objects that nothing needs."] * bool(damaged)


def _candidates(worktree: Worktree, damaged: set[str], operations: list[Operation]) -> Iterator[bytes]:
    if worktree.has_repository:
        for content in read_objects(worktree, damaged, missing_ok=True).values():
            yield from (content, content.replace(b"\n", b"\r\n"))
    for storage in worktree.repository.storages():
        yield from (storage.store.get(blob) for blob in damaged if storage.store.has(blob))
    for op in operations:
        for write in op.writes:
            if not damaged.isdisjoint(write.blobs()):
                worktree.disk.read(write.path)  # which copies the file, if it is still that version
