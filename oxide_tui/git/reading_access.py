"""The part of `GitContext` that reads the record, and corrects who made a change."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oxide_tui.git.access import WorktreeAccess, mutating, read_only, reads, under_lock

if TYPE_CHECKING:
    from oxide_tui.git.plumbing.checkouts import ScratchCheckout
    from oxide_tui.git.types import views
    from oxide_tui.git.types.attached import AgentActivity
    from oxide_tui.git.types.bisect import PastFiles
    from oxide_tui.git.types.patch import Diff, Target


class ReadingAccess(WorktreeAccess):
    @read_only
    def status(self) -> views.RepositoryStatus:
        from oxide_tui.git.plumbing import status

        return status.summary(self._worktree)

    @read_only
    def changed_files(self) -> list[views.ChangedFile]:
        from oxide_tui.git.plumbing import status

        return status.changed_files(self._worktree)

    @read_only
    def list_files(self) -> list[str]:
        """List the workspace's files, without ignored ones and litter.

        Unlike all other paths here, these are relative to the workspace.
        """
        from oxide_tui.git.plumbing import status

        return status.list_files(self._worktree)

    @read_only
    def history(
        self, only: views.HistoryFilter | None = None, cursor: int = 0, limit: int = 100
    ) -> views.HistoryPage:
        """Return up to `limit` commits, newest first.

        The first page starts with the uncommitted and undone rows.
        """
        from oxide_tui.git.reading import history

        return history.page(self._worktree, only, cursor, limit)

    @read_only
    def turns(self, limit: int | None = None) -> list[views.TurnInfo]:
        """List this branch's turns that changed something and are not undone, newest first."""
        from oxide_tui.git.recording import turns

        return turns.list_turns(self._worktree, limit)

    @read_only
    def turn_states(self, ids: Sequence[str]) -> dict[str, views.TurnInfo]:
        """Return those of the turns that changed something, by id, in whatever state they are."""
        from oxide_tui.git.recording import turns

        return turns.by_id(self._worktree, ids)

    @read_only
    def resolve(self, name: str | None, *, anywhere: bool = False) -> Target:
        """Return the target that a turn's id or a commit's name stands for; by default the newest turn.

        With `anywhere`, it may be a turn of another worktree, which can be shown but not taken back.
        """
        from oxide_tui.git.recording import turns

        return turns.resolve(self._worktree, name, anywhere=anywhere)

    @read_only
    def diff(self, target: Target, context: int = 3) -> Diff:
        from oxide_tui.git.reading import targets

        return targets.diff(self._worktree, target, context)

    @read_only
    def why(
        self, path: str, line: int, target: Target | None = None, old_side: bool = False
    ) -> views.LineOrigin:
        """Find who wrote a line of the working file, or of one side of `target`'s diff."""
        from oxide_tui.git.reading import why

        return why.origin(self._worktree, path, line, target, old_side)

    @read_only
    def blame(self, path: str, target: Target | None = None, old_side: bool = False) -> views.FileBlame:
        from oxide_tui.git.reading import why

        return why.blame(self._worktree, path, target, old_side)

    @reads
    def versions(self, path: str) -> list[views.FileVersion]:
        """List a file's versions, newest first."""
        from oxide_tui.git.reading import moments
        from oxide_tui.git.recording import open_work

        open_work.catch_up(self._worktree, always=True)
        return moments.versions(self._worktree, path)

    @read_only
    def diff_of_versions(self, path: str, old: str | None, new: str) -> Diff:
        """Compare two of the versions that `versions` lists."""
        from oxide_tui.git.reading import targets

        return targets.between_versions(self._worktree, path, old, new)

    @reads
    def content_at(self, place: str) -> bytes:
        """Read a file as it was, given as `WHEN:PATH` with the path as the user types it."""
        from oxide_tui.git.reading import moments
        from oxide_tui.git.recording import open_work

        open_work.catch_up(self._worktree, always=True)
        return moments.content_at(self._worktree, place)

    @mutating
    def settle_author(self, turn: str, paths: Sequence[str] = (), *, by_agent: bool) -> list[str]:
        """Record who made a turn's uncertain changes, or its changes to `paths`. Returns the files."""
        from oxide_tui.git.recording import corrections

        return corrections.of_turn(self._worktree, turn, paths, by_agent=by_agent)

    @mutating
    def give_to_the_agent(self, after: int, through: int, paths: Sequence[str] = ()) -> list[str]:
        """Attribute the user's edits in a stretch of the log to the turn before them."""
        from oxide_tui.git.recording import corrections

        return corrections.give_to_the_agent(self._worktree, after, through, paths)

    @under_lock
    def sync_notes(self) -> int:
        from oxide_tui.git.attribution import notes

        return notes.sync(self._worktree)

    @read_only
    def reversals_since(self, moment: float) -> list[views.ReversalSummary]:
        from oxide_tui.git.recording import turns

        return turns.reversals_since(self._worktree, moment)

    @read_only
    def audit_log(self, count: int = 20) -> list[views.AuditEntry]:
        from oxide_tui.git.storage import audit

        return audit.last(self.location, count)

    @read_only
    def activity(self, after: int = 0) -> dict[int, AgentActivity]:
        """Return what attached agents have done lately, keyed by a rising number above `after`."""
        return self._worktree.journal.activity(after)

    @read_only
    def checks(self) -> list[views.HealthCheck]:
        from oxide_tui.git.reading import health

        return health.checks(self._worktree)

    @read_only
    def check_out(self, tree: str | PastFiles, scratch: Path) -> ScratchCheckout:
        """Write a tree or commit into the empty folder `scratch`. `TreeChecker` runs a command on it."""
        from oxide_tui.git.plumbing import checkouts

        return checkouts.check_out(self._worktree, tree, scratch)

    @read_only
    def working_tree(self) -> str:
        """Return the tree id of the working files, or an empty string if it cannot be had."""
        from oxide_tui.git.plumbing import checkouts

        return checkouts.working_tree(self._worktree)
