"""Finds the folders in which other agents keep skills and commands."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oxide_tui.agent.files.private_paths import real_path, user_config_home
from oxide_tui.base.litter import has_litter_name

MOST_FOLDERS = 2000  # the most that are searched under one skills or commands folder
_AGENTS = (".agents", ".claude", ".codex", ".gemini", ".opencode")
_COMMANDS = {".claude": ["commands"], ".gemini": ["commands"], ".opencode": ["commands", "command"]}


class TemplateFolder(NamedTuple):
    """A folder of skills or of commands."""

    path: Path
    agent: str
    root: Path | None  # the worktree, which nothing here may lead out of; None for the user's own

    def holds(self, path: Path) -> bool:
        return self.root is None or real_path(path).is_relative_to(self.root)


def folders_down_to(root: Path, folder: Path) -> list[Path]:
    """List the folders from `root` down to `folder`."""
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(root)]


def template_folders(root: Path, workspace: Path) -> Iterator[TemplateFolder]:
    """Yield the skill and command folders that exist. An earlier one wins a clash of names. Blocks."""
    home = real_path(Path.home())
    folders = [folder for folder in reversed(folders_down_to(root, workspace)) if folder != home]
    owners: list[tuple[Path, str, Path | None]]
    owners = [(folder / agent, agent, root) for folder in folders for agent in _AGENTS]
    owners += [(home / agent, agent, None) for agent in _AGENTS]
    owners.append((user_config_home() / "opencode", ".opencode", None))
    for folder, agent, within in owners:
        for name in ("skills", *_COMMANDS.get(agent, ())):
            if os.path.isdir(folder / name):
                yield TemplateFolder(folder / name, agent, within)


def walk_folder(top: TemplateFolder) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with its files' names. One that leads outside the worktree is listed as empty."""

    def enter(folder: Path) -> Iterator[tuple[Path, list[str]]]:
        if real_path(folder) in entered:
            return
        entered.add(real_path(folder))
        _, inner, files = next(os.walk(folder), ("", [], [])) if top.holds(folder) else ("", [], [])
        yield folder, sorted(files)
        if not (top.path.name == "skills" and "SKILL.md" in files) and len(folder.parts) < deepest:
            for name in sorted(inner):
                if not name.startswith(".") and not has_litter_name(name):
                    yield from enter(folder / name)

    entered, deepest = set[Path](), len(top.path.parts) + 6
    return islice(enter(top.path), MOST_FOLDERS)


def skill_folders(root: Path, workspace: Path) -> list[Path]:
    """Return the resolved folder of every skill.

    The model and its commands may read these anywhere. Blocks.
    """
    of_skills = (top for top in template_folders(root, workspace) if top.path.name == "skills")
    return [
        real_path(folder) for top in of_skills for folder, files in walk_folder(top) if "SKILL.md" in files
    ]
