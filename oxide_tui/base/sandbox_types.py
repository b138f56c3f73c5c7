"""The types that the git layer and the sandbox share, since neither imports the other."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

from msgspec import Struct


class ScratchMount(Struct, frozen=True):
    """A scratch `folder` that a sandboxed program finds at `place`, so that it cannot change the real one."""

    place: Path
    folder: Path
    borrowed: tuple[Path, ...] = ()  # paths below `place` that show what is really there

    @classmethod
    def copy_of(cls, place: Path, folder: Path, copied: Sequence[str] = ()) -> Self:
        """Copy the files of `place` and the paths `copied` to `folder`. Its other subfolders are borrowed."""
        folder.mkdir()
        own = {Path(path).parts[0] for path in copied}
        borrowed = [path for path in place.iterdir() if path.is_dir() and path.name not in own]
        for path in (*place.iterdir(), *(place / name for name in copied)):
            copy = folder / path.relative_to(place)
            if path.is_file():
                copy.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # a lock, which has gone meanwhile
                    shutil.copy2(path, copy)
        for name in (name for name in copied if (place / name).is_dir()):
            shutil.copytree(place / name, folder / name, symlinks=True, dirs_exist_ok=True)
        return cls(place, folder, tuple(borrowed))

    def source_of(self, path: Path) -> Path:
        """Where the contents that the program sees at `path` come from."""
        if not path.is_relative_to(self.place) or any(map(path.is_relative_to, self.borrowed)):
            return path
        return self.folder / path.relative_to(self.place)


class HookSandbox(Protocol):
    """The sandbox that git hooks run in."""

    def problem(self) -> str | None:
        """Return why no sandbox can run here, or None if one can."""

    def obstacle(self, output: str) -> str:
        """Explain how the sandbox blocked a hook that failed with `output`. Empty if it did not."""

    def launcher(
        self,
        git_folders: Sequence[Path],
        readable: Sequence[Path],
        writable: Sequence[Path],
        scratch_mounts: Sequence[ScratchMount],
        variables: Mapping[str, str],
    ) -> list[str]:
        """Return the arguments to put before a command to run it in the sandbox, at the worktree's root."""
