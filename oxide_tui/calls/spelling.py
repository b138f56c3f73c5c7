"""Names on a disk that ignores case or Unicode form, as a Mac's does. Every hook loads this."""

import os


def folded(name: str) -> str:
    """Return what all the spellings of a name have in common."""
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFD", normalize("NFD", name).casefold())


def has_other_spelling(folder: str, name: str) -> bool:
    """Whether an existing name can be reached in another case too, which shows that its disk folds names."""
    try:
        other = name.swapcase()
        return other != name and os.path.samestat(os.lstat(f"{folder}/{name}"), os.lstat(f"{folder}/{other}"))
    except (OSError, ValueError):
        return False


def real_path(path: str) -> str:
    """Resolve a path as `os.path.realpath` does, and give each part the case that it has on the disk."""
    spelled = ""
    for name in os.path.realpath(path).split("/")[1:]:
        if has_other_spelling(spelled, name):
            try:
                if name not in (names := os.listdir(f"{spelled}/")):
                    name = next((each for each in names if folded(each) == folded(name)), name)
            except OSError:
                pass  # a folder that may be entered but not listed
        spelled += f"/{name}"
    return spelled
