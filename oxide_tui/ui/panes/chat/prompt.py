"""The input: several lines, earlier prompts, completion, and long text folded to one line."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual import events
from textual.message import Message

from oxide_tui.base.mentions import dropped_pictures, mention_of
from oxide_tui.base.text import count, one_line, visible
from oxide_tui.errors import OxideError
from oxide_tui.ui.actions import SLASH_COMMANDS, of_scope
from oxide_tui.ui.panes.chat.completion import (
    CompletionItem,
    CompletionList,
    matching_commands,
    matching_files,
    word_to_complete,
)
from oxide_tui.ui.widgets.text_box import TextBox
from oxide_tui.ui.working import is_working, toast

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import TemplateLibrary

_FOLD_LINES = 8
_FOLD_CHARACTERS = 1000


class PromptInput(TextBox):
    @dataclass
    class Submitted(Message):
        text: str
        # False where the text starts with something folded: a paste is never run as a command.
        may_be_command: bool
        held: bool = False  # for the next turn

    def __init__(
        self,
        completions: CompletionList,
        list_files: Callable[[], Awaitable[list[str]]],
        library: Callable[[], Awaitable["TemplateLibrary"]],
        *,
        watching: bool,
    ) -> None:
        super().__init__("Ask for a change", compact=True)
        self._completions, self._watching = completions, watching
        self._list_files = list_files
        self._files: list[str] | None = None
        self._library = library
        self._templates: list[CompletionItem] = []
        self._templates_fresh = False
        self._folded: dict[str, str] = {}
        self._earlier: list[str] = []
        self._recalled = 0  # how far back in `_earlier`; 0 for the draft
        self._draft = ""
        self._offered = ""

    @property
    def has_draft(self) -> bool:
        """Whether it holds words of the user's that were never sent, also behind a recalled prompt."""
        texts = self.text, self._draft if self._recalled else ""
        return any(text.strip() and text not in self._earlier for text in texts)

    @property
    def delays_keys(self) -> bool:
        return is_working(self, "completion", "templates")

    def remember(self, prompts: Iterable[str]) -> None:
        """Add prompts, oldest first, from before any that were typed here."""
        self._earlier[:0] = [
            self._folded_if_long(each) for each in dict.fromkeys(prompts) if each not in self._earlier
        ]

    def offer(self, prompt: str) -> bool:
        """Put back an undone turn's prompt, unless the user has typed something. Up recalls it either way."""
        shown = self._folded_if_long(prompt)
        self._add_to_earlier(shown)
        if self.text.strip() and self.text != self._offered:
            return False
        self._offered = shown
        self._put(shown)
        return True

    def withdraw_offer(self) -> None:
        if self.text == self._offered:
            self.clear()

    def hand_back(self, prompts: Iterable[str]) -> None:
        """Put messages that were not sent ahead of whatever is being typed."""
        self._put("\n".join(filter(None, (*map(self._folded_if_long, prompts), self.text))))

    def add_comment(self, comment: str) -> None:
        label = self._fold("Comment", one_line(comment.partition("\n")[0], 48), f"\n{comment}\n")
        self._put(f"{self.text.rstrip()} {label} ".lstrip())

    def send(self, *, held: bool = False) -> None:
        again = SLASH_COMMANDS.get("history-undo"), SLASH_COMMANDS.get("history-redo")
        if self._offered and any(
            self.text == self._offered + key for each in again if each for key in each.keys
        ):
            # The user is still pressing the history's keys, and has not seen that the focus has moved.
            self._put(self._offered)
            toast(self, "Nothing was sent. You are in the input now, where /undo and /redo go on from here.")
        elif typed := self.text.strip():
            self.post_message(self.Submitted(self.pop_text(), typed[0] in "/!", held))

    def pop_text(self) -> str:
        """Clear the input, and return its text with folded parts expanded."""
        typed = self.text.strip()
        labels = re.compile("|".join(map(re.escape, self._folded)) or "(?!)")
        text = labels.sub(lambda label: self._folded[label[0]], typed).strip()
        self._add_to_earlier(typed)
        self._offered = ""
        self.clear()
        self._completions.offer()
        return text

    def recall(self, step: int) -> None:
        at_edge = self.navigator.is_first_wrapped_line if step > 0 else self.navigator.is_last_wrapped_line
        if not at_edge(self.cursor_location):
            (self.action_cursor_up if step > 0 else self.action_cursor_down)()
        elif 0 <= self._recalled + step <= len(self._earlier):
            self._draft = self._draft if self._recalled else self.text
            self._recalled += step
            self._put(self._earlier[-self._recalled] if self._recalled else self._draft)

    def accept_completion(self) -> None:
        row, column = self.cursor_location
        self.replace(f"{self._completions.chosen.text} ", (row, column - len(self._word())), (row, column))
        self._completions.offer()

    async def on_key(self, event: events.Key) -> None:
        # Not through bindings, since the text area takes Enter for itself before any binding is tried.
        if event.character in ("/", "!") and self._offered and self.text == self._offered:
            self.clear()  # a command replaces the undone prompt, or the two would be sent as one
        if self._steer_completions(event.key):
            event.stop().prevent_default()
        elif names := [each.name for each in of_scope("chat") if event.key in each.keys]:
            event.stop().prevent_default()
            await self.app.run_action(names[0], self.query_ancestor("ChatPane"))

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self.paste(event.text)

    def paste(self, text: str) -> None:
        if dropped := dropped_pictures(text):
            gap = " " if self.get_text_range((0, 0), min(self.selection))[-1:].strip() else ""
            self.replace_selection(gap + "".join(f"{mention_of(path)} " for path in dropped))
        else:
            self.replace_selection(self._folded_if_long(text, "Pasted"))

    def on_text_area_selection_changed(self) -> None:
        recalled = self._recalled and self.text == self._earlier[-self._recalled]
        word = "" if recalled else self._word()
        if word.startswith("@"):
            self.run_worker(self._complete_file, group="completion", exclusive=True)  # type: ignore[arg-type]
        else:
            self._files = None
            self._completions.offer(word, self._matching_commands(word) if word else ())
        if word.startswith("/") and not self._templates_fresh:
            self.run_worker(self._load_templates, group="templates", exclusive=True)  # type: ignore[arg-type]
        self._templates_fresh = word.startswith("/")

    def on_blur(self) -> None:
        self._completions.offer()

    async def _load_templates(self) -> None:
        found = [
            CompletionItem(f"/{name}", f"/{name}", one_line(f"{each.hint} {each.description}", 200))
            for name, each in sorted((await self._library()).typed_as(SLASH_COMMANDS).items())
        ]
        if found != self._templates:
            self._templates = found
            if self.has_focus:
                self.on_text_area_selection_changed()

    async def _complete_file(self) -> None:
        if self._files is None:
            try:
                self._files = await self._list_files()
            except OxideError as error:
                self._files = []
                toast(self, str(error), "error")
        word, files = self._word(), self._files
        if word.startswith("@"):
            found = await asyncio.to_thread(matching_files, word, files)
            if word == self._word():
                self._completions.offer(word, found)

    def _steer_completions(self, key: str) -> bool:
        completions, word = self._completions, self._word()
        if not (completions.display and word):
            return False
        if key in ("up", "down"):
            completions.move(-1 if key == "up" else 1)
        elif key == "escape":
            completions.offer()
        elif key in ("tab", "enter") and word == completions.word:
            chosen = completions.chosen.text
            command = SLASH_COMMANDS.get(chosen[1:]) if word.startswith("/") else None
            self.accept_completion()
            # Enter goes on to send a command that needs nothing more, or a name that was typed in full.
            return key == "tab" or (command.needs_argument if command else chosen != word)
        else:
            return False
        return True

    def _matching_commands(self, word: str) -> list[CompletionItem]:
        return matching_commands(word, () if self._watching else self._templates, watching=self._watching)

    def _word(self) -> str:
        return word_to_complete(self.get_text_range((0, 0), self.cursor_location))

    def _put(self, text: str) -> None:
        self.move_cursor(self.replace(text, (0, 0), self.document.end).end_location)

    def _add_to_earlier(self, text: str) -> None:
        self._earlier = [*(each for each in self._earlier if each != text), text]
        self._recalled = 0

    def _folded_if_long(self, text: str, kind: str = "Text") -> str:
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= _FOLD_LINES and len(text) <= _FOLD_CHARACTERS:
            return visible(text)
        return self._fold(kind, count(lines, "line") if lines > 1 else count(len(text), "character"), text)

    def _fold(self, kind: str, summary: str, text: str) -> str:
        label = f"[{kind} #{len(self._folded) + 1}: {summary}]"
        self._folded[label] = text
        return label
