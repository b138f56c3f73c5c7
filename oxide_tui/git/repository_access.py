"""The part of `GitContext` that reads across the repository's worktrees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from oxide_tui.git.access import WorktreeAccess, read_only

if TYPE_CHECKING:
    from oxide_tui.git.types.attached import AgentActivity, AttachedConversation
    from oxide_tui.git.types.views import TurnInfo


class RepositoryAccess(WorktreeAccess):
    @read_only
    def all_turns(self) -> list[TurnInfo]:
        """List the turns that stand on any branch of any worktree, even a removed one, newest first."""
        from oxide_tui.git.reading import all_worktrees

        return all_worktrees.standing_turns(self._worktree)

    @read_only
    def all_turn_states(self, ids: Sequence[str]) -> dict[str, TurnInfo]:
        from oxide_tui.git.reading import all_worktrees

        return all_worktrees.turn_states(self._worktree, ids)

    @read_only
    def all_activity(self, seen: Mapping[str, int]) -> list[tuple[str, int, AgentActivity]]:
        """List attached agents' news, each with its worktree and its number there, which `seen` takes."""
        from oxide_tui.git.reading import all_worktrees

        return all_worktrees.activity(self._worktree, seen)

    @read_only
    def conversations(self, *, everywhere: bool = False) -> list[AttachedConversation]:
        """List attached agents' sessions in this repository, or in every one, newest first."""
        from oxide_tui.git.reading import all_worktrees

        return all_worktrees.conversations(self._worktree, everywhere=everywhere)

    @read_only
    def forget_conversation(self, session: str) -> None:
        """Remove an attached session's prompts and replies. Its turns stay, as those of our own do."""
        from oxide_tui.git.reading import all_worktrees

        all_worktrees.forget_conversation(session)
