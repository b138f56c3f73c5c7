"""The built-in agent: ask the model, carry out its calls, and repeat until it has none."""

import asyncio
from contextlib import aclosing

from oxide_tui.agent.conversation import Conversation, tool_message
from oxide_tui.agent.events import Notice, Spent
from oxide_tui.agent.prompts import system_prompt, with_notes
from oxide_tui.agent.protocol import Host, Request
from oxide_tui.agent.tools.toolbox import Toolbox
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import sendable
from oxide_tui.llm.model import Model, ModelError, Reply, Retrying, TextDelta
from oxide_tui.text import count

# Some servers drop the start of a request that is too long, and say nothing. So make room before that.
_NEARLY_FULL = 0.9


class LoopAgent:
    def __init__(self, model: Model) -> None:
        self._model = model

    @property
    def name(self) -> str:
        return self._model.name

    async def run(self, request: Request, host: Host) -> None:
        conversation = Conversation(request.history, host.emit)
        conversation.add({"role": "user", "content": sendable(with_notes(request))})
        system, warnings = await asyncio.to_thread(system_prompt, host, read_only=request.read_only)
        for warning in warnings:
            host.emit(Notice(warning, "warning"))
        try:
            await _Turn(self._model, host, sendable(system), conversation, Toolbox(host, request)).run()
        finally:
            conversation.answer_open_calls()

    async def close(self) -> None:
        """The model belongs to whoever made it, and nothing else outlasts a turn."""


class _Turn:
    def __init__(
        self, model: Model, host: Host, system: str, conversation: Conversation, toolbox: Toolbox
    ) -> None:
        self._model = model
        self._host = host
        self._system = {"role": "system", "content": system}
        self._conversation = conversation
        self._toolbox = toolbox

    async def run(self) -> None:
        steps = self._host.settings.limits.steps
        for _ in range(steps):
            reply = await self._reply()
            if reply.text.strip() or reply.calls:  # providers refuse an empty message in a later request
                self._conversation.add(reply.message)
            spent = await self._account_for(reply)
            if not reply.calls:
                self._remark_on_ending(reply)
                return
            if 0 < spent.context_size * _NEARLY_FULL < spent.context_used:
                self._make_room()
            for call in reply.calls:
                answer = await self._toolbox.answer(call, truncated=reply.truncated)
                self._conversation.add(tool_message(call.id, answer))
        raise OxideError(
            f"Stopped after {count(steps, 'step')} with the model still at work. "
            "Tell it to continue, or raise `limits.steps`."
        )

    async def _reply(self) -> Reply:
        while True:
            try:
                return await self._stream()
            except ModelError as error:
                if error.fault != "context" or not self._make_room():
                    raise

    async def _stream(self) -> Reply:
        said: list[str] = []
        messages = [self._system, *self._conversation.messages]
        try:
            async with aclosing(self._model.stream(messages, self._toolbox.schemas)) as stream:
                async for item in stream:
                    if isinstance(item, Reply):
                        return item
                    if isinstance(item, TextDelta):
                        said.append(item.text)
                    elif isinstance(item, Retrying):
                        said.clear()
                    self._host.emit(item)
            raise ModelError("The model's reply broke off. Send the prompt again.", "cut")
        except BaseException:
            if partial := "".join(said).strip():
                self._conversation.add({"role": "assistant", "content": partial})
            raise

    async def _account_for(self, reply: Reply) -> Spent:
        size = self._host.settings.limits.context or (await self._model.info()).context or 0
        spent = Spent(reply.usage, reply.usage.input_tokens + reply.usage.output_tokens, size)
        self._host.emit(spent)
        return spent

    def _make_room(self) -> bool:
        made = self._conversation.make_room()
        if made:
            self._host.emit(Notice("The context is full, so the model no longer sees older tool results."))
        return made

    def _remark_on_ending(self, reply: Reply) -> None:
        if reply.truncated:
            self._host.emit(
                Notice("The reply ran into the model's output limit. Tell it to go on.", "warning")
            )
        elif not reply.text.strip():
            self._host.emit(Notice("The model ended its turn without a word."))
