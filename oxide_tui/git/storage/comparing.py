"""Merges and diffs of the store's blobs. What else they need is made in a scratch repository."""

import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from oxide_tui.git.program.runner import GitError, GitRunner
from oxide_tui.git.storage.store import BlobStore, loose_object, make_bare

Files = Mapping[str, tuple[int, str]]  # a flat tree: each name with its git mode and its blob


def merge_blobs(
    store: BlobStore,
    base: str,
    ours: str,
    theirs: str,
    *,
    favour_ours: bool = False,
    ignore_spacing: bool = False,
) -> str | None:
    """Merge three blobs and return the result's id, or None where the two sides conflict."""
    if base == theirs or ours == theirs:
        return ours
    if base == ours:
        return theirs
    import pygit2  # slow to import

    with _scratch() as folder:
        # Through trees, because pygit2's merge of single files decodes them as UTF-8.
        sides = [_add(folder, store.get(blob)) for blob in (base, ours, theirs)]
        trees = [_add_tree(folder, {"file": (0o100644, blob)}) for blob in sides]
        favor = pygit2.enums.MergeFavor.OURS if favour_ours else pygit2.enums.MergeFavor.NORMAL
        flags = (
            pygit2.enums.MergeFileFlag.IGNORE_WHITESPACE
            if ignore_spacing
            else pygit2.enums.MergeFileFlag.DEFAULT
        )
        repository = pygit2.Repository(str(folder))
        try:
            result = repository.merge_trees(trees[0], trees[1], trees[2], favor=favor, file_flags=flags)
        except pygit2.GitError as error:
            raise GitError(f"Cannot merge in {folder}: {error}. Free some disk space.") from error
        return None if result.conflicts else store.put(repository[result["file"].id].read_raw())


def changed_lines(store: BlobStore, old: str, new: str) -> list[tuple[range, range]]:
    """Return each run of lines that differs between two blobs, on both sides, counted from 0."""
    return [] if old == new else changed_spans(store.get(old), store.get(new))


def changed_spans(old: bytes, new: bytes) -> list[tuple[range, range]]:
    """Return each run of lines that differs between two contents, on both sides, counted from 0."""
    import pygit2

    flag = pygit2.enums.DiffOption.FORCE_TEXT
    patch = pygit2.Patch.create_from(old, new, flag=flag, context_lines=0)
    return [(hunk_range(h.old_start, h.old_lines), hunk_range(h.new_start, h.new_lines)) for h in patch.hunks]


def hunk_range(start: int, count: int) -> range:
    """Convert a hunk's start and count to a range from 0. An empty side names the line before it."""
    first = start - 1 if count else start
    return range(first, first + count)


@contextmanager
def as_trees(store: BlobStore, old: Files, new: Files) -> Iterator[tuple[GitRunner, str, str]]:
    """Write two trees to a scratch repository, and yield a git that runs there with the trees' ids."""
    blobs, unkept = {blob for _, blob in (*old.values(), *new.values())}, store.unkept or {}
    with _scratch() as folder:
        for blob in blobs & unkept.keys():
            _add(folder, unkept[blob])
        if blobs - unkept.keys():
            (folder / "stored").symlink_to(store.folder / "objects")
            (folder / "objects/info").mkdir()
            (folder / "objects/info/alternates").write_text("../stored\n")
        try:
            yield (
                GitRunner(folder, env={"GIT_DIR": str(folder)}),
                _add_tree(folder, old),
                _add_tree(folder, new),
            )
        except GitError:
            store.require(blobs)  # which names the likeliest cause
            raise


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        yield make_bare(Path(folder))


def _add_tree(folder: Path, files: Files) -> str:
    entries = (b"%o %s\0%s" % (m, n.encode(), bytes.fromhex(blob)) for n, (m, blob) in sorted(files.items()))
    return _add(folder, b"".join(entries), b"tree")


def _add(folder: Path, content: bytes, kind: bytes = b"blob") -> str:
    name, whole = loose_object(content, kind)
    (folder / "objects" / name[:2]).mkdir(exist_ok=True)
    (folder / "objects" / name[:2] / name[2:]).write_bytes(zlib.compress(whole, 0))
    return name
