"""Where a hook leaves what it saw, with no lock. The next process that holds the lock journals it.

An entry is a line of JSON, and then the bytes of each file that it lists.
"""

import json
import os
import stat
import time

from oxide_tui.calls.requests import digest
from oxide_tui.places import state_folder, touch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGEST_FILE = 200 * 2**20
_MISSED = "missed."
_MISSED_SECONDS = 7 * 86400


def folder(root: str) -> str:
    return f"{state_folder()}/worktrees/{digest(root)[:20]}/attached"


def admission(root: str, agent: str, session: str) -> str:
    """The file that exists once the settings have let this session's prompt be recorded in `root`."""
    return f"{folder(root)}/{agent}-{digest(session)}"


def put(root: str, record: "dict[str, Any]", paths: "list[str] | tuple[()]" = ()) -> None:
    """With `paths`, which are from the root, as they are now."""
    files, contents = {}, []
    for path in paths:
        mode, content = _read(f"{root}/{path}")
        files[path] = mode, len(content)
        contents.append(content)
    now = time.time()
    name = f"{folder(root)}/{now:017.6f}.{os.getpid()}"
    try:
        with open(name, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as entry:
            entry.writelines((json.dumps({**record, "time": now, "files": files}).encode(), b"\n", *contents))
            entry.flush()
            os.fsync(entry.fileno())
        os.rename(name, f"{name}.entry")
    except OSError:
        if os.path.exists(name):
            os.unlink(name)
        raise


def waiting(root: str) -> list[str]:
    """Oldest first."""
    return [f"{folder(root)}/{name}" for name in _names(root) if name.endswith(".entry")]


def read(file: str) -> "tuple[dict[str, Any], dict[str, tuple[int, bytes]]]":
    """The record, and each file's mode and bytes. The mode is 0 where there was none."""
    with open(file, "rb") as entry:
        record = json.loads(entry.readline())
        return record, {path: (mode, entry.read(size)) for path, (mode, size) in record.pop("files").items()}


def miss(root: str, agent: str, reason: str) -> None:
    """The word is in the name of an empty file, which even a full disk usually takes."""
    shown = reason.encode("ascii", "replace").decode().replace("/", "\\").replace("\0", "")[:200]
    touch(f"{folder(root)}/{_MISSED}{agent}.{shown}")


def missed(root: str, *, forget: bool = False) -> list[str]:
    """A warning for each way in which a hook has failed here in the last week."""
    warnings = []
    for name in (name for name in _names(root) if name.startswith(_MISSED)):
        when, (_, agent, reason) = os.stat(f"{folder(root)}/{name}").st_mtime, name.split(".", 2)
        if forget or time.time() - when > _MISSED_SECONDS:
            os.unlink(f"{folder(root)}/{name}")
            continue
        moment = time.strftime("%d %b, %H:%M", time.localtime(when))
        reason = reason.replace("\\", "/").rstrip(".")
        warnings.append(
            f"Some of {agent}'s work was not recorded ({moment}), so undo may leave it: {reason}."
        )
    return warnings


def _names(root: str) -> list[str]:
    try:
        return sorted(os.listdir(folder(root)))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(file: str) -> tuple[int, bytes]:
    try:
        status = os.lstat(file)
        if not stat.S_ISREG(status.st_mode):
            return status.st_mode if stat.S_ISDIR(status.st_mode) else 0, b""
        if status.st_size > LARGEST_FILE:
            raise ValueError(f"{file} is over {LARGEST_FILE >> 20} MB")
        with open(file, "rb") as opened:
            return status.st_mode, opened.read()
    except (FileNotFoundError, NotADirectoryError):
        return 0, b""
