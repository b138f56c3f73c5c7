"""The settings in force: each source laid over the one before, and read again when a file changes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from oxide_tui.base.listeners import ListenerList
from oxide_tui.config import rules, values
from oxide_tui.config.agreements import AgreementStore
from oxide_tui.config.files import PROJECT_FILE, files_of, read_settings, write_setting
from oxide_tui.config.folders import stamp
from oxide_tui.config.table import SETTINGS, Settings, build
from oxide_tui.errors import OxideError, UsageError

DEFAULT, SWITCH, SESSION = "default", "this repository's switch", "this session"
_MOST_WARNINGS = 10


class _ResolvedSettings(Struct, frozen=True):
    settings: Settings
    values: dict[str, Any]
    sources: dict[str, str]
    warnings: tuple[str, ...]
    proposed: dict[str, str]


class LayeredConfig:
    """The settings in force, merged from all their sources.

    Later wins: defaults, config.toml, .oxide.toml, stored switches, variables, flags, this session. Lists of
    rules add up instead, so that no layer lifts another's.

    `root` is the worktree. `repository` is what its linked worktrees share, and owns the switches. `batch` is
    true where there is no screen, and auto-commit is off unless asked for.
    """

    def __init__(
        self, root: Path, repository: Path, flags: Mapping[str, Any] | None = None, *, batch: bool = False
    ) -> None:
        self.user_file, self.project_file, self.switches_file = files_of(root, repository)
        self.agreements = AgreementStore(repository)
        self.changes: ListenerList[[]] = ListenerList()
        self._batch = batch
        self.flags = dict(flags or {})
        self._session: dict[str, Any] = {}
        # Keys stored from this process: the stored value beats the flag that it started with.
        self._stored_since_start: set[str] = set()
        self._stamps = self._stamp_files()
        self._resolved = self._resolve()
        self._reload_warnings: tuple[str, ...] = ()

    @property
    def settings(self) -> Settings:
        return self._resolved.settings

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._resolved.warnings + self._reload_warnings

    @property
    def proposed(self) -> Mapping[str, str]:
        """The commands in .oxide.toml that would be in force if the user agreed to them."""
        return self._resolved.proposed

    def agree(self, name: str, text: str) -> None:
        self.agreements.add(name, text)
        self._take_effect()

    def allow_here(self, allowed: Iterable[str]) -> None:
        """Add rules to those that are stored for the repository."""
        stored = dict(_checked(self.switches_file)).get("permissions.allow", ())
        self.set_for_repository("permissions.allow", tuple(dict.fromkeys((*stored, *allowed))))

    def value(self, key: str) -> Any:
        setting, name = values.lookup(key, "oxide config")
        value = self._resolved.values[setting.key]
        return value.get(name, "") if name else value

    def source(self, key: str) -> str:
        return self._resolved.sources[key]

    def is_set(self, key: str) -> bool:
        return self.source(key) != DEFAULT

    def refresh(self) -> bool:
        """Reload the files that changed, and say whether any did.

        A damaged one leaves the last good values.
        """
        stamps = self._stamp_files()
        if stamps == self._stamps:
            return False
        self._stamps = stamps
        try:
            self._resolved, self._reload_warnings = self._resolve(), ()
        except OxideError as error:
            self._reload_warnings = (f"{error} The earlier settings stay in force.",)
        self.changes.tell()
        return True

    def set_for_session(self, key: str, value: Any) -> None:
        values.refuse_key_as_name(key, value)
        values.check(key, value, SESSION)
        self._session[key] = value
        self._take_effect()

    def set_for_repository(self, key: str, value: Any) -> None:
        self._store(self.switches_file, key, value)

    def set_for_user(self, key: str, value: Any) -> None:
        """Write the user's config.toml, keeping its comments. `None` removes the key."""
        self._store(self.user_file, key, value)

    def stored_for_user(self, key: str) -> Any:
        """Return the value in config.toml, even if another source overrides it."""
        return dict(_checked(self.user_file)).get(key, SETTINGS[key].default)

    def _store(self, file: Path, key: str, value: Any) -> None:
        write_setting(file, key, value)
        if key not in rules.LISTS:
            self._session.pop(key, None)
            self._stored_since_start.add(key)
        self._stamps = self._stamp_files()
        self._take_effect()

    def _take_effect(self) -> None:
        self._resolved = self._resolve()
        self.changes.tell()

    def _stamp_files(self) -> list[object]:
        files = self.user_file, self.project_file, self.switches_file, self.agreements.folder
        return [stamp(file) for file in files]

    def _resolve(self) -> _ResolvedSettings:
        found = {key: setting.default for key, setting in SETTINGS.items()}
        found["commit.auto"] = not self._batch
        sources = dict.fromkeys(SETTINGS, DEFAULT)
        from_project, warnings = _project_settings(self.project_file)
        proposed: dict[str, str] = {}

        def lay(key: str, value: Any, source: str) -> None:
            key, value = values.check(key, value, source)
            if key in rules.LISTS:
                value = tuple(dict.fromkeys((*found[key], *value)))
            proposed.pop(key, None)
            found[key] = {**found[key], **value} if isinstance(value, dict) else value
            sources[key] = source

        for key, value in _checked(self.user_file):
            lay(key, value, str(self.user_file))
        for key, value in from_project:
            if not SETTINGS[key].proposed or self.agreements.has(key, value):
                lay(key, value, str(self.project_file))
            elif value.strip() and value != found[key]:
                proposed[key] = value
            if key in rules.LISTS and value:  # or the model could edit the rules away
                lay("permissions.deny", [f"write(./{PROJECT_FILE})"], str(self.project_file))
        for key, value in _checked(self.switches_file):
            lay(key, value, SWITCH)
        for key, setting in SETTINGS.items():
            # The allow-list's variable is an override that `add` and `remove` must not lift.
            if (text := os.environ.get(setting.variable)) and key not in self._stored_since_start - {
                "commit.roots"
            }:
                lay(key, values.from_text(key, text, setting.variable), setting.variable)
        for key, value in self.flags.items():
            if key not in self._stored_since_start:
                lay(key, value, "the command line")
        for key, value in self._session.items():
            lay(key, value, SESSION)
        return _ResolvedSettings(build(found), found, sources, tuple(warnings[:_MOST_WARNINGS]), proposed)


def override_note(key: str) -> str:
    """Return a sentence saying that an environment variable overrides `key`. Empty if none does."""
    variable = values.lookup(key, "oxide config")[0].variable
    return f" {variable} overrides that while it is set." if os.environ.get(variable) else ""


def _checked(file: Path) -> Iterator[tuple[str, Any]]:
    for key, value in read_settings(file):
        try:
            yield values.check(key, value, str(file))
        except UsageError as error:
            raise OxideError(str(error)) from error  # the command was used rightly; the file is wrong


def _project_settings(file: Path) -> tuple[list[tuple[str, Any]], list[str]]:
    """Read the settings that a repository's file is allowed to set, and warnings about the rest.

    Anyone may write that file, so a mistake in it must not block an undo.
    """
    try:
        found = read_settings(file)
    except OxideError as error:
        return [], [f"{error} It is ignored until then."]
    taken, warnings = [], []
    for key, value in found[: len(SETTINGS) * 2]:
        try:
            setting = values.lookup(key, str(file))[0]
            if setting.project or setting.proposed:
                taken.append(values.check(key, value, str(file)))
            else:
                warnings.append(
                    f"Ignored `{setting.key}` in {PROJECT_FILE}: a repository may set only the style of "
                    "commits, add rules that ask or deny, and propose commands. "
                    "If you want it, put it in your own config.toml."
                )
        except UsageError as error:
            warnings.append(f"{error} That line is ignored.")
    return taken, warnings
