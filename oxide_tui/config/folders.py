"""Where our files live. Every folder is readable by its owner alone."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path, user_config_path, user_data_path

from oxide_tui.base import places
from oxide_tui.errors import OxideError


def _home() -> Path | None:
    home = places.oxide_home()
    return Path(home) if home else None


def config_folder() -> Path:
    return _home() or user_config_path("oxide")


def state_folder() -> Path:
    return Path(places.state_folder())


def cache_folder() -> Path:
    home = _home()
    return home / "cache" if home else user_cache_path("oxide")


def tasks_folder() -> Path:
    return Path(os.path.realpath((_home() or user_data_path("oxide")) / "tasks"))


def folder_for(kind: str, path: Path) -> Path:
    """The state folder of the `kind` ("worktrees", "repositories") that belongs to `path`."""
    return state_folder() / kind / hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def typed_path(name: str, start: Path) -> Path:
    """Resolve a path that the user typed. `Path` would raise on an unknown `~user` or a symlink loop."""
    return Path(os.path.realpath(start / os.path.expanduser(name)))  # noqa: PTH111


def make_private(folder: Path) -> Path:
    """Create `folder` and its missing parents for the owner alone."""
    try:
        for missing in reversed([each for each in (folder, *folder.parents) if not each.is_dir()]):
            missing.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise OxideError(
            f"Cannot create {folder}: {error.strerror}. Fix that, or set OXIDE_HOME to a writable folder."
        ) from error
    return folder


def open_private(path: str, flags: int) -> int:
    """Open a file that only its owner can read if it is new. For use as the `opener` of `open`."""
    return os.open(path, flags, 0o600)


def write_private(file: Path, text: str | bytes, mode: int = 0o600) -> None:
    """Replace `file` in one step; `mode` is for a new one. A dotfile manager's symlink stays a symlink."""
    file = Path(os.path.realpath(file))
    draft = make_private(file.parent) / f".{file.name}.{os.urandom(4).hex()}"
    try:
        draft.touch(mode=mode)
        if file.exists():
            draft.chmod(stat.S_IMODE(file.stat().st_mode))
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        draft.replace(file)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise OxideError(f"Cannot write {file}: {error.strerror}. Check the disk and permissions.") from error


def stamp(path: str | Path) -> tuple[int, int, int] | None:
    """A value that changes whenever the file or folder does."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a `Path` for each would cost more than the call)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
