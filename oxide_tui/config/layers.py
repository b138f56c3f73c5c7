"""The settings in force: each source laid over the one before, and read again when a file changes."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oxide_tui.config import values
from oxide_tui.config.folders import config_folder, folder_for, stamp, write_private
from oxide_tui.config.table import SETTINGS, Settings, build
from oxide_tui.errors import OxideError, UsageError

FORMAT_VERSION = 1
DEFAULT = "default"
_LARGEST_FILE = 1_000_000


@dataclass(frozen=True)
class _Resolved:
    settings: Settings
    values: dict[str, Any]
    sources: dict[str, str]
    warnings: tuple[str, ...]


class Config:
    """Later wins: defaults, config.toml, .oxide.toml, stored switches, variables, flags, this session.

    `root` is the worktree. `repository` is what its linked worktrees share, and owns the switches.
    `batch` is true where there is no screen, and auto-commit is off unless asked for.
    """

    def __init__(
        self, root: Path, repository: Path, flags: Mapping[str, Any] | None = None, *, batch: bool = False
    ) -> None:
        self.user_file, self.project_file, self.switches_file = files_of(root, repository)
        self._batch = batch
        self._flags = dict(flags or {})
        self._session: dict[str, Any] = {}
        # Keys stored from this process: the stored value beats the flag that it started with.
        self._restated: set[str] = set()
        self._stamps = self._stamp_files()
        self._resolved = self._resolve()
        self._damage: tuple[str, ...] = ()

    @property
    def settings(self) -> Settings:
        return self._resolved.settings

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._resolved.warnings + self._damage

    def value(self, key: str) -> Any:
        setting, name = values.lookup(key, "oxide config")
        value = self._resolved.values[setting.key]
        return value.get(name, "") if name else value

    def source(self, key: str) -> str:
        return self._resolved.sources[key]

    def is_set(self, key: str) -> bool:
        return self.source(key) != DEFAULT

    def refresh(self) -> bool:
        """Take in files that changed, and say whether any did. A damaged one leaves the last good values."""
        stamps = self._stamp_files()
        if stamps == self._stamps:
            return False
        self._stamps = stamps
        try:
            self._resolved, self._damage = self._resolve(), ()
        except OxideError as error:
            self._damage = (f"{error} The earlier settings stay in force.",)
        return True

    def set_for_session(self, key: str, value: Any) -> None:
        values.check(key, value, "this session")
        self._session[key] = value
        self._resolved = self._resolve()

    def set_for_repository(self, key: str, value: Any) -> None:
        self._store(self.switches_file, key, value)

    def set_for_user(self, key: str, value: Any) -> None:
        """Write the user's config.toml, keeping its comments. `None` removes the key."""
        self._store(self.user_file, key, value)

    def stored_for_user(self, key: str) -> Any:
        """The value in config.toml, whatever overrides it."""
        return dict(_read(self.user_file)).get(key, SETTINGS[key].default)

    def _store(self, file: Path, key: str, value: Any) -> None:
        write_setting(file, key, value)
        self._session.pop(key, None)
        self._restated.add(key)
        self._stamps = self._stamp_files()
        self._resolved = self._resolve()

    def _stamp_files(self) -> list[object]:
        return [stamp(file) for file in (self.user_file, self.project_file, self.switches_file)]

    def _resolve(self) -> _Resolved:
        found = {key: setting.default for key, setting in SETTINGS.items()}
        found["commit.auto"] = not self._batch
        sources = dict.fromkeys(SETTINGS, DEFAULT)
        warnings = []

        def lay(key: str, value: Any, source: str) -> None:
            key, value = values.check(key, value, source)
            found[key] = {**found[key], **value} if isinstance(value, dict) else value
            sources[key] = source

        for key, value in _read(self.user_file):
            lay(key, value, str(self.user_file))
        for key, value in _read(self.project_file):
            if values.lookup(key, str(self.project_file))[0].project:
                lay(key, value, str(self.project_file))
            else:
                warnings.append(
                    f"Ignored `{key}` in .oxide.toml: a repository may set only the style of commits. "
                    "If you want it, put it in your own config.toml."
                )
        for key, value in _read(self.switches_file):
            lay(key, value, "this repository's switch")
        for key, setting in SETTINGS.items():
            # The allow-list's variable is an override that `add` and `remove` must not lift.
            if (text := os.environ.get(setting.variable)) and key not in self._restated - {"commit.roots"}:
                lay(key, values.from_text(key, text, setting.variable), setting.variable)
        for key, value in self._flags.items():
            if key not in self._restated:
                lay(key, value, "the command line")
        for key, value in self._session.items():
            lay(key, value, "this session")
        return _Resolved(build(found), found, sources, tuple(warnings))


def files_of(root: Path, repository: Path) -> tuple[Path, Path, Path]:
    """The user's settings, the repository's own, and the switches that are stored for it."""
    switches = folder_for("repositories", repository) / "switches.toml"
    return config_folder() / "config.toml", root / ".oxide.toml", switches


def _text_of(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        if file.stat().st_size > _LARGEST_FILE:
            raise OxideError(f"{file} is over 1 MB, too large for a settings file. Fix or remove it.")
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise OxideError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise OxideError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from error


def _read(file: Path) -> list[tuple[str, Any]]:
    try:
        table = tomllib.loads(_text_of(file))
    except tomllib.TOMLDecodeError as error:
        raise OxideError(f"{file} is not valid TOML: {error}. Fix or remove it.") from error
    if table.pop("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise OxideError(f"{file} has a `version` other than {FORMAT_VERSION}. Upgrade oxide to read it.")
    return list(values.flatten(table))


def write_setting(file: Path, key: str, value: Any) -> bool:
    """Set `key` in a TOML file, or remove it when `value` is None, keeping the file's comments.

    Returns False when there was nothing to remove.
    """
    import tomlkit

    if value is not None:
        values.check(key, value, str(file))
    _read(file)
    document = tomlkit.parse(_text_of(file) or f"version = {FORMAT_VERSION}\n")
    section, _, name = key.partition(".")
    table = document.setdefault(section, tomlkit.table()) if name else document
    if not isinstance(table, dict):
        raise UsageError(f"{file}: `{section}` must be a table. Fix or remove that line.")
    if value is not None:
        table[name or key] = list(value) if isinstance(value, tuple) else value
    elif table.pop(name or key, None) is None:
        return False
    write_private(file, tomlkit.dumps(document))
    return True
