"""Whether hooks may run, and where. Both answers hold in every worktree.

A hook that a turn changed waits for the user's word. Once the built-in agent has worked in a repository, all
its hooks run in the sandbox, until the user agrees that they run outside.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from oxide_tui.errors import OxideError
from oxide_tui.git.repository import ChangedHook, canonical_path
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.worktree import Worktree

Fingerprints = dict[str, str]
_CONFIGURATION = (".pre-commit-config.y*ml", "prek.toml", "*lefthook*.*", ".huskyrc*", "husky.config.*")
_ALSO_RUN = (".lintstagedrc*", "lint-staged.config.*", ".config/lefthook*.*")
_FOLDERS = (".husky", ".lefthook", ".lefthook-local")
_MOST_FILES = 500
_PROGRAM_KEY = re.compile(
    r"filter\..+\.(clean|smudge|process)|diff\..+\.(textconv|command)|merge\..+\.driver"
    r"|core\.(fsmonitor|sshcommand|askpass)|gpg\.(.+\.)?program|credential\.(.+\.)?helper"
)
_AGENT_HAS_WORKED = "the built-in agent has worked here"
_HOOKS_RUN_OUTSIDE = "hooks may run outside the sandbox"


def hooks_folder(worktree: Worktree) -> Path:
    assert worktree.location.common_folder
    chosen = worktree.git_config().get("core.hookspath")
    return worktree.root / Path(chosen).expanduser() if chosen else worktree.location.common_folder / "hooks"


def begin(worktree: Worktree, turn: str) -> dict[str, object]:
    """Return the journal note of the hooks' fingerprints, which a turn stores before it changes anything."""
    return {_note(turn): _fingerprints(worktree)} if worktree.has_repository else {}


def end(worktree: Worktree, turn: str) -> dict[str, object]:
    """Distrust the hooks that a turn changed, and return the journal note that ends its watch."""
    if worktree.has_repository:
        worktree.repository.distrust(
            list(_since_start(worktree, worktree.storage, turn, _fingerprints(worktree)))
        )
    return {_note(turn): None}


def hand_over_watch(worktree: Worktree, turn: str, heir: str) -> dict[str, object]:
    """Return the notes that end a turn's watch on the hooks, and hand its fingerprints to `heir`, if any."""
    return {_note(turn): None} | (
        {_note(heir): worktree.journal.note(_note(turn), Fingerprints)} if heir else {}
    )


def distrust_incoming(worktree: Worktree, names: Iterable[str]) -> None:
    """Distrust any change to these hooks from now on.

    Call it before another worktree's changes to them come here, where a merge may disguise them.
    """
    now, places = _fingerprints(worktree), {name: canonical_path(worktree.root, name) for name in names}
    worktree.repository.distrust([ChangedHook(at, name, now.get(at, "")) for name, at in places.items()])


def untrusted(worktree: Worktree) -> list[str]:
    return sorted({_name(worktree, place) for place in _untrusted(worktree).values()})


def note_built_in_turn(worktree: Worktree) -> None:
    worktree.repository.set_flag(_AGENT_HAS_WORKED, True)  # with no repository too, since one may come


def programs_in_config(worktree: Worktree) -> list[Path]:
    """Return the worktree's files that git's config names as programs, such as a filter's script.

    git runs these at almost any command, and they cannot be put in the sandbox as hooks are.
    """
    config = worktree.git_config() if worktree.has_repository else {}
    lines = (line for key, line in config.items() if _PROGRAM_KEY.fullmatch(key))
    # A word after "/" may follow a command that prints the root.
    words = {word for line in lines for word in re.split(r"""[\s"'()!;&|<>=]+""", line) if word}
    files = {
        Path(os.path.realpath(worktree.root / each)) for word in words for each in (word, word.lstrip("/"))
    }
    return sorted(
        file
        for file in files
        if worktree.root in file.parents and os.access(file, os.R_OK) and file.is_file()
    )


def hooks_need_sandbox(worktree: Worktree) -> bool:
    """Return whether hooks must run in the sandbox because the built-in agent has worked here.

    The agent's code may be in any file, ignored ones too, and stays there after any number of commits.
    """
    repository = worktree.repository
    is_confined = worktree.settings.sandbox.enabled and repository.has_flag(_AGENT_HAS_WORKED)
    return is_confined and not repository.has_flag(_HOOKS_RUN_OUTSIDE)


def revoke(worktree: Worktree) -> None:
    worktree.repository.set_flag(_HOOKS_RUN_OUTSIDE, False)


def agree(worktree: Worktree) -> None:
    worktree.repository.set_flag(_HOOKS_RUN_OUTSIDE, True)
    worktree.repository.trust(_untrusted(worktree))
    for turn in worktree.journal.running():
        worktree.journal.save(notes=begin(worktree, turn))


def _untrusted(worktree: Worktree) -> dict[str, str]:
    """Map each place where a turn changed a hook to the place where this worktree would run it."""
    if not worktree.has_repository:
        return {}
    # Hooks stay listed while their turn is undone, since redo would bring them back.
    hooks, now = worktree.repository.changed_hooks(), _fingerprints(worktree)
    for storage in worktree.repository.storages():
        with suppress(*([] if storage is worktree.storage else [OxideError])):
            hooks += [
                hook
                for turn in storage.journal.running()
                for hook in _since_start(worktree, storage, turn, now)
            ]
    found: dict[str, str] = {}
    for hook in reversed(hooks):
        here = canonical_path(worktree.root, hook.name)
        if hook.place in (*now, here):
            found.pop(hook.place, None)  # the oldest entry knows what the user trusted
            found |= {hook.place: hook.place} if now.get(hook.place, "") != hook.trusted else {}
        elif now.get(here) == hook.written != hook.trusted:
            found[hook.place] = here  # merged or copied from the turn's worktree
    return found


def _since_start(
    worktree: Worktree, storage: WorktreeStorage, turn: str, now: Fingerprints
) -> Iterator[ChangedHook]:
    """Yield the hooks that have changed since a turn began, in this worktree or in another."""
    if (stored := storage.journal.note(_note(turn), Fingerprints)) is None:
        return
    start = {canonical_path(storage.root, name): fingerprint for name, fingerprint in stored.items()}
    places = start.keys() | now.keys()
    if storage is not worktree.storage:
        # That turn can change only its own files, which are not those of a worktree inside its folder.
        inner = worktree.root if worktree.root.is_relative_to(storage.root) else None
        places = {
            p
            for p in now
            if Path(p).is_relative_to(storage.root) and not (inner and Path(p).is_relative_to(inner))
        }
    for place in places:
        if start.get(place) != now.get(place):
            yield ChangedHook(place, _name(worktree, place), start.get(place, ""), now.get(place, ""))


def _fingerprints(worktree: Worktree) -> Fingerprints:
    files = [file for pattern in (*_CONFIGURATION, *_ALSO_RUN) for file in worktree.root.glob(pattern)]
    for folder in (hooks_folder(worktree), *(worktree.root / name for name in _FOLDERS)):
        # Top level first, so that the hooks themselves are never the ones past the limit.
        files += [*folder.glob("*"), *sorted(folder.glob("*/*"))[:_MOST_FILES]]
    return {
        canonical_path(file.parent, file.name): _fingerprint(file)
        for file in files
        if file.suffix not in (".sample", ".pyc") and file.is_file() and os.access(file, os.R_OK)
    }


def _fingerprint(file: Path) -> str:
    return f"{os.access(file, os.X_OK)} {hashlib.sha256(file.read_bytes()).hexdigest()}"


def _name(worktree: Worktree, place: str) -> str:
    return place.removeprefix(f"{worktree.root}/")


def _note(turn: str) -> str:
    return f"hooks of {turn}"
