"""The one check for secrets, which every automatic commit, landing and push passes."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from oxide_tui.git.plumbing.trees import SUBMODULE, Sides, read_objects
from oxide_tui.git.types.records import GitEntry, parents
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets import secret_patterns, secret_values

WHAT_IT_FINDS = "a secret (a private key, an access token or a password)"
_PLACEHOLDER = re.compile(r"example|placeholder|change.?me|your[-_]|x{8}|0{8}|^sk-(?!.*[a-z0-9]{12})", re.I)
# A word or a short value could be in a file by chance.
_DISTINCT = re.compile(r"(?=.*\d)(?=.*\D)\S{10,}")


def adding_secrets(worktree: Worktree, parent: str | None, changes: Mapping[str, Sides]) -> list[str]:
    """Return the files among `changes` that bring in a secret which the commit `parent` does not have.

    A secret is a private key, a token of a well-known shape, or the value of a password or token that is set
    in the environment or in a file such as `.env`.
    """
    changes = {path: sides for path, sides in changes.items() if sides[0] != sides[1]}
    in_use = _values_in_use(worktree, changes)
    found = dict(_secrets_in(worktree, {path: new for path, (_, new) in changes.items()}, in_use))
    if not found:
        return []
    # A secret that any of these files already had is not new, since the file may have been renamed.
    earlier = _secrets_in(worktree, {path: old for path, (old, _) in changes.items()}, in_use)
    known = {secret for _, had in earlier for secret in had}
    fresh = {
        secret
        for secret in set().union(*found.values()) - known
        if not _commit_has_secret(worktree, parent, secret)
    }
    return sorted(path for path in found if found[path] & fresh)


def password_masker(worktree: Worktree, paths: Iterable[str]) -> Callable[[str], str]:
    """Return a function that masks, in text for a commit message, the passwords in use near `paths`."""
    values = sorted(_values_in_use(worktree, paths), key=len, reverse=True)
    return (
        partial(re.compile("|".join(map(re.escape, values))).sub, secret_patterns.HIDDEN) if values else str
    )


def _secrets_in(
    worktree: Worktree, files: Mapping[str, GitEntry | None], in_use: set[str]
) -> Iterator[tuple[str, set[str]]]:
    entries = {path: entry for path, entry in files.items() if entry and entry.mode != SUBMODULE}
    blobs = read_objects(worktree, (entry.oid for entry in entries.values() if not entry.copy))
    for path, entry in entries.items():
        content = worktree.store.get(entry.copy) if entry.copy else blobs[entry.oid]
        found = {
            each for each in secret_patterns.find_known_secrets(content) if not _PLACEHOLDER.search(each)
        }
        found |= {value for value in in_use if os.fsencode(value) in content}
        if secret_patterns.has_secret_name(path):
            found |= _passwords(secret_values.values_in_content(path, content))
        if found:
            yield path, found


def _values_in_use(worktree: Worktree, paths: Iterable[str]) -> set[str]:
    """Return the passwords in the environment, and in the files of secrets beside and above `paths`."""
    values = [*secret_values.values_in_environment()]
    for folder in {"", *(folder for path in paths for folder in parents(path))}:
        with suppress(OSError):
            for file in (worktree.root / folder).iterdir():
                if secret_patterns.has_secret_name(file.name):
                    values += secret_values.values_in_file(str(file))
    return {value for value in _passwords(values) if _DISTINCT.fullmatch(value)}


def _passwords(values: Iterable[secret_values.SecretValue]) -> set[str]:
    """Return the values that are passwords.

    Files of secrets also hold settings, which a commit may repeat.
    """
    named = (each for each in values if secret_patterns.names_a_secret(re.sub(r"\W", "_", each.name)))
    return {each.text for each in named if not each.after and not _PLACEHOLDER.search(each.text)}


def _commit_has_secret(worktree: Worktree, commit: str | None, secret: str) -> bool:
    """Return whether any file of `commit` has the secret. `git grep` can only look for a single line."""
    if not commit or "\n" in secret:
        return False
    search = "grep", "--quiet", "--fixed-strings", "--no-recurse-submodules", "-f", "-", commit, "--"
    return worktree.git.run(*search, input=secret.encode(errors="replace"), ok=None).status == 0
