"""Opening a folder: making sure that the state kept under its path is its own, wherever it has been."""

import fcntl
import json
import os
from contextlib import closing, suppress
from itertools import takewhile
from pathlib import Path

from oxide_tui.config.folders import folder_for, make_private, open_private, state_folder, write_private
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git.program.location import RepositoryLocation, locate, real_folder
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.identity import (
    FILE,
    FolderIdentity,
    identities,
    state_folder_of,
    write_identity_files,
)


def open_folder(folder: str | Path = ".") -> RepositoryLocation:
    """Locate a folder, and bring its stored state along if it has moved.

    Use this in place of `locate` before reading or writing turns, sessions or switches.
    """
    location = _locate_recorded(folder)
    try:
        for kind, now in identities(location):
            was = FolderIdentity.stored_in(state_folder_of(kind, now))
            if was != now and (was or _state_before_move(kind, now)):
                _move_state(location, kind, now)
    except OSError as error:
        name = error.filename or state_folder()
        raise OxideError(f"Cannot use {name}: {error.strerror}. Check the disk and permissions.") from error
    write_identity_files(location)
    return location


def remake_if_removed(folder: str | Path) -> bool:
    """Make an empty folder where a turn removed a whole worktree, to undo that. Says if it did."""
    root = real_folder(folder, strict=False)
    if not os.path.lexists(root) and folder_for("worktrees", root).is_dir():
        from oxide_tui.git.recording import lost_repositories

        with suppress(OSError):  # opening it says why
            if lost_repositories.has_work_to_undo(root):
                root.mkdir(parents=True)
                return True
    return False


def _locate_recorded(folder: str | Path) -> RepositoryLocation:
    """Locate a folder, but keep to the worktree around it if a turn has removed or broken its repository."""
    workspace, location, failure = real_folder(folder), None, None
    try:
        location = locate(folder)
    except UsageError:
        raise
    except OxideError as error:  # such as a `.git` file that points to nothing
        failure = error
    around = location.root if location and location.git_folder else None
    for root in takewhile(lambda root: root != around, (workspace, *workspace.parents)):
        is_recorded = (folder_for("worktrees", root) / "store/repositories").is_dir()
        if is_recorded and (failure or not _has_repository(root)):
            from oxide_tui.git.recording import lost_repositories

            if _has_repository(root) and (refused := lost_repositories.refused_after_turn(workspace, root)):
                return refused
            if lost_repositories.awaits_undo(root, around):
                return RepositoryLocation(workspace, root)
    if location is None:
        raise failure or AssertionError
    return location


def _has_repository(root: Path) -> bool:
    return git_folders.is_whole(git_folders.pointed_to(root / ".git") or root / ".git")


def _was_replaced_by_us(location: RepositoryLocation, now: FolderIdentity) -> bool:
    """Whether a turn's command or a step of ours put this repository here, and not the user."""
    from oxide_tui.git.recording import lost_repositories

    roots = {location.root, location.repository}
    return any(lost_repositories.is_being_replaced(root, now.born / 1e9) for root in roots)


def _displaced_path(identity: FolderIdentity) -> Path:
    """Return a path that no real folder has, under which displaced state is kept for its owner."""
    return Path(f"{identity.path}\n{identity.inode} {identity.born}")


def _state_before_move(kind: str, now: FolderIdentity) -> Path | None:
    home = state_folder_of(kind, now)
    if home.is_dir() and not (home / FILE).exists():
        return None  # in use already, and never replaced on a guess
    others = (file.parent for file in state_folder().glob(f"{kind}/*/{FILE}") if file.parent != home)
    return next(
        (each for each in others if (was := FolderIdentity.stored_in(each)) and now.has_moved_from(was)), None
    )


def _move_state(location: RepositoryLocation, kind: str, now: FolderIdentity) -> None:
    """Set aside state that belongs to an earlier folder at this path, and move this folder's own here.

    Each step can be repeated and the identity is written last, so the next start finishes after a kill.
    """
    home = state_folder_of(kind, now)
    with open(make_private(state_folder()) / "moving.lock", "a", opener=open_private) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        was = FolderIdentity.stored_in(home)
        if not (was and now.is_unchanged(was)):
            source = _state_before_move(kind, now)
            if was and (source or not now.succeeds(was)) and not _was_replaced_by_us(location, now):
                if kind == "worktrees":
                    _rename_worktree(location, [Path(was.path)], _displaced_path(was))
                home.rename(folder_for(kind, _displaced_path(was)))
            if source and not home.exists():
                source.rename(home)
        if not (was := FolderIdentity.stored_in(home)):
            return
        if kind == "worktrees":
            _rename_worktree(location, [Path(was.path), _displaced_path(was)], Path(now.path))
        if was.path != now.path:
            _rename_paths(location, Path(was.path), Path(now.path))
        with suppress(*([OxideError] if was.path == now.path else [])):  # looking works on a full disk
            now.store_in(home)


def _rename_worktree(location: RepositoryLocation, names: list[Path], new: Path) -> None:
    from oxide_tui.git.repository import RepositoryRecord

    # A damaged record is reported where it is needed.
    with closing(RepositoryRecord(location)) as repository, suppress(OxideError):
        repository.rename_worktree([name for name in names if name != new], new)


def _rename_paths(location: RepositoryLocation, old: Path, new: Path) -> None:
    from oxide_tui.git.repository import RepositoryRecord

    def renamed(name: str) -> str:
        path = Path(name)
        is_done = new.is_relative_to(old) and path.is_relative_to(new)
        return str(new / path.relative_to(old)) if path.is_relative_to(old) and not is_done else name

    with closing(RepositoryRecord(location)) as repository:
        repository.rename_hooks(renamed)
    for file in repository.folder.glob("sessions/*.json"):
        with suppress(ValueError, KeyError, TypeError):  # a damaged summary
            info = json.loads(file.read_bytes())
            write_private(file, json.dumps(info | {"workspace": renamed(info["workspace"])}))
