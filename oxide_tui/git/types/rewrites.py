"""The input to the history rewriter, from a person, an agent or a model."""

from msgspec import Struct


class CommitOutline(Struct, frozen=True):
    """One commit of a plan."""

    message: str  # without the prompts, files and trailers that are added to an AI commit
    # Ids of changes, turns or commits. `ID:2-4,7` stands for those of a change's removed and added lines.
    changes: tuple[str, ...]


class TidyScope(Struct, frozen=True):
    """Which work is tidied."""

    base: str | None = None  # the last commit to leave alone; by default, the one under the oldest turn
    session: str = ""  # only this session's turns are regrouped and committed
    new_branch: str = ""  # the result goes on a new branch of this name, and this one stays as it is
    # As `auto-commit now` does: only ended, uncommitted turns, with the user's lines in commits of their own.
    as_automatic: bool = False
