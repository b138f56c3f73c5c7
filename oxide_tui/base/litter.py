"""Recognising litter: the files and folders that tools leave behind and can make again."""

import os
import re
from fnmatch import translate

# Patterns for one name, which `git ls-files --exclude` reads the same way.
LITTER_PATTERNS = (
    *("__pycache__", "*.pyc", "*.egg-info", ".venv", "site-packages", ".tox", ".nox", ".coverage"),
    *(".hypothesis", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"),
    *("node_modules", ".next", ".nuxt", ".parcel-cache", ".svelte-kit", ".turbo", ".terraform"),
    *(".DS_Store", ".oxide-draft", ".*.sw[op]", ".#*"),
)
# People keep files of their own under these names too, so they are litter only where git ignores them.
_LITTER_IF_IGNORED = ".cache", ".gradle"
# A folder that holds one of these is a cache or a virtual environment, whatever its name.
_MARKER_FILES = "CACHEDIR.TAG", "pyvenv.cfg"
_LITTER_NAME = re.compile("|".join(map(translate, LITTER_PATTERNS)))


def has_litter_name(path: str) -> bool:
    """Whether the last part of `path` is a name that tools give to litter. Does not read the disk."""
    return bool(_LITTER_NAME.match(path.rpartition("/")[2]))


def is_litter_folder(folder: str, *, ignored: bool = False) -> bool:
    """Whether all that `folder` holds is litter. `ignored` says that git ignores the folder."""
    name = folder.rpartition("/")[2]
    return (
        has_litter_name(name)
        or (ignored and name in _LITTER_IF_IGNORED)
        or any(os.path.lexists(f"{folder}/{marker}") for marker in _MARKER_FILES)
    )
