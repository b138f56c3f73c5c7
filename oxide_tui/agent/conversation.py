"""The messages of a turn, kept in a shape that every provider accepts."""

from collections.abc import Callable, Sequence

from oxide_tui.agent.events import MessageAdded
from oxide_tui.llm.model import Message

_UNANSWERED = (
    "The turn was interrupted before this call finished. It may have had part of its effect, or none."
)
_ELIDED = "[This result was dropped to make room in the context. If you need it, ask again, for less.]"


def tool_message(call_id: str, text: str) -> Message:
    return {"role": "tool", "tool_call_id": call_id, "content": text}


class Conversation:
    def __init__(self, history: Sequence[Message], emit: Callable[[MessageAdded], None]) -> None:
        self._emit = emit
        self._open: list[str] = []
        self.messages: list[Message] = []
        for message in history:
            if message["role"] != "tool":
                self.messages += [tool_message(call_id, _UNANSWERED) for call_id in self._open]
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
        self._append(message)
        self._emit(MessageAdded(message))

    def answer_open_calls(self) -> None:
        for call_id in list(self._open):
            self.add(tool_message(call_id, _UNANSWERED))

    def make_room(self) -> bool:
        """Drop the older half, by size, of the tool results from later requests. False if none is left."""
        sizes = {
            index: len(message["content"])
            for index, message in enumerate(self.messages)
            if message["role"] == "tool" and len(message["content"]) > len(_ELIDED)
        }
        newest_reply = max(index for index, message in enumerate(self.messages) if message["role"] != "tool")
        # Results that the model has not seen yet go last.
        sizes = {index: size for index, size in sizes.items() if index < newest_reply} or sizes
        wanted = sum(sizes.values()) / 2
        for index, size in sizes.items():
            if wanted > 0:
                self.messages[index] = self.messages[index] | {"content": _ELIDED}
                wanted -= size
        return bool(sizes)
