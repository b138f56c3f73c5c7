"""Loads AGENTS.md and the other instruction files, with their imports."""

import codecs
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.extensions.path_rules import RULES, glob_matcher, globs_in, rule_files
from oxide_tui.agent.extensions.reader import ExtensionReader, UnusableFile, split_front_matter
from oxide_tui.agent.extensions.template_folders import folders_down_to
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.files.text_files import read_bytes
from oxide_tui.agent.files.workspace_paths import WorkspacePath
from oxide_tui.base.litter import has_litter_name
from oxide_tui.base.mentions import from_home, is_file, mention_of, mentions_in
from oxide_tui.base.text import one_line
from oxide_tui.config.folders import config_folder

_OVERRIDE = "AGENTS.override.md"
NAMES = (_OVERRIDE, "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", "CLAUDE.local.md")
MAX_INSTRUCTIONS = 32_000  # characters at the start, and as many again each time that more join
_DEEPEST_IMPORT = 5
_MOST_FILES = 500
_MOST_WORDS = 200  # of a command, that are tried as paths
_CODE = re.compile(
    r"^[ \t>]*(```++|~~~++)[^`\n]*+$.*?(?:^[ \t>]*\1|\Z)|<!--.*?(?:-->|\Z)"
    r"|(?<!`)(`{1,3})(?!`)[^\n]{1,999}?\2",
    re.DOTALL | re.MULTILINE,
)
# A copy for another agent often differs in this line alone.
_TITLE = re.compile(r"\A# (?:AGENTS|CLAUDE|GEMINI)(?:\.md)?\s*\n", re.IGNORECASE)


class InstructionFile(Struct):
    """One loaded file of instructions. Its `str` is what the model is sent."""

    name: str
    text: str
    importer: str = ""
    paths: Sequence[str] = ()  # the globs that it is for, if not for all

    def __str__(self) -> str:
        origin = f' imported-by="{self.importer}"' if self.importer else ""
        origin += f' for-paths="{one_line(", ".join(self.paths), 300)}"' if self.paths else ""
        return f'<instructions file="{self.name}"{origin}>\n{self.text}\n</instructions>'


class InstructionLoader:
    """Finds the instructions that apply, and returns each text only once. Its methods block."""

    def __init__(self, files: ExtensionReader) -> None:
        self._files = files
        self._folders: set[Path] = set()
        self._paths: set[Path] = set()
        self._texts: set[str] = set()
        self._reached: set[str] = set()
        # The rules that wait for a path, each with the folder that its globs start from, and their test.
        self._waiting: dict[Path, tuple[Path, Callable[[str], bool]]] = {}

    def at_start(self) -> list[InstructionFile]:
        """Load the instructions for a turn's start: the user's own, then those from the root down.

        If they are too long, the user's own and the nearest are cut last.
        """
        mine = config_folder() / _agents_file(config_folder())
        own = [*self._with_imports(mine, trusted=True)] if os.path.lexists(mine) else []
        found = [*map(self._in_folder, folders_down_to(self._files.root, self._files.workspace))]
        self._cut([own, *reversed(found)])
        return [each for group in (own, *found) for each in group if each.text]

    def for_paths(self, paths: Iterable[str]) -> list[InstructionFile]:
        """Load the instructions, not yet given, that apply to these paths from the workspace."""
        workspace, found = self._files.workspace, []
        for path in (path for path in paths if path not in self._reached):
            self._reached.add(path)
            for folder in folders_down_to(workspace, real_path(workspace / path.replace("\0", ""))):
                if folder.name == ".git" or has_litter_name(folder.name) or not os.path.isdir(folder):
                    break
                found.append(self._in_folder(folder))
            found.append(self._rules_for(real_path(workspace / path.replace("\0", ""))))
        self._cut(found[::-1])
        return [each for group in found for each in group if each.text]

    def for_other_paths(self) -> list[InstructionFile]:
        """Load the rules whose `paths` nothing has matched so far."""
        return [
            each for rule in self._waiting for each in self._with_imports(rule, trusted=False) if each.text
        ]

    def _rules_for(self, path: Path) -> list[InstructionFile]:
        due = [
            rule
            for rule, (folder, fits) in self._waiting.items()
            if folder in path.parents and fits(str(path.relative_to(folder)))
        ]
        for rule in due:
            del self._waiting[rule]
        return [each for rule in due for each in self._with_imports(rule, trusted=False)]

    def _in_folder(self, folder: Path) -> list[InstructionFile]:
        if folder in self._folders:
            return []
        self._folders.add(folder)
        # In the home folder, `.claude` is Claude Code's private one.
        is_home = folder == real_path(Path.home())
        names = [_agents_file(folder), *(name for name in NAMES[2:] if not (is_home and "/" in name))]
        paths = [folder / name for name in names if os.path.lexists(folder / name)]
        if not is_home and os.path.isdir(folder / RULES):
            paths += self._general_rules(folder)
        return [each for path in paths for each in self._with_imports(path, trusted=False)]

    def _general_rules(self, folder: Path) -> Iterator[Path]:
        """Yield a folder's rules that always apply, and set the others aside until a path matches."""
        for rule in islice(rule_files(self._files, folder), _MOST_FILES):
            try:
                fields, _ = split_front_matter(self._files.read(rule, trusted=False))
            except UnusableFile as cause:
                self._files.refuse(rule, cause)
                continue
            if globs := globs_in(fields.get("paths")):
                self._waiting[rule] = folder, glob_matcher(globs)
            else:
                yield rule

    def _with_imports(
        self, path: Path, *, trusted: bool, by: Sequence[str] = ()
    ) -> Iterator[InstructionFile]:
        files, target = self._files, real_path(path)
        if target in self._paths:
            return
        name, importer = files.name_of(path), "".join(by[-1:])
        try:
            if len(by) > _DEEPEST_IMPORT or len(self._paths) >= _MOST_FILES:
                raise UnusableFile(f"imports go at most {_DEEPEST_IMPORT} deep, to {_MOST_FILES} files")
            text = files.read(path, trusted=trusted, imported=bool(by)).strip()
            fields, text = split_front_matter(text) if f"/{RULES}/" in str(path) else ({}, text)
        except UnusableFile as cause:
            files.refuse(path, f"{cause}. {importer} imports it" if by else cause)
            return
        self._paths.add(target)
        if (gist := _TITLE.sub("", text).strip()) not in self._texts:
            self._texts.add(gist)
            yield InstructionFile(name, text, importer, globs_in(fields.get("paths")))
        for written in _imports(text[:MAX_INSTRUCTIONS], target.parent):
            wanted = Path(os.path.normpath(target.parent / from_home(written)))
            # The user's file may import one of the repository's, which is no more trusted for that.
            cloned = wanted.is_relative_to(files.root) and not real_path(Path.home()).is_relative_to(
                files.root
            )
            yield from self._with_imports(wanted, trusted=trusted and not cloned, by=(*by, name))

    def _cut(self, groups: Iterable[list[InstructionFile]]) -> None:
        room = MAX_INSTRUCTIONS
        for each in (each for group in groups for each in group):
            size = len(each.text)
            if size > room:
                limit = f"the model gets {MAX_INSTRUCTIONS:,} characters in all"
                self._files.warnings.append(f"{each.name} is cut short: {limit}.")
                each.text = f"{each.text[:room]}\n[The rest is cut for length.]" if room else ""
            room = max(room - size, 0)


def _agents_file(folder: Path) -> str:
    """Name the folder's instruction file. As in Codex, an override that is not empty replaces AGENTS.md."""
    with suppress(OSError, ToolError):
        if (
            read_bytes(WorkspacePath(real_path(folder / _OVERRIDE), _OVERRIDE))
            .removeprefix(codecs.BOM_UTF8)
            .strip()
        ):
            return _OVERRIDE
    return "AGENTS.md"


def _imports(text: str, folder: Path) -> list[str]:
    """Find the `@path` imports that exist or end in `.md`. `@types/node` and `@property` are neither."""
    prose = re.sub(r"[*\0]|#\S*", " ", _CODE.sub(" ", text))
    prose = re.sub(r"(?<!\S)@((?:\\ |\S)+)", lambda at: _unescaped(at[1]), prose)
    paths = (mention.path for mention in mentions_in(prose, folder))
    return [path for path in paths if path.endswith(".md") or is_file(folder, path)]


def _unescaped(path: str) -> str:
    return mention_of(path.replace("\\ ", " "))


def paths_named_in(arguments: str) -> list[str]:
    """Return what may be a path in a tool call: its `path`, and the words of its `command`."""
    with suppress(ValueError, AttributeError, RecursionError):
        given = json.loads(arguments, strict=False)
        words = re.findall(r"[\w./@+-]+", str(given.get("command", "")))[:_MOST_WORDS]
        return [str(given.get("path", ""))[:4096].encode(errors="replace").decode(), *words]
    return []
