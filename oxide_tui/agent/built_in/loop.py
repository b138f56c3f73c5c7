"""The built-in agent: ask the model, carry out its calls, and repeat until it has none."""

import asyncio
from contextlib import aclosing
from functools import partial
from importlib import import_module
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.agent.built_in.conversation import ModelConversation, size_of
from oxide_tui.agent.built_in.prompts import system_prompt
from oxide_tui.agent.built_in.tool_runner import ToolRunner
from oxide_tui.agent.built_in.turn_instructions import TurnInstructions
from oxide_tui.agent.built_in.turn_limits import TurnLimits
from oxide_tui.agent.built_in.vision import VisionFallbackModel
from oxide_tui.agent.events import AgentEvent, Notice, Spent
from oxide_tui.agent.extensions.instructions import paths_named_in
from oxide_tui.agent.masking import current_masks
from oxide_tui.agent.protocol import AgentHost, TurnRequest
from oxide_tui.agent.tools.base import ToolResult
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.base.text import count
from oxide_tui.errors import OxideError
from oxide_tui.llm.conversation import message_of
from oxide_tui.llm.model import (
    CHARACTERS_PER_TOKEN,
    ChatModel,
    Message,
    ModelError,
    ModelReply,
    Retrying,
    TextDelta,
    ToolCall,
)

# Some servers drop the start of a request that is too long, and say nothing. So make room before that.
_NEARLY_FULL = 0.9


class LoopAgent:
    """The built-in agent. `warned` holds the warnings that the user has seen in this session."""

    def __init__(self, model: ChatModel, tools: ToolRegistry, warned: set[str] | None = None) -> None:
        self.name, self._model, self._tools = model.name, model, tools
        self._warned = set() if warned is None else warned

    async def run(self, request: TurnRequest, host: AgentHost) -> None:
        host = _HelperEventHost(host, request.sender) if request.sender else host
        masks = await current_masks(host)
        history = await asyncio.to_thread(lambda: [*map(masks.hide_in, request.history)])
        conversation = ModelConversation(history, host.emit, masks.hide_in)
        warned = set[str]() if request.sender else self._warned  # the user sees none of a helper's
        instructions = await asyncio.to_thread(TurnInstructions, host, warned)
        instructions.offer_skill_tools(self._tools)
        prompt = request.prompt_with_notes + instructions.for_reached_paths(
            request.seen, conversation.messages
        )
        conversation.add(message_of("user", prompt, request.images))
        system = await asyncio.to_thread(
            system_prompt, host, instructions.sections, read_only=request.read_only
        )
        opening = message_of("system", masks.hide(system))
        tools = ToolRunner(self._tools, host, request, self)
        # The first tool call needs this slow import, so it is made while the model thinks.
        asyncio.get_running_loop().run_in_executor(None, import_module, "jsonschema")
        try:
            await _LoopTurn(
                VisionFallbackModel(self._model, host), host, opening, conversation, tools, instructions
            ).run()
        finally:
            conversation.answer_open_calls()
            await tools.close()

    async def close(self) -> None:
        """Do nothing: the model belongs to whoever made it, and nothing else outlasts a turn."""


class _HelperEventHost(Struct):
    """A host that puts a helper's name on its events."""

    host: AgentHost
    sender: str

    def __getattr__(self, name: str) -> Any:
        return getattr(self.host, name)

    def emit(self, event: AgentEvent) -> None:
        self.host.emit(replace(event, sender=event.sender or self.sender))


class _LoopTurn(Struct):
    """The steps of one turn, each a request to the model and the tool calls in its reply."""

    model: ChatModel
    host: AgentHost
    system: Message
    conversation: ModelConversation
    tools: ToolRunner
    instructions: TurnInstructions

    async def run(self) -> None:
        limits, used = self.host.settings.limits, 0
        info = await self.model.info()
        size, turn_limits = limits.context or info.context or 0, TurnLimits(self.host, info)
        for _ in range(limits.steps):
            turn_limits.check()
            for message in await self.tools.new_user_messages():
                self._add(message)
            if self.conversation.mask_old_output():
                used = 0
            # A server counts only what it has been sent so far, and may leave out what it had cached.
            while 0 < size * _NEARLY_FULL < max(used, self._tokens()) and self.conversation.make_room():
                used = 0
            reply = await self._reply()
            if reply.text.strip() or reply.calls:  # providers refuse an empty message in a later request
                self.conversation.add(reply.message)
            used = reply.usage.input_tokens + reply.usage.output_tokens
            self.host.emit(Spent(reply.usage, used, size))
            if not reply.calls:
                return self._check_last_reply(reply)
            await self.tools.answer_all(
                reply.calls, partial(self._tell, turn_limits), truncated=reply.truncated
            )
        raise OxideError(
            f"Stopped after {count(limits.steps, 'step')} with the model still at work. "
            "Tell it to continue, or raise `limits.steps`."
        )

    def _tell(self, turn_limits: TurnLimits, call: ToolCall, result: ToolResult) -> None:
        text = turn_limits.text_for_model(call, result)
        self._add(message_of("tool", text, result.images, tool_call_id=call.id), call.arguments)

    def _add(self, message: Message, arguments: str = "{}") -> None:
        """Add a message, with the instructions of any folder that the model has now reached."""
        paths = *paths_named_in(arguments), *self.tools.seen
        deeper = self.instructions.for_reached_paths(paths, self.conversation.messages)
        self.conversation.add(message | {"content": message["content"] + deeper})

    def _tokens(self) -> int:
        request = (self.system, *self.conversation.messages, {"content": self.tools.schemas()})
        return sum(map(size_of, request)) // CHARACTERS_PER_TOKEN

    async def _reply(self) -> ModelReply:
        while True:
            try:
                return await self._stream()
            except ModelError as error:
                if error.fault != "context" or not self.conversation.make_room(unseen_too=True):
                    raise

    async def _stream(self) -> ModelReply:
        said: list[str] = []
        messages = [self.system, *self.conversation.messages]
        try:
            async with aclosing(self.model.stream(messages, self.tools.schemas())) as stream:
                async for item in stream:
                    if isinstance(item, ModelReply):
                        return item
                    if isinstance(item, TextDelta):
                        said.append(item.text)
                    elif isinstance(item, Retrying):
                        said.clear()
                    self.host.emit(item)
            raise ModelError("The model's reply broke off. Send the prompt again.", "cut")
        except BaseException as error:
            # Sent back, such words would overflow or be refused in every later request.
            spoilt = isinstance(error, ModelError) and error.fault in ("endless", "refused")
            if not spoilt and (so_far := "".join(said).strip()):
                self.conversation.add(message_of("assistant", so_far))
            raise

    def _check_last_reply(self, reply: ModelReply) -> None:
        if reply.truncated:
            raise OxideError("The reply ran into the model's output limit. Tell it to go on.")
        if not reply.text.strip():
            self.host.emit(Notice("The model ended its turn without a word."))
