"""Writing commit messages with the weak model, and without it when it gives no subject."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.agent.events import Spent
from oxide_tui.agent.masking import masks_for
from oxide_tui.base.text import count, some
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.attribution import message
from oxide_tui.git.attribution.subjects import SubjectStyle, subject_for, summarize
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.views import CommitDraft, StepPlan, TurnInfo
from oxide_tui.llm.model import ChatModel, ModelSource, TokenUsage
from oxide_tui.llm.subjects import suggest_grouping, write_subject
from oxide_tui.secrets.secret_patterns import mask, without_keys
from oxide_tui.session.events import Event, ProgressUpdate
from oxide_tui.session.prompting.secret_filters import masks_now, readable_diff

if TYPE_CHECKING:
    from oxide_tui.git.rewriting.tidy import ProposedCommit

_MOST_DESCRIBED = 12  # files and prompts of one commit, when the model is asked for a grouping


class CommitMessageWriter(Struct, frozen=True):
    """Writes commit messages, and masks secrets in all that the weak model is sent."""

    git: GitContext
    config: LayeredConfig
    models: ModelSource
    emit: Callable[[Event], None]

    @property
    def has_model(self) -> bool:
        settings = self.config.settings
        return settings.weak_model != "none" and bool(settings.weak_model or settings.model)

    async def for_turns(self, draft: CommitDraft) -> str:
        turns, style = self._hidden(draft.turns), await self.git.subject_style()
        written = await self._subject(turns, draft.diff, draft.branch, style)
        return self._whole(written or subject_for(turns, summarize(draft.diff), style), draft)

    def for_edit(self, draft: CommitDraft) -> str:
        verb = "create" if draft.created == draft.files else "edit"
        what = draft.files[0] if len(draft.files) == 1 else count(len(draft.files), "file")
        return self._whole(f"agent: {verb} {what}", draft)

    async def for_users_work(self, diff: Diff, branch: str) -> str:
        return await self._subject((), diff, branch) or message.DIRTY_FALLBACK

    async def for_squash(self, plan: StepPlan) -> str:
        turns, by_ai = plan.turns[::-1], bool(plan.step and plan.step.commits[-1].role == "ai")
        line = await self.subject_line(turns, plan.diff, turns[-1].branch if turns else "", by_ai=by_ai)
        return message.with_subject(plan.message, line) if line else plan.message

    async def subject_line(
        self,
        turns: Sequence[TurnInfo],
        diff: Diff,
        branch: str,
        *,
        by_ai: bool,
        style: SubjectStyle | None = None,
    ) -> str | None:
        """Return the model's subject, if it gives one. Only an AI commit's follows `commit.subject`."""
        summary = await self._subject(turns, diff, branch, style)
        if not (summary and by_ai):
            return summary
        return message.subject(self.config, self.git.location, summary, turns, len(diff.files), branch)

    async def grouping(self, commits: "Sequence[ProposedCommit]") -> list[list[int]] | None:
        """Ask the model which proposed commits belong together. It sees their prompts and files' names."""
        self.emit(ProgressUpdate("Grouping the work"))
        hide, described = await self.hider(), []
        for commit in commits:
            subject, whose = (
                commit.outline.message.partition("\n")[0],
                "" if commit.is_open else " (the user's)",
            )
            prompts = [
                f"Request: {message.safe_line(turn.prompt, 300)}" for turn in commit.turns[:_MOST_DESCRIBED]
            ]
            files = f"Files: {some(sorted(commit.built.files), _MOST_DESCRIBED)}"
            described.append(hide("\n".join((subject + whose, *prompts, files))))
        if not (model := await self.weak_model()):
            return None
        groups, usage = await suggest_grouping(model, described, self.config.settings.limits.subject_timeout)
        self.note_spent(usage)
        return groups

    async def hider(self) -> Callable[[str], str]:
        """Return the function that masks secrets in what the model is sent."""
        hide = (await asyncio.to_thread(masks_now, self.git.location.root, self.config.settings)).hide
        return lambda text: mask(without_keys(hide(text)))

    async def diff_text(self, diff: Diff) -> str:
        """Return as much of a diff as the model may see."""
        hide, root, settings = await self.hider(), self.git.location.root, self.config.settings
        return await asyncio.to_thread(lambda: hide(readable_diff(diff, root, settings).text()))

    def note_spent(self, usage: TokenUsage) -> None:
        if usage != TokenUsage():
            self.emit(Spent(usage))

    def _hidden(self, turns: Sequence[TurnInfo]) -> list[TurnInfo]:
        hide = masks_for(self.git.location.root).hide  # a prompt may quote a value of `.env`
        return [
            replace(
                turn,
                prompt=hide(turn.prompt),
                reply=hide(turn.reply),
                earlier_prompt=hide(turn.earlier_prompt),
            )
            for turn in turns
        ]

    def _whole(self, summary: str, draft: CommitDraft) -> str:
        turns = self._hidden(draft.turns)
        return message.ai_message(self.config, self.git.location, summary, turns, draft.files, draft.branch)

    async def _subject(
        self, turns: Sequence[TurnInfo], diff: Diff, branch: str, style: SubjectStyle | None = None
    ) -> str | None:
        if not (diff.files and self.has_model):
            return None
        self.emit(ProgressUpdate("Writing the commit message"))
        settings, hide = self.config.settings, await self.hider()
        asked = "\n".join(text for turn in turns for text in (turn.earlier_prompt, turn.prompt) if text)
        subject = await write_subject(
            await self.weak_model(),
            prompt=await asyncio.to_thread(hide, asked),
            diff=await self.diff_text(diff),
            files=[file.path for file in diff.files],
            branch=branch,
            instructions=settings.commit.instructions,
            examples=list(map(hide, (style or await self.git.subject_style()).examples)),
            timeout=settings.limits.subject_timeout,
        )
        self.note_spent(subject.usage)
        return subject.text

    async def weak_model(self) -> ChatModel | None:
        settings = self.config.settings
        try:
            if not settings.weak_model:
                return await self.models.weak_for(settings.model)
            model = self.models.get(settings.weak_model)
            await model.info()  # so that loading litellm does not use up the subject's time
        except OxideError:
            return None  # a commit never fails for want of a model
        return model
