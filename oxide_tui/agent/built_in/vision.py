"""Pictures on their way to a model, which may be unable to see them."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.llm.model import ChatModel, Message, ModelError, ModelInfo, ModelReply, StreamItem, ToolSchema

_LEFT_OUT = "[A picture is left out here, since you cannot be shown it. Tell the user if that matters.]"
_ABOUT_PICTURES = re.compile(r"\bimage|\bvision|multi-?modal", re.IGNORECASE)


class VisionFallbackModel:
    """Wraps a model for one turn, and leaves out the pictures if it cannot take them.

    Such a picture fails the prompt that brings it, and no other.
    """

    def __init__(self, model: ChatModel, host: AgentHost) -> None:
        self.name, self._model, self._host = model.name, model, host
        self._why_no_pictures = ""  # why pictures are left out, if they are
        self._has_answered = False

    async def info(self) -> ModelInfo:
        return await self._model.info()

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), **options: Any
    ) -> AsyncGenerator[StreamItem, None]:
        pictured = any("images" in message for message in messages)
        if pictured and not self._why_no_pictures and (await self.info()).vision is False:
            self._leave_out_pictures(
                f"{self.name} cannot see pictures. Choose a model with vision.", messages
            )
        while True:
            sent = [*map(_without_pictures, messages)] if self._why_no_pictures else messages
            try:
                async with aclosing(self._model.stream(sent, tools, **options)) as stream:
                    async for item in stream:
                        self._has_answered |= isinstance(item, ModelReply)
                        yield item
                return
            except ModelError as error:
                refused = error.fault not in ("key", "rate", "context") and _ABOUT_PICTURES.search(str(error))
                if self._why_no_pictures or not (pictured and refused):
                    raise
                self._leave_out_pictures(
                    f"{self.name} did not take a picture, and may have no vision. {error}", messages
                )

    def _leave_out_pictures(self, why: str, messages: Sequence[Message]) -> None:
        if not self._has_answered and "images" in messages[-1]:
            raise ModelError(f"{why} Or send the prompt without the picture.")
        self._why_no_pictures = why
        self._host.emit(Notice(f"{why} This turn goes on without pictures.", "warning"))


def _without_pictures(message: Message) -> Message:
    if "images" not in message:
        return message
    rest = {key: value for key, value in message.items() if key != "images"}
    return rest | {"content": f"{message['content']}\n{_LEFT_OUT}"}
