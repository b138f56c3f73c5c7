"""Completing slash commands and `@file` names."""

import heapq
import re
from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from oxide_tui.base.mentions import mention_of
from oxide_tui.base.text import visible_name
from oxide_tui.ui.actions import ACTIONS, GLOBAL_SCOPES

_ROWS = 7
_WIDEST_LABEL = 22  # a longer one pushes only its own remark
_MOST_FILES = 50


@dataclass(frozen=True)
class CompletionItem:
    text: str  # what replaces the word
    label: str
    remark: str = ""


def word_to_complete(before_cursor: str) -> str:
    """Return the word to complete: a slash command that starts the input, or an `@name` anywhere in it."""
    found = re.fullmatch(r"/[\w.:/+-]*", before_cursor) or re.search(r"(?<!\S)@\S*\Z", before_cursor[-500:])
    return found[0] if found else ""


def matching_commands(
    word: str, templates: Sequence[CompletionItem], *, watching: bool
) -> list[CompletionItem]:
    found = [action for action in ACTIONS if any(name.startswith(word[1:]) for name in action.slash)]
    found = sorted((each for each in found if each.in_watch or not watching), key=lambda each: each.command)
    found.sort(key=lambda action: word[1:] not in action.slash)
    ours: list[CompletionItem] = []
    of_panes: list[CompletionItem] = []
    for action in found:
        suggestion = CompletionItem(f"/{action.command}", action.usage, action.help)
        (ours if action.scope in GLOBAL_SCOPES else of_panes).append(suggestion)
    # `/com` also finds `/project:commit`.
    theirs = [each for each in templates if each.text.startswith(word) or f":{word[1:]}" in each.text]
    return sorted([*ours, *theirs, *of_panes], key=lambda each: each.text != word)


def matching_files(word: str, paths: Sequence[str]) -> list[CompletionItem]:
    """Find the paths that match an `@name`.

    File names that start with the word come first, then paths that hold it, then those that hold its letters.
    """
    wanted = word[1:].casefold()

    def rank(path: str) -> tuple[bool, bool, int, str]:
        folded = path.casefold()
        return not folded.rpartition("/")[2].startswith(wanted), wanted not in folded, len(path), path

    scattered = re.compile("".join(f"[^{re.escape(letter)}]*{re.escape(letter)}" for letter in wanted))
    best = heapq.nsmallest(
        _MOST_FILES, (path for path in paths if scattered.match(path.casefold())), key=rank
    )
    return [CompletionItem(mention_of(visible_name(path)), visible_name(path)) for path in best]


class CompletionList(Widget):
    """The list of suggestions. It never has the focus: the input controls it."""

    ALLOW_SELECT = False

    class Chosen(Message):
        """The user clicked a suggestion."""

    def __init__(self) -> None:
        super().__init__()
        self.word = ""
        self._suggestions: Sequence[CompletionItem] = ()
        self._index = 0
        self.display = False

    @property
    def chosen(self) -> CompletionItem:
        return self._suggestions[self._index]

    @property
    def _first_row(self) -> int:
        return max(self._index - _ROWS + 1, 0)

    def offer(self, word: str = "", suggestions: Sequence[CompletionItem] = ()) -> None:
        if suggestions or self.display:
            self.word, self._suggestions, self._index = word, suggestions, 0
            self.display = bool(suggestions)
            self.refresh(layout=True)

    def move(self, step: int) -> None:
        self._index = (self._index + step) % len(self._suggestions)
        self.refresh()

    def render(self) -> Content:
        column = max((len(each.label) for each in self._suggestions if each.remark), default=0)
        column = min(column, _WIDEST_LABEL)
        rows = []
        for each in self._suggestions[self._first_row :][:_ROWS]:
            sign = ("❯ " if each is self.chosen else "  ", "$primary")
            label = (each.label.ljust(column), "bold $primary" if each is self.chosen else "")
            rows.append(Content.assemble(sign, label, "  ", (each.remark, "$muted")))
        return Content("\n").join(rows)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and self._first_row + offset.y < len(self._suggestions):
            self._index = self._first_row + offset.y
            self.post_message(self.Chosen())
