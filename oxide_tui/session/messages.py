"""Commit messages: what the weak model is shown, and what stands in when it gives no subject."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from oxide_tui.agent.events import Spent
from oxide_tui.agent.masking import masks_for
from oxide_tui.config import Config
from oxide_tui.errors import OxideError
from oxide_tui.git.attribution import message
from oxide_tui.git.program.location import Location
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.views import Draft, Plan
from oxide_tui.llm.model import Model, Models, Usage
from oxide_tui.llm.subjects import write_subject
from oxide_tui.secrets import mask, without_keys
from oxide_tui.session.events import Event, Progress
from oxide_tui.session.readable import masks_now, readable_diff
from oxide_tui.text import count


@dataclass(frozen=True)
class Messages:
    location: Location
    config: Config
    models: Models
    emit: Callable[[Event], None]

    async def for_turns(self, draft: Draft) -> str:
        written = await self._subject(
            "\n".join(turn.prompt for turn in draft.turns), draft.diff, draft.branch
        )
        prompt = masks_for(self.location.root).hide(draft.turns[-1].prompt)
        return self._whole(written or message.fallback_subject(prompt), draft)

    def for_edit(self, draft: Draft) -> str:
        verb = "create" if draft.created == draft.files else "edit"
        what = draft.files[0] if len(draft.files) == 1 else count(len(draft.files), "file")
        return self._whole(f"agent: {verb} {what}", draft)

    async def for_users_work(self, diff: Diff, branch: str) -> str:
        return await self._subject("", diff, branch) or message.DIRTY_FALLBACK

    async def for_squash(self, plan: Plan) -> str:
        turns = plan.turns[::-1]
        branch = turns[-1].branch
        summary = await self._subject("\n".join(turn.prompt for turn in turns), plan.diff, branch)
        if not summary:
            return plan.message
        if plan.step and plan.step.commits[-1].role == "shared":  # the user's, so with no prefix of ours
            return message.with_subject(plan.message, summary)
        line = message.subject(self.config, self.location, summary, turns, len(plan.diff.files), branch)
        return message.with_subject(plan.message, line)

    def _whole(self, summary: str, draft: Draft) -> str:
        hide = masks_for(self.location.root).hide  # a prompt may quote a value of `.env`
        turns = [replace(turn, prompt=hide(turn.prompt)) for turn in draft.turns]
        return message.ai_message(self.config, self.location, summary, turns, draft.files, draft.branch)

    async def _subject(self, prompt: str, diff: Diff, branch: str) -> str | None:
        settings = self.config.settings
        if not diff.files or settings.weak_model == "none" or not (settings.weak_model or settings.model):
            return None
        self.emit(Progress("Writing the commit message"))
        root = self.location.root
        hide = (await asyncio.to_thread(masks_now, root, settings)).hide
        shown = await asyncio.to_thread(readable_diff, diff, root, settings)
        subject = await write_subject(
            await self._weak_model(),
            prompt=await asyncio.to_thread(lambda: mask(hide(prompt))),
            diff=await asyncio.to_thread(lambda: mask(without_keys(hide(shown.text())))),
            files=[file.path for file in diff.files],
            branch=branch,
            instructions=settings.commit.instructions,
            timeout=settings.limits.subject_timeout,
        )
        if subject.usage != Usage():
            self.emit(Spent(subject.usage))
        return subject.text

    async def _weak_model(self) -> Model | None:
        settings = self.config.settings
        try:
            if not settings.weak_model:
                return await self.models.weak_for(settings.model)
            model = self.models.get(settings.weak_model)
            await model.info()  # so that loading litellm does not use up the subject's time
        except OxideError:
            return None  # a subject never costs a commit
        return model
