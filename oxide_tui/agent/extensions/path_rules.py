"""Claude Code's `.claude/rules`: files of instructions, each for all work or only for some paths."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from oxide_tui.agent.extensions.reader import LEADS_OUT, ExtensionReader
from oxide_tui.agent.extensions.template_folders import TemplateFolder, walk_folder
from oxide_tui.agent.rules.globs import expand_braces

RULES = ".claude/rules"
_MOST_GLOBS = 1000
_MOST_STARS = 8  # matching a path takes longer with each one


def rule_files(files: ExtensionReader, folder: Path) -> Iterator[Path]:
    """The Markdown files at any depth of a folder's `.claude/rules`. Blocks."""
    top = TemplateFolder(folder / RULES, ".claude", files.root)
    for inner, names in walk_folder(top):
        if not top.holds(inner):
            files.refuse(inner, LEADS_OUT)
        yield from (inner / name for name in names if name.endswith(".md"))


def globs_in(paths: object) -> list[str]:
    """The globs in a rule's `paths`: a list, or text with commas. Empty for a rule that always holds."""
    written = [each for each in (paths if isinstance(paths, list) else [paths]) if isinstance(each, str)]
    # A list such as `[**/*.ts]` is not valid YAML, and so comes as text.
    unlisted = (text[1:-1] if re.fullmatch(r"\[.*\]", text) else text for text in written)
    bare = (part.strip(" \"'") for text in unlisted for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", text))
    globs = [
        each.removeprefix("./").removesuffix("/**")
        for glob in bare
        for each in expand_braces(glob, _MOST_GLOBS) or [glob]
    ]
    return [] if {*globs} <= {"**", ""} else [*filter(None, globs)][:_MOST_GLOBS]


def glob_matcher(globs: list[str]) -> Callable[[str], bool]:
    """Return a function that matches paths as `.gitignore` does, from the folder that holds `.claude`."""
    from pathspec import PathSpec, Pattern

    patterns: list[Pattern] = []
    for glob in (glob for glob in globs if len(re.findall(r"\*+", glob)) <= _MOST_STARS):
        with suppress(ValueError, re.error):  # git too passes over a pattern that it cannot read
            patterns += PathSpec.from_lines("gitignore", [glob]).patterns
    return PathSpec(patterns).match_file
