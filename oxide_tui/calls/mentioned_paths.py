"""Choosing which of the paths that a command only mentions are worth a copy, in case it writes them."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from oxide_tui.calls.spelling import real_path
from oxide_tui.secrets.secret_patterns import has_secret_name

# The command waits for the copies, and most likely only reads these files.
MOST_FILES, MOST_BYTES = 1000, 50 * 2**20
_MOST_PATHS, _MOST_LOOKS = 200, 5000
_PATH = re.compile(r"""(?<![\w.:/~$}*)-])(~|\$HOME|\$\{HOME\}|\.\.|)["']?(/[^\s"'`;&|<>(),=\\]+)""")
_NOT_FILES = re.compile(r"/(proc|sys|dev(?!/shm/))(/|$)")


def paths_in(text: str, folder: str) -> list[str]:
    """Find what looks like a path to another place anywhere in a line, as in a script that it quotes."""
    found = (match.groups() for match in islice(_PATH.finditer(text), _MOST_PATHS))
    starts = {"": "", "..": os.path.dirname(folder)}
    return [os.path.normpath(starts.get(start, os.path.expanduser("~")) + rest) for start, rest in found]


def existing(paths: Iterable[str]) -> dict[str, os.stat_result]:
    """Find the files and folders that these paths and globs lead to, and that can be written."""
    found = {}
    matches = islice((match for path in dict.fromkeys(paths) for match in _matching(path)), MOST_FILES)
    for path in map(real_path, matches):
        with suppress(OSError):
            status = os.lstat(path)
            is_data = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
            if is_data and not _NOT_FILES.match(path) and os.access(path, os.W_OK):
                found[path] = status
    return found


def worth_keeping(paths: Iterable[str]) -> list[str]:
    """Pick the files and whole folders that fit the limits, and hold no credentials."""
    chosen, files, room, looks = [], MOST_FILES, MOST_BYTES, _MOST_LOOKS
    for path in paths:
        with suppress(OSError):
            sizes = dict(islice(_sizes(path), files + 1))
            if len(sizes) <= files and sum(sizes.values()) <= room and not any(map(has_secret_name, sizes)):
                chosen.append(path)
                files, room = files - len(sizes), room - sum(sizes.values())
            if (looks := looks - len(sizes)) <= 0:
                break
    return chosen


def _matching(path: str) -> Iterable[str]:
    """Expand a glob in the last name only, and not at the top, where it is more likely a comment of C."""
    folder, name = os.path.split(path)
    if "\0" in path:
        return []
    return glob.iglob(f"{glob.escape(folder)}/{name}") if folder.strip("/") else glob.iglob(glob.escape(path))


def _sizes(path: str) -> Iterator[tuple[str, int]]:
    """Yield a path and all that is under it, each with its size."""
    status = os.lstat(path)
    yield path, status.st_size
    if stat.S_ISDIR(status.st_mode):
        with os.scandir(path) as children:
            for child in children:
                yield from _sizes(child.path)
