"""Finds the built-in agent's edits to the code of a local MCP server, which runs outside the sandbox."""

import os
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.base.text import some
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.errors import OxideError
from oxide_tui.git.types.views import TurnInfo

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".pl", ".go", ".jar")


def code_of(entry: McpServerEntry, root: Path) -> list[Path]:
    """Return the worktree's scripts that a server's command names. Blocks.

    A script in a subfolder is given as that whole folder.
    """
    try:
        filled = entry.filled()
    except OxideError:
        return []  # it cannot start
    words = [*filled.command, *(word for argument in filled.command for word in argument.split())]
    modules = [name.replace(".", "/") for flag, name in pairwise(filled.command) if flag == "-m"]
    names = [word for word in words if word.endswith(_SCRIPTS) or (word in words[:1] and "/" in word)]
    names += [f"{module}{ending}" for module in modules for ending in (".py", "/__main__.py")]
    scripts = [path for name in names if os.path.lexists(path := real_path(filled.folder / name))]
    return [path if path.parent == root else path.parent for path in scripts if root in path.parents]


def edit_terms(
    entry: McpServerEntry, code: list[Path], root: Path, turns: Iterable[TurnInfo]
) -> tuple[str, str] | None:
    """Return the name and text of an agreement to run the newest edit of `code`, or None if it has none."""
    for turn in (turn for turn in turns if turn.kind == "turn" and turn.session and not turn.agent):
        if edited := [name for name in turn.files if any(map((root / name).is_relative_to, code))]:
            return (
                f"{entry.terms[0]}, edited",
                f"{entry.target}\nwith {some(edited)} as turn {turn.id} left it",
            )
    return None
