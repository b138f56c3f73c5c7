"""From a finished turn to its commit: the review, the commit, its branch and the push."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from oxide_tui.agent.events import Notice
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import branch_name
from oxide_tui.git.types.patch import OfTurn, Pick
from oxide_tui.git.types.views import CommitStopped, Committed, Draft, TurnInfo
from oxide_tui.llm.model import Models
from oxide_tui.session.events import Event, Frontend, NoteForModel, Outcome, Progress, Review
from oxide_tui.session.interruption import interrupted, see_through, stop_if_interrupted
from oxide_tui.session.memory import dropped_note
from oxide_tui.session.messages import Messages
from oxide_tui.text import count, some

INTERRUPTED = "The turn was interrupted."
_STAYS = "The edits stay, and can be undone."
_UNCHANGED = Outcome("nothing", "No files changed.")


class Committer:
    def __init__(
        self, git: GitContext, models: Models, frontend: Frontend, emit: Callable[[Event], None]
    ) -> None:
        self.messages = Messages(git, models, emit)
        self._git = git
        self._frontend = frontend
        self._emit = emit
        # The words that a new branch is named from: empty for the turn's own, None where none is wanted.
        self._branch_request: str | None = "" if git.config.settings.commit.branch else None
        self._branching_turn = ""

    def start_branch(self, request: str) -> None:
        self._branch_request, self._branching_turn = request, ""

    async def end_turn(self, turn: TurnInfo) -> Outcome:
        """Commit a turn that finished, as the settings say by now."""
        if self._git.config.refresh():
            self._git.publish()
        settings = self._git.config.settings.commit
        if not (turn.files and settings.auto):
            return await self.leave(turn, "Auto-commit is off.")
        try:
            outcome = await self.commit(turn.id, review=settings.review)
        except asyncio.CancelledError:
            return await self.leave(turn, INTERRUPTED)
        return await self.push_after(outcome, turn.id)

    async def leave(self, turn: TurnInfo, reason: str) -> Outcome:
        if not turn.files:
            return _UNCHANGED
        await see_through(self._git.note_skip(turn, reason))
        if turn.commit:
            return Outcome("uncommitted", f"{reason} Its commits and any later edits stay, and undo as one.")
        way_back = await self._only_revert(turn.id) or "The edits are uncommitted, and can be undone."
        return Outcome("uncommitted", f"{reason} {way_back}")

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
            return _stopped(error, f"{error} {await self._only_revert(turn) or _STAYS}")

    async def push_after(self, outcome: Outcome, turn: str = "") -> Outcome:
        settings = self._git.config.settings
        if not (outcome.status == "committed" and settings.commit.auto and settings.push.auto):
            return outcome
        if interrupted():
            return replace(outcome, push_error="Not pushed, since you interrupted. The commit stands.")
        self._emit(Progress("Pushing"))
        try:
            await see_through(self._git.push(turn), self._git.interrupt)
        except OxideError as error:
            return replace(outcome, push_error=str(error))
        return replace(outcome, pushed=True)

    async def commit_for_user(self, message: str, paths: Sequence[str] | None) -> Outcome:
        git = self._git
        diff = await git.dirty_diff(paths)
        message = message.strip() or await self.messages.for_users_work(diff, (await git.status()).branch)
        self._emit(Progress("Committing"))
        try:
            return _committed(await see_through(git.dirty_commit(message, paths), git.interrupt))
        except CommitStopped as error:
            return _stopped(error, str(error))

    async def _only_revert(self, turn: str | None) -> str:
        """What to offer in place of undo, where a program moved HEAD during the turn."""
        found = (await see_through(self._git.turn_states([turn]))).get(turn) if turn else None
        if found and found.notes and found.state == "done":
            try:
                await see_through(self._git.plan_undo(found.id, dry_run=True))
            except Refused:
                return f"The edits stay. Undo cannot take them back, but `oxide revert {found.id}` can."
        return ""

    async def _message(self, draft: Draft, *, one_edit: bool) -> str:
        return self.messages.for_edit(draft) if one_edit else await self.messages.for_turns(draft)

    async def _dirty_subject(self, draft: Draft) -> str:
        return await self.messages.for_users_work(draft.dirty_diff, draft.branch)

    async def _reviewed(self, turn: str, draft: Draft, offered: str, dirty_subject: str) -> Outcome:
        verdict = await self._frontend.review(Review(turn, await self._git.diff(OfTurn(turn)), offered))
        if verdict.choice == "undo":
            await see_through(self._git.undo(turn))
            return Outcome("undone", "Undone at review.")
        message = verdict.message.strip() or offered
        if verdict.dropped:
            await see_through(self._git.drop(turn, verdict.dropped))
            self._emit(Notice(f"Dropped at review: {some([_dropped(pick) for pick in verdict.dropped])}."))
            self._emit(NoteForModel(dropped_note(verdict.dropped)))
            stop_if_interrupted()
            whole, draft = draft, await self._git.prepare_commit(turn)
            if not draft.files:
                return Outcome("nothing", "Nothing is left to commit after the review.", notes=draft.kept_out)
            # As they were, the messages would still describe what was dropped.
            if verdict.choice == "commit" and message.strip() == offered.strip():
                message = await self.messages.for_turns(draft)
            if verdict.choice == "commit" and draft.dirty_diff != whole.dirty_diff:
                dirty_subject = await self._dirty_subject(draft)
        if verdict.choice == "keep":
            return await self.leave(draft.turns[-1], "Kept at review.")
        return await self._land(draft, message, dirty_subject)

    async def _land(self, draft: Draft, message: str, dirty_subject: str) -> Outcome:
        self._emit(Progress("Committing"))
        branch = await self._new_branch(draft)
        landing = self._git.ai_commit(draft, message, dirty_subject, branch)
        committed = await see_through(landing, self._git.interrupt)
        if branch:
            self._branching_turn = draft.turns[-1].id
        return _committed(committed, draft.kept_out)

    async def _new_branch(self, draft: Draft) -> str:
        """Undoing the turn that made the branch removes it, so the next commit then needs one again."""
        if self._branch_request is None:
            return ""
        if self._branching_turn:
            made_by = (await self._git.turn_states([self._branching_turn])).get(self._branching_turn)
            if made_by and made_by.state not in ("undone", "dropped"):
                return ""
        return branch_name(self._branch_request or draft.turns[0].prompt)


def _dropped(pick: Pick) -> str:
    return f"{count(len(pick.hunks), 'hunk')} of {pick.path}" if pick.hunks else pick.path


def _nothing(draft: Draft, turn: str | None) -> Outcome:
    if draft.kept_out:
        return Outcome("nothing", f"Nothing to commit. {_STAYS}", notes=draft.kept_out)
    return Outcome("nothing", "Nothing to commit." if turn else "There is no uncommitted turn to commit.")


def _stopped(error: OxideError, reason: str) -> Outcome:
    cause, output = (error.cause, error.output) if isinstance(error, CommitStopped) else ("failed", "")
    return Outcome("stopped", reason, cause, output)


def _committed(committed: Committed, kept_out: tuple[str, ...] = ()) -> Outcome:
    return Outcome(
        "committed",
        commit=committed.commit,
        subject=committed.subject,
        dirty_commit=committed.dirty_commit,
        dirty_subject=committed.dirty_subject,
        notes=kept_out + committed.notes,
    )
