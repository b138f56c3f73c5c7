"""Reading a file that was written for another agent, and saying why one cannot be used."""

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from oxide_tui.agent.private import real
from oxide_tui.agent.rules import Rules, Use
from oxide_tui.agent.tools.base import ToolError
from oxide_tui.agent.tools.paths import Place, locate
from oxide_tui.agent.tools.textfile import read_bytes, text_file, unix
from oxide_tui.config import Settings
from oxide_tui.llm.conversation import sendable
from oxide_tui.secrets import has_secret_name
from oxide_tui.text import one_line, visible_name

LEADS_OUT = "it leads outside the worktree, which a repository's files may not"
_LONGEST_FRONT_MATTER = 20_000
_MOST_BRACKETS = 200  # the parser's time grows with the square of their depth
_FRONT_MATTER = re.compile(r"\s*?---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# Other agents take a colon or brackets in these as they stand, though YAML does not.
_LOOSE_VALUE = re.compile(
    r"^(description|when_to_use|argument-hint|allowed-tools):[ \t]+([^\s|>].*(?:\n[ \t]+\S.*)*)", re.MULTILINE
)


class Unusable(Exception):
    """The message is the cause."""


class Files:
    """One look at the disk, and the warnings that it gives rise to. Its methods block."""

    def __init__(self, root: Path, workspace: Path, settings: Settings) -> None:
        self.root, self.workspace = root, workspace
        self.warnings: list[str] = []
        self._rules = Rules(settings.permissions, root, workspace)

    def name_of(self, path: Path) -> str:
        for folder, start in ((self.root, ""), (real(Path.home()), "~/"), (Path.home(), "~/")):
            if path.is_relative_to(folder):
                return visible_name(f"{start}{path.relative_to(folder)}")
        return visible_name(str(path))

    def refuse(self, path: Path, cause: object) -> None:
        self.warnings.append(f"{self.name_of(path)} is not loaded: {cause}.")

    def read(self, path: Path, *, trusted: bool, imported: bool = False) -> str:
        """Raises `Unusable`."""
        target = real(path)
        if not (trusted or target.is_relative_to(self.root)):
            raise Unusable(LEADS_OUT)
        if not trusted and has_secret_name(target.name):
            raise Unusable("it leads to a file that looks like a secret")
        ruling = self._rules.judge(Use("read_file", reads=[path]))
        if ruling.verdict == "deny" or (ruling.verdict == "ask" and (imported or path.is_symlink())):
            raise Unusable("a rule in `permissions` keeps the model from reading it")
        try:
            place = Place(target, target.name) if trusted else locate(self.root, str(target))
            file = text_file(place, read_bytes(place))
        except ToolError as error:
            raise Unusable(f"it cannot be read ({error.summary})") from error
        except OSError as error:
            raise Unusable(f"it cannot be read ({error.strerror})") from error
        if not file.is_unicode:
            self.warnings.append(
                f"The model gets only the ASCII parts of {self.name_of(path)}. Save it as UTF-8."
            )
        return sendable(unix(file.text))


def with_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields, whose plain values are all text, and the rest. Raises `Unusable`."""
    if not (found := _FRONT_MATTER.match(text)):
        if re.match(r"\s*?---[ \t]*\n[\w-]+:", text):
            raise Unusable("its front matter has no closing `---` line")
        return {}, text.strip()
    if len(found[1]) > _LONGEST_FRONT_MATTER or sum(map(found[1].count, "[{")) > _MOST_BRACKETS:
        limit = f"{_LONGEST_FRONT_MATTER:,} characters or {_MOST_BRACKETS} brackets"
        raise Unusable(f"its front matter has over {limit}")
    return _fields(found[1]), text[found.end() :].strip()


@lru_cache(maxsize=2000)
def _fields(written: str) -> dict[str, Any]:
    import yaml

    def quoted(line: re.Match[str]) -> str:
        return f"{line[1]}: {json.dumps(line[2].strip(), ensure_ascii=False)}"

    for spelling in (written, _LOOSE_VALUE.sub(quoted, written)):
        try:
            fields = yaml.load(spelling, yaml.BaseLoader) or {}
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            problem = one_line(getattr(error, "problem", None) or str(error), 100)
        else:
            if isinstance(fields, dict):
                return fields
            problem = "it has no `name: value` lines"
    raise Unusable(f"its front matter is not valid YAML ({problem})")
