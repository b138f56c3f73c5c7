"""Keeps a sandboxed command from planting a repository whose settings git would then obey outside."""

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

_LARGEST_FILE = 100_000
# The lines that `git init` writes, and those of a name, a branch and a plain remote. None starts a program.
_HARMLESS_LINE = re.compile(
    rb'\s*(?:\[(?:core|extensions|user|(?:branch|remote) "[\w./-]+")\]'
    rb"|(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode"
    rb"|objectformat|refstorage|name|email|remote|merge|fetch|url) = (?!.*::)[^\\]*)?"
)


def empty_submodules(root: Path) -> list[Path]:
    """The folders of submodules that are not checked out. `git status` would enter a `.git` put there."""
    with suppress(OSError):
        if (file := root / ".gitmodules").is_file() and file.stat().st_size < _LARGEST_FILE:
            names = re.findall(r'^\s*path\s*=\s*"?(.+?)"?\s*$', os.fsdecode(file.read_bytes()), re.MULTILINE)
            folders = (Path(os.path.normpath(root / name)) for name in names if "\0" not in name)
            return [
                each for each in folders if root in each.parents and each.is_dir() and not any(each.iterdir())
            ]
    return []


class GitFolderGuard:
    """Watches the root's `.git` over one command. No mount can guard one that is missing or a symlink."""

    def __init__(self, root: Path) -> None:
        self._git = root / ".git"
        self._link = self._git.readlink() if self._git.is_symlink() else None
        self._is_mounted = self._git.exists() and not self._link

    def undo_tampering(self) -> str:
        """Move a `.git` that the command made out of git's way, unless it is harmless. Says what it did."""
        git = self._git
        if self._is_mounted or (git.is_symlink() and git.readlink() == self._link):
            return ""
        said = ""
        if os.path.lexists(git) and (self._link or not self._is_harmless()):
            names = (git.with_name(f".git-unreviewed-{number}") for number in count(1))
            aside = git.rename(next(name for name in names if not os.path.lexists(name)))
            said = f"The command made a `.git` that could start programs, so it was moved to {aside.name}."
        if self._link:
            git.symlink_to(self._link)
            said = f"{said} The `.git` link that the command removed is back.".strip()
        return said

    def _is_harmless(self) -> bool:
        git, config = self._git, self._git / "config"
        try:
            if (
                git.is_symlink()
                or config.is_symlink()
                or any(map(os.path.lexists, (git / "commondir", git / "modules")))
            ):
                return False
            if not config.is_file() or config.stat().st_size > _LARGEST_FILE or (git / "hooks").is_symlink():
                return False
            has_hooks = any(hook.suffix != ".sample" for hook in git.glob("hooks/*"))
            return not has_hooks and all(map(_HARMLESS_LINE.fullmatch, config.read_bytes().splitlines()))
        except OSError:
            return False
