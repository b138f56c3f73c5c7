"""A scratch folder that a sandboxed program sees in place of a real one."""

from pathlib import Path

from msgspec import Struct


class StandIn(Struct, frozen=True):
    """The program finds `folder` at the path `place`, and can change nothing of the real one."""

    place: Path
    folder: Path
    borrowed: tuple[Path, ...] = ()  # paths below `place` that show what is really there

    def source_of(self, path: Path) -> Path:
        """Where the contents that the program sees at `path` come from."""
        if not path.is_relative_to(self.place) or any(map(path.is_relative_to, self.borrowed)):
            return path
        return self.folder / path.relative_to(self.place)
