"""The lasting table of which turn wrote which lines. It holds fingerprints, so it outlives the snapshots."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from oxide_tui.errors import OxideError
from oxide_tui.git.repository import Repository
from oxide_tui.git.storage.comparing import changed_lines
from oxide_tui.git.storage.per_worktree import Storage
from oxide_tui.git.storage.store import Store, StoreDamaged
from oxide_tui.git.types.records import Operation, State, Write, file_only

Fingerprint = tuple[int, int, int]  # of the line above, the line itself, and the line below
_PACKED = struct.Struct("<3I")
_LARGEST_TEXT = 2_000_000


def fingerprints(content: bytes) -> list[Fingerprint]:
    sums = [0, *(zlib.crc32(line.rstrip(b"\r"), 1) for line in content.removesuffix(b"\n").split(b"\n")), 0]
    return list(zip(sums, sums[1:], sums[2:], strict=False))


def enter(repository: Repository, storage: Storage, only: Iterable[str] | None = None) -> None:
    """Add a worktree's turns that the table lacks. That waits until they are asked about or pruned."""
    entered, sizes = repository.entered_turns(), storage.journal.turn_sizes()
    new = [id for id in (sizes if only is None else only) if sizes.get(id, 0) > entered.get(id, 0)]
    if new:
        turns = [(op, dict(_added(storage.store, op))) for op in storage.journal.many(new)]
        repository.enter_lines(storage.root, turns)


def writers(repository: Repository, path: str, line: Fingerprint) -> Iterator[tuple[Operation, Write]]:
    """The turns of any worktree that wrote such a line beside one of these neighbours. Best first."""
    for storage in repository.storages():
        with suppress(OxideError):
            enter(repository, storage)
    found = []
    for storage, turn, number, packed in repository.lines_in(path):
        same = (each for each in _PACKED.iter_unpack(packed) if each[1] == line[1])
        fit = max(((each[0] == line[0]) + (each[2] == line[2]) for each in same), default=0)
        if fit and (op := storage.journal.get(turn)) and op.state in ("done", "retired"):
            found.append((fit, op, op.writes[number]))
    return ((op, write) for _, op, write in sorted(found, key=lambda each: (-each[0], -each[2].time)))


def _added(store: Store, op: Operation) -> Iterator[tuple[int, bytes]]:
    # Lines that only moved to a new file, as in a rename, are not the turn's.
    moved = {line[1] for w in op.writes if w.is_file and not w.after for line in _lines(store, w.before)}
    for number, write in enumerate(op.writes):
        lines = [] if write.uncertain or write.ignored else _lines(store, write.after)
        if lines and write.after and (before := file_only(write.before)):
            runs = changed_lines(store, before.blob, write.after.blob) if store.has(before.blob) else []
            lines = [line for _, new in runs for line in lines[new.start : new.stop]]
        elif moved:
            lines = [line for line in lines if line[1] not in moved]
        if lines:
            yield number, b"".join(_PACKED.pack(*line) for line in lines)


def _lines(store: Store, state: State | None) -> Sequence[Fingerprint]:
    with suppress(StoreDamaged):
        content = store.get(state.blob) if state and state.blob else b""
        if 0 < len(content) < _LARGEST_TEXT and b"\0" not in content[:8000]:
            return fingerprints(content)
    return ()
