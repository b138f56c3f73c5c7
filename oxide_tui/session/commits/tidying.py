"""Tidying, with what the git layer cannot do itself: the weak model's help, and the check on each commit."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.agent.events import Notice
from oxide_tui.base.text import count, one_line
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import with_subject
from oxide_tui.git.rewriting.tidy import ProposedCommit, TidyProposal
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from oxide_tui.git.types.views import PlanRefused, StepPlan
from oxide_tui.session.commits.messages import CommitMessageWriter
from oxide_tui.session.commits.tree_checks import TreeChecker
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import Event, ProgressUpdate

_MOST_FOR_THE_MODEL = 40  # commits; a longer proposal keeps the subjects that need no model
_REQUESTS_AT_ONCE = 4


class TidyRunner(Struct, frozen=True):
    """Proposes a tidy, checks its commits and applies it."""

    git: GitContext
    messages: CommitMessageWriter
    checker: TreeChecker
    emit: Callable[[Event], None]

    async def propose(self, scope: TidyScope) -> TidyProposal:
        """Propose commits. The weak model, if there is one, may join some, and writes the new subjects."""
        proposal = await self.git.propose_tidy(scope)
        if not self.messages.has_model or len(proposal.commits) > _MOST_FOR_THE_MODEL:
            return proposal
        # What an earlier tidy has arranged is left so, unless there is newer work.
        is_fresh = any(
            c.is_open and not each.source.is_arranged for c in proposal.commits for each in c.built.visible
        )
        if is_fresh and not scope.as_automatic and sum(commit.is_open for commit in proposal.commits) > 1:
            with suppress(PlanRefused):
                if groups := await self.messages.grouping(proposal.commits):
                    proposal = await self.git.join_commits(proposal, groups)
        slots = asyncio.Semaphore(_REQUESTS_AT_ONCE)

        async def named(commit: ProposedCommit) -> ProposedCommit:
            if not commit.has_new_subject:
                return commit
            async with slots:
                diff = await self.git.diff_of_built(proposal.work, commit.built)
                line = await self.messages.subject_line(
                    commit.turns, diff, proposal.work.head.branch, by_ai=commit.is_by_ai, style=proposal.style
                )
            text = with_subject(commit.outline.message, line).strip() if line else commit.outline.message
            return replace(commit, outline=replace(commit.outline, message=text))

        return replace(proposal, commits=tuple(await asyncio.gather(*map(named, proposal.commits))))

    async def make(
        self,
        stop: StopSignal,
        scope: TidyScope,
        outlines: Sequence[CommitOutline],
        work: BranchWork,
        *,
        check: bool = False,
        dry_run: bool = False,
    ) -> StepPlan:
        """Make these commits, and return the plan with every remark for the user in its notes."""
        plan = await stop.cancels(self.git.plan_tidy(scope, outlines, work))
        notes = [*plan.notes, *(await self._check_each(stop, plan) if check else ())]
        if plan.step and not dry_run:
            notes += await stop.hurries(self.git.apply(plan), self.git.interrupt)
            notes.append("No file changed. One undo takes it all back.")
        return replace(plan, notes=tuple(notes))

    async def check_command(self) -> str:
        """Return `checks.command`, or refuse if there is none."""
        line = await self.checker.configured_command()
        if not line:
            raise PlanRefused(
                "There is no check to run. Set one, as in `oxide config set checks.command pytest`, or agree "
                "in the app to the one that the repository proposes."
            )
        return line

    async def _check_each(self, stop: StopSignal, plan: StepPlan) -> Sequence[str]:
        """Run `checks.command` on each commit that a plan would make, and refuse at the first that fails."""
        line = await stop.cancels(self.check_command())
        trees, shown = await stop.cancels(self.git.write_trees(plan)), one_line(line, 60)
        caveats: set[str] = set()
        for number, tree in enumerate(trees, len(plan.commits) - len(trees) + 1):
            self.emit(ProgressUpdate(f"Checking commit {number} of {len(plan.commits)}"))
            result = await stop.cancels(self.checker.run(tree, line))
            for caveat in set(result.caveats) - caveats:
                self.emit(Notice(caveat, "warning"))
                caveats.add(caveat)
            if not result.passed:
                subject = one_line(plan.commits[number - 1].subject, 72)
                raise PlanRefused(
                    f'The check `{shown}` fails ({result.summary}) on commit {number}, "{subject}". Nothing '
                    f"was changed. Fold or move that commit, or fix the cause.\n{result.output}".strip()
                )
        return [f"The check `{shown}` passes on {count(len(trees), 'new commit')}."] if trees else []
