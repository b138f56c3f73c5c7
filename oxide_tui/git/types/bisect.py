"""The states that a bisect tries."""

from msgspec import Struct

from oxide_tui.git.types.records import FileState, FileWrite
from oxide_tui.git.types.views import TurnInfo


class PastFiles(Struct, frozen=True):
    """How a worktree once differed from a commit, or from an empty folder."""

    commit: str | None
    states: dict[str, FileState | None]
    large: tuple[str, ...] = ()  # files that are taken from the worktree as they are now


class SuspectChange(Struct, frozen=True):
    """A change that may have broken something: a step, or all that happened between two steps."""

    step: TurnInfo | None
    writes: tuple[FileWrite, ...]  # one for each path, from before it to after it
    since: int  # the last sequence of the log before it
    until: int  # and its own last


class SuspectList(Struct, frozen=True):
    now: PastFiles
    suspects: tuple[SuspectChange, ...]  # oldest first

    def files_after(self, count: int) -> PastFiles:
        """Return the files as they were after the first `count` suspects."""
        earlier = {w.path: w.before for suspect in reversed(self.suspects[count:]) for w in suspect.writes}
        return PastFiles(self.now.commit, self.now.states | earlier, self.now.large)
