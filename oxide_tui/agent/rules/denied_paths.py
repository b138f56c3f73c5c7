"""The files and folders that deny rules cover now. A sandbox can guard only what exists."""

import os
from collections.abc import Iterable
from pathlib import Path

from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.rules.globs import path_matcher, split_into_folder_and_glob
from oxide_tui.config.rules import PermissionRule
from oxide_tui.errors import OxideError

MOST_PLACES = 500  # each is a mount
_MOST_ENTRIES = 1_000_000


def covered_paths(rules: Iterable[PermissionRule], root: Path) -> list[Path]:
    """Find the existing paths that `rules` cover, resolved. A folder stands for all within it. Blocks."""
    found: set[Path] = set()
    for rule in rules:
        glob = "./" if rule.glob in ("", "*", "**") else rule.glob
        for start, rest in split_into_folder_and_glob(glob, root):
            found.update(
                map(real_path, _search(rule, root, start, rest) if rest not in ("", "**") else [start])
            )
        if len(found) > MOST_PLACES:
            raise _too_wide(rule, f"brings the denied paths to over {MOST_PLACES}")
    return sorted(filter(os.path.exists, found))


def _search(rule: PermissionRule, root: Path, start: Path, rest: str) -> list[str]:
    fits, found, entries = path_matcher(rule.glob, root), list[str](), 0
    waiting = [(str(start), _MOST_ENTRIES if "**" in rest else rest.count("/"))]
    while waiting and len(found) <= MOST_PLACES:
        folder, depth = waiting.pop()
        try:
            listed = list(os.scandir(folder))
        except OSError:
            continue
        if (entries := entries + len(listed)) > _MOST_ENTRIES:
            raise _too_wide(rule, f"takes a search of over {_MOST_ENTRIES:,} files")
        for entry in listed:
            if fits(entry.path):
                found.append(entry.path)
            elif depth and entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                waiting.append((entry.path, depth - 1))
    return found


def _too_wide(rule: PermissionRule, why: str) -> OxideError:
    return OxideError(f"No command can be sandboxed, since the rule {rule.text} {why}. Name folders instead.")
