"""The messages of a turn, kept in a shape that every provider accepts."""

from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile

from oxide_tui.agent.events import AgentEvent, MessageAdded, Notice, ResultsDropped
from oxide_tui.llm.conversation import message_of
from oxide_tui.llm.model import CHARACTERS_PER_TOKEN, Message

_UNANSWERED = (
    "The turn was interrupted before this call finished. It may have had part of its effect, or none."
)
_ELIDED = "[This result was dropped to make room in the context. If you need it, ask again, for less.]"
# Dropping old results voids the provider's cache of all that follows, so do it seldom and drop much.
MASKED_PAST = 80_000 * CHARACTERS_PER_TOKEN
_IMAGE_SIZE = 6000  # characters of text that cost about as much as an image


def drop_results(messages: list[Message], kept: int) -> None:
    """Drop all tool results but the newest `kept`."""
    results = [index for index, message in enumerate(messages) if message["role"] == "tool"]
    for index in results[::-1][kept:]:
        if _droppable_size(messages[index]):
            messages[index] = message_of("tool", _ELIDED, tool_call_id=messages[index]["tool_call_id"])


def size_of(message: Message) -> int:
    """Estimate a message's size in characters."""
    text = repr((message.get("content"), message.get("tool_calls")))
    return len(text) + _IMAGE_SIZE * len(message.get("images", ()))


def _droppable_size(result: Message) -> int:
    return max(size_of(result) - size_of({"content": _ELIDED}), 0)


class ModelConversation:
    """The messages that the model sees, with a result for every tool call.

    `without_secrets` is applied to each new message, before it is stored or sent.
    """

    def __init__(
        self,
        history: Sequence[Message],
        emit: Callable[[AgentEvent], None],
        without_secrets: Callable[[Message], Message],
    ) -> None:
        self._emit, self._without_secrets = emit, without_secrets
        self._open: list[str] = []
        self.messages: list[Message] = []
        for message in history:
            if message["role"] != "tool":
                self.messages += [message_of("tool", _UNANSWERED, tool_call_id=each) for each in self._open]
            elif message["tool_call_id"] not in self._open:
                continue  # its call was summarised away
            self._append(message)
        self.answer_open_calls()

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        if message["role"] == "tool":
            self._open.remove(message["tool_call_id"])
        else:
            self._open = [call["id"] for call in message.get("tool_calls") or ()]

    def add(self, message: Message) -> None:
        self._append(message := self._without_secrets(message))
        self._emit(MessageAdded(message))

    def answer_open_calls(self) -> None:
        for call_id in list(self._open):
            self.add(message_of("tool", _UNANSWERED, tool_call_id=call_id))

    def mask_old_output(self) -> bool:
        """Drop the older half of the tool output if much has piled up, to save cost.

        Return whether it did.
        """
        return self._drop_half("To save cost", past=MASKED_PAST)

    def make_room(self, *, unseen_too: bool = False) -> bool:
        """Drop the older half, by size, of the tool results. Return False if there is none left to drop."""
        return self._drop_half("Since the context is full", unseen_too=unseen_too)

    def _drop_half(self, why: str, *, past: int = 0, unseen_too: bool = False) -> bool:
        sizes = [_droppable_size(message) for message in self.messages if message["role"] == "tool"]
        newest = takewhile(lambda message: message["role"] != "assistant", reversed(self.messages))
        unseen = sum(message["role"] == "tool" for message in newest)
        size = sum(sizes[: len(sizes) - unseen]) or (sum(sizes) if unseen_too else 0)
        if size <= past:
            return False
        kept = len(sizes) - next(n for n, spared in enumerate(accumulate(sizes), 1) if spared >= size / 2)
        drop_results(self.messages, kept)
        self._emit(ResultsDropped(kept))
        self._emit(Notice(f"{why}, the model no longer sees older tool results."))
        return True
