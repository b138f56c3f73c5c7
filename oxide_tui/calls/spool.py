"""Where a hook leaves what it saw, with no lock. The next process that holds the lock journals it.

An entry is a line of JSON, and then the bytes of each file that it lists.
"""

import json
import os
import stat
import time

from oxide_tui.base.flushing import flush_to_drive
from oxide_tui.base.places import state_folder, touch
from oxide_tui.calls.requests import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOOK_PATIENCE = 60.0  # seconds for which a hook waits until its event is in the record
LARGEST_FILE = 200 * 2**20
_MISSED = "missed."
_MISSED_SECONDS = 7 * 86400


class NotKept(Exception):
    """A command is about to run, and what it could destroy has not been kept. The message says why."""


class NoCopy(NotKept):
    """The command is being recorded, but something that it plainly destroys could not be copied."""


def folder(root: str) -> str:
    return f"{state_folder()}/worktrees/{digest(root)[:20]}/attached"


def admission(root: str, agent: str, session: str) -> str:
    """The file that exists once the settings have let this session's prompt be recorded in `root`."""
    return f"{folder(root)}/{agent}-{digest(session)}"


def put(root: str, record: "dict[str, Any]", paths: "list[str] | tuple[()]" = ()) -> None:
    """Leave an event, with `paths` as they are now. They are from the root, or absolute if outside it."""
    files, times, contents = {}, {}, []
    for path in paths:
        mode, content, times[path] = _read(os.path.join(root, path))
        files[path] = mode, len(content)
        contents.append(content)
    record = {"time": time.time(), "tick": time.monotonic(), **record, "changed_at": times, "files": files}
    # The names give the order, even if the clock has gone back.
    newest = max((float(os.path.basename(file)[:17]) for file in waiting(root)), default=0)
    name = f"{folder(root)}/{max(time.time(), newest + 1e-5):017.6f}.{os.getpid()}"
    try:
        with open(name, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)) as entry:
            entry.writelines((json.dumps(record).encode(), b"\n", *contents))
            if any(contents):
                entry.flush()
                flush_to_drive(entry.fileno())
        os.rename(name, f"{name}.entry")
    except OSError:
        if os.path.exists(name):
            os.unlink(name)
        raise


def waiting(root: str) -> list[str]:
    """Oldest first."""
    return [f"{folder(root)}/{name}" for name in _names(root) if name.endswith(".entry")]


def waiting_paths(root: str) -> set[str]:
    """List the files that waiting entries hold copies of."""
    paths = set()
    for file in waiting(root):
        try:
            with open(file, "rb") as entry:
                paths.update(json.loads(entry.readline())["files"])
        except (OSError, ValueError, LookupError, TypeError):
            pass  # it is reported when its turn comes
    return paths


def read(file: str) -> "tuple[dict[str, Any], dict[str, tuple[int, bytes]]]":
    """The record, and each file's mode and bytes. The mode is 0 where there was none."""
    with open(file, "rb") as entry:
        record = json.loads(entry.readline())
        return record, {path: (mode, entry.read(size)) for path, (mode, size) in record.pop("files").items()}


def miss(root: str, agent: str, reason: str) -> None:
    """The word is in the name of an empty file, which even a full disk usually takes."""
    shown = reason.encode("ascii", "replace").decode().replace("/", "\\").replace("\0", "")[:200]
    touch(f"{folder(root)}/{_MISSED}{agent}.{shown}")


def missed_since(root: str, moment: float) -> str:
    """Return why an event could not be recorded, if one has failed since then."""
    words = (name for name in _names(root) if name.startswith(_MISSED))
    recent = (
        name for name in words if 0 <= os.stat(f"{folder(root)}/{name}").st_mtime + 0.02 - moment < 1000
    )
    return next((name.split(".", 2)[2].replace("\\", "/") for name in recent), "")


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


def warn(root: str, session: str, warnings: list[str]) -> None:
    """Leave warnings for a session's next hook to show in the agent's app."""
    add_lines(f"{folder(root)}/warnings-{digest(session)}", warnings)


def take_warnings(root: str, session: str) -> list[str]:
    return take_lines(f"{folder(root)}/warnings-{digest(session)}")


def add_lines(file: str, texts: list[str]) -> None:
    touch(file)
    with open(file, "a", encoding="ascii") as lines:
        lines.writelines(f"{json.dumps(text)}\n" for text in texts)


def take_lines(file: str) -> list[str]:
    """Read and remove what `add_lines` has left."""
    try:
        with open(file, "rb") as lines:
            os.unlink(file)
            return [json.loads(line) for line in lines]
    except (OSError, ValueError):
        return []


def _names(root: str) -> list[str]:
    try:
        return sorted(os.listdir(folder(root)))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(file: str) -> tuple[int, bytes, float]:
    """Return a file's mode, its bytes, and when it last changed."""
    try:
        status = os.lstat(file)
        if not stat.S_ISREG(status.st_mode):
            return status.st_mode if stat.S_ISDIR(status.st_mode) else 0, b"", status.st_ctime
        if status.st_size > LARGEST_FILE:
            raise ValueError(f"{file} is over {LARGEST_FILE >> 20} MB")
        with open(file, "rb") as opened:
            return status.st_mode, opened.read(), status.st_ctime
    except (FileNotFoundError, NotADirectoryError):
        return 0, b"", time.time()
