"""Mirrors of git folders in our store: hard links to the objects, and copies of the small files beside them.

git never changes an object's file, so a link is a true copy of it. A mirror follows its git folder for as
long as that is there, and then stays as it last was. Under the folder's id it has:

    files/      all but the objects, as git has it
    linked/     what `objects` holds, and in `lfs/` what `lfs/objects` does
    dropped/N/  the objects that git no longer had at the time N, in nanoseconds

A folder of the mirror is given the time of the folder that it follows, once that is settled. So two stats
tell that no file has come or gone there, and no record is needed.
"""

import filecmp
import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path

from msgspec import Struct

from oxide_tui.config.folders import make_private
from oxide_tui.git.storage import git_folders, large_files

# In the git folder, in the mirror, and how many levels of folders lie above the files.
_OBJECT_FOLDERS = ("objects", "linked", 1), ("lfs/objects", "lfs", 2)
_KEPT_ELSEWHERE = {"objects", "lfs/objects", "lfs/tmp", "oxide-index", *git_folders.INNER_FOLDERS}
_NOT_OBJECTS = "tmp", ".tmp", "incoming-", "multi-pack-index", "info"
# git replaces these large files and never writes into them, so they can be linked too.
_REPLACED_WHOLE = "index", "sharedindex."
# Files are written in place in these folders, where the folder's time does not show it.
_EDITED_IN_PLACE = "hooks", "info", "rebase-merge", "rebase-apply", "sequencer", "rr-cache"
_NEVER_REMOVED_BY_GIT = "HEAD", "config", "description", "hooks", "info", "logs", "refs", "index"
_NAMED_BY_CONTENT = re.compile(r"[0-9a-f]{38}(\.pack|\.idx)?$")
_DRAFT = ".oxide-draft"
_CLOCK_STEP = 0.02  # seconds, by which a file's times may lag
_INCOMPLETE = "incomplete"
_SECOND = 10**9


class KeptHistory(Struct, frozen=True):
    """A mirror, or one batch of the objects that git dropped, as pruning sees it."""

    folder: Path
    mirror: str
    time: float  # when git last had it
    size: int  # of what is ours alone
    is_batch: bool = False


class GitMirrors:
    def __init__(self, store: Path) -> None:
        self.folder = store / "repositories"
        self.added_bytes = 0  # since pruning last asked

    def files(self, id: str) -> Path:
        return self.folder / id / "files"

    def objects(self, id: str) -> Path:
        return self.folder / id / "linked"

    def has(self, id: str) -> bool:
        return self.files(id).exists()

    def is_complete(self, id: str) -> bool:
        return self.has(id) and not (self.folder / id / _INCOMPLETE).exists()

    def dropped(self, id: str = "*") -> list[Path]:
        """List the folders of objects that git has dropped, which it can read as alternates."""
        return sorted(self.folder.glob(f"{id}/dropped/*/linked"))

    def is_partly_removed(self, id: str, source: Path) -> bool:
        """Whether the git folder has lost something that git itself never removes."""
        files = self.files(id)
        return any(not os.path.lexists(source / n) and (files / n).exists() for n in _NEVER_REMOVED_BY_GIT)

    def update(self, id: str, source: Path, room: float, *, objects_only: bool = False) -> None:
        """Bring a mirror up to date. Where files cannot be linked, their copies get `room`."""
        home = make_private(self.folder / id)
        os.utime(home)
        if source.is_file():
            if not self.has(id):
                large_files.copy_file(source, home / _DRAFT)
                (home / _DRAFT).replace(self.files(id))
            return
        update = _MirrorUpdate(self, home, room)
        for theirs, ours, depth in _OBJECT_FOLDERS:
            update.objects(f"{source}/{theirs}", ours, depth)
        update.alternates(source)
        update.finish_objects()
        if not objects_only:
            update.small_files(source, "")
        if update.is_incomplete:
            (home / _INCOMPLETE).touch()
        elif not objects_only:
            (home / _INCOMPLETE).unlink(missing_ok=True)

    def write_out(self, id: str, target: Path, since: float) -> None:
        """Make a git folder from a mirror, with the objects that were dropped after the time `since`."""
        home = self.folder / id
        if self.files(id).is_file():
            large_files.copy_file(self.files(id), target)
            return
        shutil.copytree(self.files(id), target, symlinks=True, copy_function=_copy)
        link_objects([home, *self.dropped_since(id, since)], target)

    def dropped_since(self, id: str, since: float) -> list[Path]:
        """List the batches of objects that git has dropped after a time."""
        return [each for each in self.folder.glob(f"{id}/dropped/*") if int(each.name) >= since * _SECOND > 0]

    def listed(self) -> Iterator[KeptHistory]:
        """List each mirror, and each batch of dropped objects."""
        for home in self.folder.glob("*"):
            with suppress(FileNotFoundError):
                parts = (status for name in ("files", "linked", "lfs") for status in _statuses(home / name))
                size = sum(status.st_size for status in parts if status.st_nlink == 1)
                yield KeptHistory(home, home.name, home.stat().st_mtime, size)
                for batch in home.glob("dropped/*"):
                    size = sum(status.st_size for status in _statuses(batch))
                    yield KeptHistory(batch, home.name, int(batch.name) / _SECOND, size, is_batch=True)

    def remove(self, kept: KeptHistory) -> None:
        if not kept.is_batch:
            (kept.folder / _INCOMPLETE).touch()  # in case this is cut off
            remove_tree(kept.folder / "files")
        remove_tree(kept.folder)


class _MirrorUpdate:
    """One pass over a git folder. Paths are strings, since a scan has no time for a `Path` each."""

    def __init__(self, mirrors: GitMirrors, home: Path, room: float) -> None:
        self._mirrors, self._home, self._allowed = mirrors, home, room
        self._began = time.time_ns()
        self._unlinked: list[tuple[int, str, str]] = []  # objects to be copied, each with its size first
        self._finished: dict[str, os.stat_result] = {}  # folders of objects, with those that they follow
        self._changed: set[str] = set()
        self.is_incomplete = False

    def objects(self, source: str, name: str, depth: int) -> None:
        ours = f"{self._home}/{name}"
        try:
            status = os.stat(source)  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            if os.path.isdir(ours):  # noqa: PTH112
                self._drop(name)
            return
        if not depth and _follows(ours, status):
            return
        os.makedirs(ours, exist_ok=True)  # noqa: PTH103
        theirs, have = (
            {each for each in _names(folder) if not each.startswith(_NOT_OBJECTS)}
            for folder in (source, ours)
        )
        if depth:
            for child in theirs | have:
                self.objects(f"{source}/{child}", f"{name}/{child}", depth - 1)
            return
        for child in have - theirs:
            self._drop(f"{name}/{child}")
        for child in (
            each for each in have & theirs if _is_overwritten(f"{source}/{each}", f"{ours}/{each}")
        ):
            # Ours stays, and is also noted as dropped, so that it can be put back.
            _link(str(self._drop(f"{name}/{child}")), f"{ours}/{child}")
        for child in theirs - have:
            self._take_object(f"{source}/{child}", f"{ours}/{child}")
        self._finished[ours] = status

    def alternates(self, source: Path) -> None:
        """Keep the list of other repositories whose objects this one borrows."""
        theirs, ours = source / "objects/info/alternates", self._home / "linked/info/alternates"
        if theirs.is_file():
            ours.parent.mkdir(exist_ok=True)
            self._take_file(str(theirs), str(ours))
        else:
            ours.unlink(missing_ok=True)

    def finish_objects(self) -> None:
        """Copy what could not be linked, small files first, since the newest commits are in those."""
        for size, source, ours in sorted(self._unlinked):
            if not self._copy_in(source, ours, size):
                self._finished.pop(ours.rpartition("/")[0], None)
        for ours, status in self._finished.items():
            self._mark(ours, status)

    def small_files(self, top: Path, name: str) -> None:
        source, ours = f"{top}/{name}", f"{self._home}/files/{name}"
        try:
            status, children = os.stat(source), list(os.scandir(source))  # noqa: PTH116
        except (FileNotFoundError, PermissionError):
            return
        prefix = f"{name}/" if name else ""
        wanted = {
            child.name: child.is_dir(follow_symlinks=False)
            for child in children
            if prefix + child.name not in _KEPT_ELSEWHERE and not child.name.endswith((".lock", _DRAFT))
        }
        # A reflog grows in place, but only when its ref is replaced.
        is_edited = name in ("", "logs") or name.partition("/")[0] in _EDITED_IN_PLACE
        has_changed = is_edited or name.removeprefix("logs/") in self._changed or not _follows(ours, status)
        if has_changed:
            self._changed.add(name)
            os.makedirs(ours, exist_ok=True)  # noqa: PTH103
            for child in list(os.scandir(ours)):
                if wanted.get(child.name) != child.is_dir(follow_symlinks=False):
                    remove_tree(Path(child))
            for file in (each for each, is_folder in wanted.items() if not is_folder):
                self._take_file(f"{source}/{file}", f"{ours}/{file}")
        for folder in sorted((each for each, is_folder in wanted.items() if is_folder), reverse=True):
            self.small_files(top, prefix + folder)  # `refs` comes before `logs`
        if has_changed and not self.is_incomplete:
            self._mark(ours, status)

    def _take_object(self, source: str, ours: str) -> None:
        try:
            os.link(source, ours)
        except OSError:  # another file system, one with no links, or another user's file
            with suppress(FileNotFoundError):
                if stat.S_ISREG((status := os.stat(source)).st_mode):  # noqa: PTH116
                    self._unlinked.append((status.st_size, source, ours))

    def _take_file(self, source: str, ours: str) -> None:
        with suppress(FileNotFoundError):
            status = os.lstat(source)
            if _is_copy(ours, status):
                return
            draft = self._home / _DRAFT
            draft.unlink(missing_ok=True)
            if stat.S_ISLNK(status.st_mode):
                shutil.copy2(source, draft, follow_symlinks=False)
                draft.replace(ours)
            elif stat.S_ISREG(status.st_mode):
                if source.rpartition("/")[2].startswith(_REPLACED_WHOLE):
                    with suppress(OSError):
                        os.link(source, draft)
                        draft.replace(ours)
                        return
                self._copy_in(source, ours, status.st_size)

    def _copy_in(self, source: str, ours: str, size: int) -> bool:
        is_small = size < 2**16 and "/files/" in ours  # git cannot do without these, so they always get room
        if not is_small and size > self._room:
            self.is_incomplete = True
            return False
        try:
            large_files.copy_file(Path(source), self._home / _DRAFT)
        except (FileNotFoundError, PermissionError) as error:
            self.is_incomplete |= isinstance(error, PermissionError)
            return False
        (self._home / _DRAFT).replace(ours)
        if not is_small:
            self._room -= size
            self._mirrors.added_bytes += size
        return True

    @cached_property
    def _room(self) -> float:
        """Count the copies that the mirror has, which is needed only when it takes another."""
        statuses = (status for name in ("files", "linked", "lfs") for status in _statuses(self._home / name))
        free = shutil.disk_usage(self._home).free / 2
        return min(free, self._allowed - sum(each.st_size for each in statuses if each.st_nlink == 1))

    def _drop(self, name: str) -> Path:
        """Set aside a file or folder of objects that git no longer has, and return its new place."""
        target = self._home / f"dropped/{self._began}/{name}"
        target.parent.mkdir(parents=True, exist_ok=True)
        (self._home / name).rename(target)
        self._mirrors.added_bytes += sum(status.st_size for status in _statuses(target))
        return target

    def _mark(self, ours: str, status: os.stat_result) -> None:
        settled = status.st_mtime_ns if _was_settled(status, self._began) else 0
        os.utime(ours, ns=(self._began, settled))


def link_objects(sources: Iterable[Path], git_folder: Path) -> None:
    """Give a git folder the objects of mirrors, or of their batches of dropped objects."""
    for folder in sources:
        for theirs, ours, _ in (each for each in _OBJECT_FOLDERS if (folder / each[1]).is_dir()):
            shutil.copytree(folder / ours, git_folder / theirs, copy_function=_link, dirs_exist_ok=True)


def replace_overwritten(sources: Iterable[Path], git_folder: Path) -> bool:
    """Give a git folder our version of each object that it has with other bytes. Says whether it had any."""
    has_replaced = False
    for folder, (theirs, ours, _) in product(sources, _OBJECT_FOLDERS):
        for kept in (folder / ours).rglob("*"):
            file = git_folder / theirs / kept.relative_to(folder / ours)
            if _is_overwritten(str(file), str(kept)):
                file.unlink()
                _link(str(kept), str(file))
                has_replaced = True
    return has_replaced


def _is_overwritten(theirs: str, ours: str) -> bool:
    """Whether a file that git names after its content has other bytes than ours, as after `sed -i`."""
    with suppress(OSError):
        is_ours = os.path.samefile(theirs, ours) or not os.path.isfile(ours)  # noqa: PTH113, PTH121
        return not is_ours and bool(_NAMED_BY_CONTENT.search(ours)) and not filecmp.cmp(theirs, ours)
    return False


def remove_tree(path: Path) -> None:
    """Remove a file, or a folder with all that it holds."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _was_settled(status: os.stat_result, moment: int) -> bool:
    """Whether a change after `moment` would have shown in the times. Some disks count in whole seconds."""
    step = _CLOCK_STEP if status.st_mtime_ns % _SECOND else 2
    return abs(moment - status.st_mtime_ns) > step * _SECOND


def _follows(ours: str, status: os.stat_result) -> bool:
    try:
        return os.stat(ours).st_mtime_ns == status.st_mtime_ns != 0  # noqa: PTH116
    except OSError:
        return False


def _is_copy(ours: str, status: os.stat_result) -> bool:
    try:
        copy = os.lstat(ours)
    except OSError:
        return False
    is_alike = (copy.st_mode, copy.st_size, copy.st_mtime_ns) == (
        status.st_mode,
        status.st_size,
        status.st_mtime_ns,
    )
    return os.path.samestat(copy, status) or (is_alike and _was_settled(status, copy.st_ctime_ns))


def _names(folder: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _statuses(path: Path) -> Iterator[os.stat_result]:
    """Yield the status of a file, or of each file under a folder."""
    files = (f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names)
    for file in [str(path)] if path.is_file() else files:
        with suppress(FileNotFoundError):
            yield os.lstat(file)


def _copy(source: str, target: str) -> None:
    large_files.copy_file(Path(source), Path(target))


def _link(source: str, target: str) -> None:
    try:
        # The list of alternates is the one file here that git writes into.
        (_copy if source.endswith("/alternates") else os.link)(source, target)
    except FileExistsError:
        pass
    except OSError:
        _copy(source, target)
