"""Reading a file that was written for another agent, and saying why one cannot be used."""

import re
import textwrap
from functools import lru_cache
from pathlib import Path
from typing import Any

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.files.text_files import decode_file, read_bytes, with_unix_line_ends
from oxide_tui.agent.files.workspace_paths import WorkspacePath, resolve_path
from oxide_tui.agent.rules import PermissionRules, ToolUse
from oxide_tui.base.text import visible_name
from oxide_tui.config import Settings
from oxide_tui.llm.conversation import sendable
from oxide_tui.secrets.secret_patterns import has_secret_name

LEADS_OUT = "it leads outside the worktree, which a repository's files may not"
_LONGEST_FRONT_MATTER = 20_000
_MOST_BRACKETS = 200  # the parser's time grows with the square of their depth
_FRONT_MATTER = re.compile(r"\s*?---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(?!//)(.*(?:\n(?![\w-]+[ \t]*:(?!//)).*)*)", re.MULTILINE)


class UnusableFile(Exception):
    """A file cannot be used. The message is the cause."""


class ExtensionReader:
    """Reads instruction, skill and command files, and collects warnings about them. Its methods block."""

    def __init__(self, root: Path, workspace: Path, settings: Settings) -> None:
        self.root, self.workspace = root, workspace
        self.warnings: list[str] = []
        self._rules = PermissionRules(settings.permissions, root, workspace)

    def name_of(self, path: Path) -> str:
        for folder, start in ((self.root, ""), (real_path(Path.home()), "~/"), (Path.home(), "~/")):
            if path.is_relative_to(folder):
                return visible_name(f"{start}{path.relative_to(folder)}")
        return visible_name(str(path))

    def refuse(self, path: Path, cause: object) -> None:
        self.warnings.append(f"{self.name_of(path)} is not loaded: {cause}.")

    def read(self, path: Path, *, trusted: bool, imported: bool = False) -> str:
        """Return a file's text. Raise `UnusableFile` if it cannot or may not be read."""
        target = real_path(path)
        if not (trusted or target.is_relative_to(self.root)):
            raise UnusableFile(LEADS_OUT)
        if not trusted and has_secret_name(target.name):
            raise UnusableFile("it leads to a file that looks like a secret")
        ruling = self._rules.judge(ToolUse("read_file", reads=[path]))
        if ruling.verdict == "deny" or (ruling.verdict == "ask" and (imported or path.is_symlink())):
            raise UnusableFile("a rule in `permissions` keeps the model from reading it")
        try:
            place = WorkspacePath(target, target.name) if trusted else resolve_path(self.root, str(target))
            file = decode_file(place, read_bytes(place))
        except ToolError as error:
            raise UnusableFile(f"it cannot be read ({error.summary})") from error
        except OSError as error:
            raise UnusableFile(f"it cannot be read ({error.strerror})") from error
        if not file.is_unicode:
            self.warnings.append(
                f"The model gets only the ASCII parts of {self.name_of(path)}. Save it as UTF-8."
            )
        return sendable(with_unix_line_ends(file.text))


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Split `text` into its front matter's fields, whose plain values are all text, and the rest.

    Raises `UnusableFile`.
    """
    if not (found := _FRONT_MATTER.match(text)):
        if re.match(r"\s*?---[ \t]*\n[\w-]+:", text):
            raise UnusableFile("its front matter has no closing `---` line")
        return {}, text.strip()
    if len(found[1]) > _LONGEST_FRONT_MATTER:
        raise UnusableFile(f"its front matter has over {_LONGEST_FRONT_MATTER:,} characters")
    return _fields(found[1]), text[found.end() :].strip()


@lru_cache(maxsize=2000)
def _fields(written: str) -> dict[str, Any]:
    """Parse front matter.

    Other agents load a file whose front matter is not valid YAML, so in that case each field is read by
    itself.
    """
    if fields := _as_yaml(written):
        return fields
    for field in _FIELD.finditer(textwrap.dedent(written)):
        fields |= _as_yaml(field[0]) or {field[1]: _as_written(field[2])}
    return fields


def _as_yaml(written: str) -> dict[str, Any]:
    """Parse a YAML mapping. Return an empty one if the text is not a valid mapping."""
    import yaml

    if sum(map(written.count, "[{")) > _MOST_BRACKETS:
        return {}
    try:
        fields = yaml.load(written, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _as_written(value: str) -> str | list[str]:
    """Read a field that is not valid YAML: as text, or as a list if each line starts with a dash."""
    lines = [line.strip() for line in value.split("\n") if line.strip()]
    if lines and all(line.startswith("- ") for line in lines):
        return [_unquoted(line[2:].strip()) for line in lines]
    return _unquoted(" ".join(lines[1:] if lines and re.fullmatch(r"[|>][+-]?", lines[0]) else lines))


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"""(["']).*\1""", text) else text
