"""The part of `GitContext` that gets a branch ready for a pull request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oxide_tui.git.access import WorktreeAccess, read_only, under_lock

if TYPE_CHECKING:
    from oxide_tui.git.attribution.subjects import SubjectStyle
    from oxide_tui.git.reading.branch_summary import BranchSummary
    from oxide_tui.git.rewriting.building import BuiltCommit
    from oxide_tui.git.rewriting.tidy import TidyProposal
    from oxide_tui.git.rewriting.work import BranchWork
    from oxide_tui.git.types.patch import Diff
    from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
    from oxide_tui.git.types.views import StepPlan


class RewriterAccess(WorktreeAccess):
    @under_lock
    def plan_squash(self, turn: str, *, include_mine: bool = False) -> StepPlan:
        from oxide_tui.git.rewriting import squash

        return squash.plan(self._worktree, turn, include_mine)

    @under_lock
    def read_work(self, scope: TidyScope) -> BranchWork:
        from oxide_tui.git.rewriting import tidy

        return tidy.read(self._worktree, scope)

    @under_lock
    def propose_tidy(self, scope: TidyScope) -> TidyProposal:
        """Read the work in scope and group it into commits, with no model."""
        from oxide_tui.git.rewriting import tidy

        return tidy.propose(self._worktree, scope)

    @read_only
    def join_commits(self, proposal: TidyProposal, groups: Sequence[Sequence[int]]) -> TidyProposal:
        """Join a proposal's commits by their numbers. Raises `PlanRefused` if that cannot be built."""
        from oxide_tui.git.rewriting import tidy

        return tidy.join(self._worktree, proposal, groups)

    @read_only
    def diff_of_built(self, work: BranchWork, commit: BuiltCommit) -> Diff:
        from oxide_tui.git.rewriting import tidy

        return tidy.diff(self._worktree, work, commit)

    @under_lock
    def plan_tidy(
        self, scope: TidyScope, outlines: Sequence[CommitOutline], work: BranchWork | None = None
    ) -> StepPlan:
        """Plan the step that makes these commits. It has no step if the branch has just those already."""
        from oxide_tui.git.rewriting import tidy

        return tidy.plan(self._worktree, scope, outlines, work)

    @under_lock
    def write_trees(self, plan: StepPlan) -> list[str]:
        """Return the tree of each commit that a plan would make, so that it can be checked."""
        from oxide_tui.git.committing import new_commits

        return new_commits.write_trees(self._worktree, plan.step) if plan.step else []

    @read_only
    def branch_summary(self, base: str | None) -> BranchSummary:
        """Read what a pull request would say of this branch, against `base` or else the main branch."""
        from oxide_tui.git.reading import branch_summary

        return branch_summary.read(self._worktree, base)

    @under_lock
    def note_check(self, tree: str, command: str, *, passed: bool) -> None:
        """Remember that a command really ran on a tree or commit, for a pull request's description."""
        from oxide_tui.git.reading import branch_summary

        branch_summary.note_check(self._worktree, tree, command, passed)

    @read_only
    def subject_style(self) -> SubjectStyle:
        from oxide_tui.git.attribution import subjects

        return subjects.read_style(self._worktree)
