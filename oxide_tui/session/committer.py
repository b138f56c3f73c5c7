"""From a finished turn to its commit: the subjects, the review, the commit and the push."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from oxide_tui.agent.events import Spent
from oxide_tui.errors import NotCommitted, OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.message import DIRTY_FALLBACK, ai_message, branch_name, fallback_subject, with_subject
from oxide_tui.git.patch import Diff, OfTurn, Pick
from oxide_tui.git.secrets import mask
from oxide_tui.git.views import CommitStopped, Committed, Draft, Plan, TurnInfo
from oxide_tui.llm.model import Model, Models, Usage
from oxide_tui.llm.subjects import write_subject
from oxide_tui.session.events import Event, Frontend, Outcome, Progress, Review
from oxide_tui.text import count, some

_STAYS = "The edits stay, and can be undone."


class Committer:
    def __init__(
        self, git: GitContext, models: Models, frontend: Frontend, emit: Callable[[Event], None]
    ) -> None:
        self._git = git
        self._models = models
        self._frontend = frontend
        self._emit = emit
        # The request that the next commit's new branch is named from; None where no branch is wanted.
        self.branch_request: str | None = "" if git.config.settings.commit.branch else None
        self.notes_for_model: list[str] = []

    async def end_turn(self, turn: TurnInfo) -> Outcome:
        """Commit a turn that finished, as the settings say."""
        settings = self._git.config.settings.commit
        if not turn.files:
            return Outcome("nothing", "No files changed.")
        if not settings.auto:
            return await self.leave(turn, "Auto-commit is off.")
        return await self.push_after(await self.commit(turn.id, review=settings.review), turn.id)

    async def leave(self, turn: TurnInfo, reason: str) -> Outcome:
        await self._git.note_skip(turn, reason)
        return Outcome("uncommitted", f"{reason} The edits are uncommitted, and can be undone.")

    async def commit(
        self, turn: str | None, *, paths: Sequence[str] | None = None, review: bool = False
    ) -> Outcome:
        """Commit a turn, or only its `paths` as one edit. None stands for every uncommitted turn."""
        try:
            draft = await self._git.prepare_commit(turn, paths)
            if not draft.files:
                return _nothing(draft, turn)
            message, dirty_subject = await asyncio.gather(
                self._message(draft, one_edit=paths is not None), self._dirty_subject(draft)
            )
            if review and turn:
                return await self._reviewed(turn, draft, message, dirty_subject)
            return await self._land(draft, message, dirty_subject)
        except OxideError as error:
            return _stopped(error)

    async def push_after(self, outcome: Outcome, turn: str = "") -> Outcome:
        settings = self._git.config.settings
        if not (outcome.status == "committed" and settings.commit.auto and settings.push.auto):
            return outcome
        self._emit(Progress("Pushing"))
        try:
            await self._git.push(turn)
        except OxideError as error:
            return replace(outcome, push_error=str(error))
        return replace(outcome, pushed=True)

    async def commit_for_user(self, message: str, paths: Sequence[str] | None) -> Outcome:
        diff = await self._git.dirty_diff(paths)
        message = message.strip() or await self._subject("", diff) or DIRTY_FALLBACK
        self._emit(Progress("Committing"))
        try:
            return _committed(await self._git.dirty_commit(message, paths))
        except CommitStopped as error:
            return Outcome("stopped", str(error), error.cause, error.output)

    async def squash_message(self, plan: Plan) -> str:
        prompts = "\n".join(turn.prompt for turn in reversed(plan.turns))
        summary = await self._subject(prompts, plan.diff)
        return with_subject(plan.message, summary) if summary else plan.message

    async def _reviewed(self, turn: str, draft: Draft, offered: str, dirty_subject: str) -> Outcome:
        verdict = await self._frontend.review(Review(turn, await self._git.diff(OfTurn(turn)), offered))
        if verdict.choice == "undo":
            await self._git.undo(turn)
            return Outcome("undone", "Undone at review.")
        message = verdict.message.strip() or offered
        if verdict.dropped:
            await self._git.drop(turn, verdict.dropped)
            self.notes_for_model.append(_dropped_note(verdict.dropped))
            draft = await self._git.prepare_commit(turn)
            if not draft.files:
                return Outcome("nothing", "Every change was dropped at review.")
            # An untouched message would still list and describe what was dropped.
            if verdict.choice == "commit" and message.strip() == offered.strip():
                message = await self._message(draft, one_edit=False)
        if verdict.choice == "keep":
            return await self.leave(draft.turns[-1], "Kept at review.")
        return await self._land(draft, message, dirty_subject)

    async def _land(self, draft: Draft, message: str, dirty_subject: str) -> Outcome:
        self._emit(Progress("Committing"))
        wanted = self.branch_request
        branch = "" if wanted is None else branch_name(wanted or draft.turns[0].prompt)
        landing = asyncio.ensure_future(self._git.ai_commit(draft, message, dirty_subject, branch))
        try:
            committed = await asyncio.shield(landing)
        except asyncio.CancelledError:
            # A commit cannot be abandoned half way: stop its hook, and report what came of it.
            self._git.interrupt()
            committed = await landing
        self.branch_request = None
        return _committed(committed, draft.kept_out)

    async def _message(self, draft: Draft, *, one_edit: bool) -> str:
        if one_edit:
            verb = "create" if draft.created == draft.files else "edit"
            summary = f"agent: {verb} {draft.files[0] if len(draft.files) == 1 else count(len(draft.files), 'file')}"
        else:
            prompts = "\n".join(turn.prompt for turn in draft.turns)
            written = await self._subject(prompts, draft.diff, draft.branch)
            summary = written or fallback_subject(draft.turns[-1].prompt)
        return ai_message(
            self._git.config, self._git.location, summary, draft.turns, draft.files, draft.branch
        )

    async def _dirty_subject(self, draft: Draft) -> str:
        return await self._subject("", draft.dirty_diff, draft.branch) or DIRTY_FALLBACK

    async def _subject(self, prompt: str, diff: Diff, branch: str | None = None) -> str | None:
        settings = self._git.config.settings
        if not diff.files:
            return None
        self._emit(Progress("Writing the commit message"))
        subject = await write_subject(
            await self._weak_model(),
            prompt=mask(prompt),
            diff=await asyncio.to_thread(lambda: mask(diff.text())),
            files=[file.path for file in diff.files],
            branch=(await self._git.status()).branch if branch is None else branch,
            instructions=settings.commit.instructions,
            timeout=settings.limits.subject_timeout,
        )
        if subject.usage != Usage():
            self._emit(Spent(subject.usage))
        return subject.text

    async def _weak_model(self) -> Model | None:
        settings = self._git.config.settings
        if settings.weak_model:
            return None if settings.weak_model == "none" else self._models.get(settings.weak_model)
        try:
            return await self._models.weak_for(settings.model) if settings.model else None
        except OxideError:
            return None  # a subject never costs a commit


def _nothing(draft: Draft, turn: str | None) -> Outcome:
    if draft.kept_out:
        return Outcome("nothing", f"Nothing to commit. {_STAYS}", notes=draft.kept_out)
    return Outcome("nothing", "Nothing to commit." if turn else "There is no uncommitted turn to commit.")


def _stopped(error: OxideError) -> Outcome:
    cause, output = (error.cause, error.output) if isinstance(error, CommitStopped) else ("failed", "")
    return Outcome("stopped", f"{error} {_STAYS}", cause, output)


def _committed(committed: Committed, kept_out: tuple[str, ...] = ()) -> Outcome:
    return Outcome(
        "committed",
        commit=committed.commit,
        subject=committed.subject,
        dirty_commit=committed.dirty_commit,
        dirty_subject=committed.dirty_subject,
        notes=kept_out + committed.notes,
    )


def _dropped_note(picks: Sequence[Pick]) -> str:
    whole = [pick.path for pick in picks if not pick.hunks]
    parts = [f"all your changes to {some(whole, 30)}"] if whole else []
    for pick in picks:
        for hunk in pick.hunks:
            lines = "\n".join(line[:200] for line in hunk.lines[:40])
            parts.append(f"this hunk of {pick.path}:\n{lines}")
    return "At review the user dropped, and so removed from the files, " + "\nand ".join(parts)


def exit_status(outcome: Outcome) -> int:
    return NotCommitted.exit_status if outcome.status == "stopped" or outcome.push_error else 0
