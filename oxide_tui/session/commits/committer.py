"""Committing a finished turn: the review, the commit, its branch and the push."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.agent.events import Notice
from oxide_tui.base.text import count, some
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import Interrupted, OxideError, Refused
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import branch_name
from oxide_tui.git.types.patch import DiffSelection, OfTurn
from oxide_tui.git.types.rewrites import TidyScope
from oxide_tui.git.types.views import CommitDraft, CommitResult, CommitStopped, NothingToTidy, TurnInfo
from oxide_tui.session.commits.messages import CommitMessageWriter
from oxide_tui.session.commits.tree_checks import TreeChecker
from oxide_tui.session.control.questions import QuestionQueue
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import (
    CommitOutcome,
    CommitReview,
    Event,
    NoteForModel,
    ProgressUpdate,
    ReviewVerdict,
)
from oxide_tui.session.prompting.history import dropped_note

if TYPE_CHECKING:
    from oxide_tui.session.commits.tidying import TidyRunner

_STAYS = "The edits stay, and can be undone."
_PASSED_EARLIER = (
    "It passed on the working files, so the commit lacks something that it needs: "
    "uncommitted work of yours, a file that is kept out, or what was dropped at review."
)


class BranchRequest(Struct):
    words: str | None  # that a new branch is named from: empty for the turn's own, None where none is wanted
    turn: str = ""  # whose commit made it


class PassedCheck(Struct, frozen=True):
    """The check that a turn passed, which its commit is held to."""

    line: str
    trees: set[str]  # those that it has passed on


class TurnCommitter(Struct, frozen=True):
    """Makes the commits of one job. A `stop` before a commit has begun raises `Interrupted`."""

    git: GitContext
    config: LayeredConfig
    messages: CommitMessageWriter
    questions: QuestionQueue
    branching: BranchRequest
    emit: Callable[[Event], None]
    stop: StopSignal
    checker: TreeChecker
    check: PassedCheck | None = None

    async def end_turn(self, turn: TurnInfo, check: PassedCheck | None) -> CommitOutcome | None:
        """Commit a turn that finished, if the settings say so by now."""
        self.config.refresh()
        settings = self.config.settings.commit
        if not (turn.files and settings.auto):
            return None
        return await replace(self, check=check).commit(turn.id, review=settings.review)

    async def leave(self, turn: TurnInfo, reason: str) -> CommitOutcome:
        await self.git.note_skip(turn, reason)
        left = CommitOutcome("uncommitted", reason)
        if turn.commit:
            return await self._with_undo_advice(
                left, turn.id, "Its commits and any later edits stay. One undo takes them all back."
            )
        return await self._with_undo_advice(left, turn.id, "The edits are uncommitted, and can be undone.")

    async def commit(
        self, turn: str, *, paths: Sequence[str] | None = None, review: bool = False
    ) -> CommitOutcome:
        """Commit a turn, or only its `paths` as one edit."""
        try:
            draft = await self.stop.cancels(self.git.prepare_commit(turn, paths))
            if not draft.files:
                return await self._nothing(draft, turn)
            message, dirty_subject = await self.stop.cancels(
                self._messages(draft, one_edit=paths is not None)
            )
            if review:
                return await self._reviewed(turn, draft, message, dirty_subject)
            return await self._land(draft, message, dirty_subject)
        except Interrupted:
            raise
        except OxideError as error:
            return await self._with_undo_advice(_stopped(error), turn, _STAYS)

    async def commit_all(self, tidier: "TidyRunner") -> CommitOutcome:
        """Commit every uncommitted turn that has ended, grouped as a tidy would group them."""
        git, scope = self.git, TidyScope(as_automatic=True)
        try:
            proposal = await self.stop.cancels(tidier.propose(scope))
            prompts = [turn.prompt for commit in proposal.commits for turn in commit.turns]
            scope = replace(scope, new_branch=await self._new_branch(next(iter(prompts), "")))
            plan = await self.stop.cancels(git.plan_tidy(scope, proposal.outlines, proposal.work))
            if not (plan.step and plan.step.commits):
                return CommitOutcome("nothing", "Nothing to commit.", notes=plan.notes)
            self.emit(ProgressUpdate("Committing"))
            self.stop.check()
            _, *notes = await self.stop.hurries(git.apply(plan), git.interrupt)
        except NothingToTidy as nothing:
            reason = "Nothing to commit." if nothing.notes else "There is no uncommitted turn to commit."
            return CommitOutcome("nothing", reason, notes=nothing.notes)
        except Interrupted:
            raise
        except OxideError as error:
            cause = error.__cause__ if isinstance(error.__cause__, CommitStopped) else error
            return await self._with_undo_advice(_stopped(cause), None, _STAYS)
        if scope.new_branch:
            self.branching.turn = plan.step.joins
            notes.append(f"Started the branch {(await git.status()).branch}.")
        last, *earlier = (row for row in (await git.history(limit=len(plan.commits))).rows if row.commit)
        dirty = earlier.pop() if earlier and earlier[-1].kind == "dirty" else None
        notes[:0] = (*(f"Before that: {row.key[:7]} {row.subject}" for row in earlier), *plan.notes)
        made = CommitResult(last.key, last.subject, notes=tuple(notes))
        return _committed(
            replace(made, dirty_commit=dirty.key, dirty_subject=dirty.subject) if dirty else made
        )

    async def push_after(self, outcome: CommitOutcome, turn: str = "") -> CommitOutcome:
        settings = self.config.settings
        if not (outcome.status == "committed" and settings.commit.auto and settings.push.auto):
            return outcome
        if self.stop.requested:
            return replace(outcome, push_error="Not pushed, since you interrupted. The commit stands.")
        self.emit(ProgressUpdate("Pushing"))
        try:
            await self.stop.hurries(self.git.push(turn), self.git.interrupt)
        except OxideError as error:
            return replace(outcome, push_error=str(error))
        return replace(outcome, pushed=True)

    async def commit_for_user(
        self, message: str, paths: Sequence[str | DiffSelection] | None
    ) -> CommitOutcome:
        git = self.git
        diff = await self.stop.cancels(git.dirty_diff(paths))
        if not (message := message.strip()):
            branch = (await git.status()).branch
            message = await self.stop.cancels(self.messages.for_users_work(diff, branch))
        self.emit(ProgressUpdate("Committing"))
        try:
            return _committed(await self.stop.hurries(git.dirty_commit(message, paths), git.interrupt))
        except CommitStopped as error:
            return _stopped(error)

    async def _now(self, turn: str | None) -> TurnInfo | None:
        return (await self.git.turn_states([turn])).get(turn) if turn else None

    async def _with_undo_advice(self, outcome: CommitOutcome, turn: str | None, usual: str) -> CommitOutcome:
        """Add to an outcome how its edits can be taken back now.

        Another process may have undone them meanwhile, or a program may have moved HEAD.
        """
        found = await self._now(turn)
        if found and found.is_undone:
            return CommitOutcome(
                "undone", "Another oxide has undone this turn, so nothing is left to commit."
            )
        if found and found.notes and found.state == "done":
            try:
                await self.git.plan_undo(found.id, dry_run=True)
            except Refused:
                usual = f"The edits stay. Undo cannot take them back, but `oxide revert {found.id}` can."
        return replace(outcome, reason=f"{outcome.reason} {usual}".rstrip())

    async def _nothing(self, draft: CommitDraft, turn: str) -> CommitOutcome:
        nothing = CommitOutcome("nothing", "Nothing to commit.", notes=draft.kept_out)
        return await self._with_undo_advice(nothing, turn, _STAYS if draft.kept_out else "")

    async def _messages(self, draft: CommitDraft, *, one_edit: bool) -> tuple[str, str]:
        if one_edit:
            return self.messages.for_edit(draft), await self._dirty_subject(draft)
        return await asyncio.gather(self.messages.for_turns(draft), self._dirty_subject(draft))

    async def _dirty_subject(self, draft: CommitDraft) -> str:
        return await self.messages.for_users_work(draft.dirty_diff, draft.branch)

    async def _reviewed(
        self, turn: str, draft: CommitDraft, offered: str, dirty_subject: str
    ) -> CommitOutcome:
        review = CommitReview(turn, await self.git.diff(OfTurn(turn)), offered)
        verdict: ReviewVerdict = await self.stop.cancels(self.questions.ask(review))
        if verdict.choice == "undo":
            await self.git.undo(turn)
            return CommitOutcome("undone", "Undone at review.")
        message = verdict.message.strip() or offered
        if verdict.dropped:
            await self.git.drop(turn, verdict.dropped)
            self.emit(Notice(f"Dropped at review: {some([_dropped(pick) for pick in verdict.dropped])}."))
            self.emit(NoteForModel(dropped_note(verdict.dropped)))
            whole, draft = draft, await self.git.prepare_commit(turn)
            if not draft.files:
                return CommitOutcome(
                    "nothing", "Nothing is left to commit after the review.", notes=draft.kept_out
                )
            # As they were, the messages would still describe what was dropped.
            if verdict.choice == "commit" and message.strip() == offered.strip():
                message = await self.stop.cancels(self.messages.for_turns(draft))
            if verdict.choice == "commit" and draft.dirty_diff != whole.dirty_diff:
                dirty_subject = await self.stop.cancels(self._dirty_subject(draft))
        if verdict.choice == "keep":
            return await self.leave(draft.turns[-1], "Kept at review.")
        return await self._land(draft, message, dirty_subject)

    async def _land(self, draft: CommitDraft, message: str, dirty_subject: str) -> CommitOutcome:
        branch, check = await self._new_branch(draft.turns[0].prompt), self.check

        def commit(_: object = None) -> Awaitable[CommitResult]:
            self.emit(ProgressUpdate("Committing"))
            self.stop.check()
            making = self.git.ai_commit(
                draft, message, dirty_subject, branch, passed=check.trees if check else None
            )
            return self.stop.hurries(making, self.git.interrupt)

        if check:
            try:
                committed = await self.checker.commit_if_passing(check.line, check.trees, commit, self.stop)
            except CommitStopped as stopped:
                if stopped.cause != "check":
                    raise
                await self.git.note_skip(draft.turns[-1], str(stopped))
                raise CommitStopped(f"{stopped} {_PASSED_EARLIER}", "check", stopped.output) from None
        else:
            committed = await commit()
        if branch:
            self.branching.turn = draft.turns[-1].id
        return _committed(committed, draft.kept_out)

    async def _new_branch(self, prompt: str) -> str:
        """Return the name of the branch that the next commit starts, or "" if it starts none.

        Undoing the turn that made the branch removes it, so the next commit then needs one again.
        """
        made_by = await self._now(self.branching.turn)
        if self.branching.words is None or (made_by and not made_by.is_undone):
            return ""
        return branch_name(self.branching.words or prompt)


def _dropped(pick: DiffSelection) -> str:
    return f"{count(len(pick.hunks), 'hunk')} of {pick.path}" if pick.hunks else pick.path


def _stopped(error: OxideError) -> CommitOutcome:
    cause, output = (error.cause, error.output) if isinstance(error, CommitStopped) else ("failed", "")
    return CommitOutcome("stopped", str(error), cause, output)


def _committed(committed: CommitResult, kept_out: tuple[str, ...] = ()) -> CommitOutcome:
    return CommitOutcome(
        "committed",
        commit=committed.commit,
        subject=committed.subject,
        dirty_commit=committed.dirty_commit,
        dirty_subject=committed.dirty_subject,
        notes=kept_out + committed.notes,
    )
