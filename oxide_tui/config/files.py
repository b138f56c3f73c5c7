"""Reading and writing one settings file."""

import tomllib
from pathlib import Path
from typing import Any

from oxide_tui.config import values
from oxide_tui.config.folders import config_folder, folder_for, write_private
from oxide_tui.config.table import SETTINGS
from oxide_tui.errors import OxideError, Refused

FORMAT_VERSION = 1
PROJECT_FILE = ".oxide.toml"
_LARGEST_FILE = 1_000_000
_BYTE_ORDER_MARK = "\ufeff"


def files_of(root: Path, repository: Path) -> tuple[Path, Path, Path]:
    """Return the paths of the user's settings, the repository's own, and the switches stored for it."""
    switches = folder_for("repositories", repository) / "switches.toml"
    return config_folder() / "config.toml", root / PROJECT_FILE, switches


def read_settings(file: Path) -> list[tuple[str, Any]]:
    """Read a settings file's keys and values, without checking them."""
    try:
        table = tomllib.loads(text_of(file).removeprefix(_BYTE_ORDER_MARK))
        version = table.pop("version", FORMAT_VERSION)
        found = list(values.flatten(table))
    except (ValueError, RecursionError) as error:
        raise OxideError(f"{file} is not valid TOML: {error}. Fix or remove it.") from error
    if version != FORMAT_VERSION:
        raise OxideError(f"{file} has a `version` other than {FORMAT_VERSION}. Upgrade oxide to read it.")
    return found


def write_setting(file: Path, key: str, value: Any) -> bool:
    """Set `key`, or remove it when `value` is None. Comments, line ends and a byte order mark stay.

    Returns False when there was nothing to remove. A wrong key can be removed too.
    """
    import tomlkit

    is_project = file.name == PROJECT_FILE
    if is_project and file.is_symlink():
        raise Refused(f"{file} is a symlink, which could lead anywhere. Edit its target by hand.")
    stored = dict(read_settings(file))
    section, _, name = key.partition(".")
    if value is not None:
        values.refuse_key_as_name(key, value)
        values.check(key, value, str(file))
    elif key not in stored and not (name and section in SETTINGS and section in stored):
        return False
    text = text_of(file) or f"version = {FORMAT_VERSION}\n"
    document = tomlkit.parse(text.removeprefix(_BYTE_ORDER_MARK).replace("\r\n", "\n").rstrip("\n") + "\n")
    table = document.setdefault(section, tomlkit.table()) if name else document
    if not isinstance(table, dict):
        raise OxideError(f"{file}: `{section}` must be a table. Fix or remove that line.")
    if value is not None:
        table[name or key] = list(value) if isinstance(value, tuple) else value
    elif table.pop(name or key, None) is None:
        return False
    mark = _BYTE_ORDER_MARK if text.startswith(_BYTE_ORDER_MARK) else ""
    changed = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
    write_private(file, mark + changed, 0o666 if is_project else 0o600)
    return True


def text_of(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > _LARGEST_FILE:
            raise OxideError(f"{file} is over 1 MB, too large for a settings file. Fix or remove it.")
        return file.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise OxideError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise OxideError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from error
