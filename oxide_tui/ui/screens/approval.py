"""Asking leave for a command, or for a hosted agent's action."""

import time

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.base.text import visible
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.panes.arrangement import PaneContainer
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import CompactOptionList, text_field
from oxide_tui.ui.widgets.hints import KeyBar
from oxide_tui.ui.widgets.prose import verbatim

# The keyboard has to rest this long before a key counts as an answer; longer in the middle of a message.
PAUSE_SECONDS = 0.4
PAUSE_WHILE_TYPING_SECONDS = 1.2

_QUESTIONS = {
    "command": ("Run this command?", "In the sandbox. What it changes in the project can be undone."),
    "network": (
        "Run it with the network?",
        "In the sandbox, with the network. What it sends cannot be undone.",
    ),
    "unsandboxed": (
        "Run it outside the sandbox?",
        "This runs outside the sandbox. Changes outside this folder cannot be undone.",
    ),
    "action": ("Allow this?", "The agent needs your permission to go on."),
    "fetch": ("Fetch this page?", "This sends the address to that site, which cannot be undone."),
    "proposal": (
        "Run what this repository proposes?",
        "If you agree, you are asked again only when the command changes.",
    ),
    "server": (
        "Use this MCP server?",
        "It runs outside the sandbox. If you agree, you are asked again only when its entry changes.",
    ),
    "tool": (
        "Call this MCP tool?",
        "What it changes in the project can be undone. What it does elsewhere cannot.",
    ),
}
_STOP = ("escape", "Stop the turn")
_PROPOSED = ("proposal", "server")
_ANSWERS = {
    "y": ApprovalAnswer("once"),
    "a": ApprovalAnswer("session"),
    "h": ApprovalAnswer("always"),
    "w": ApprovalAnswer("once", network=True),
}


def _choices(approval: ApprovalRequest) -> dict[str, str]:
    if approval.kind in _PROPOSED:
        return {"y": "Yes, now and from now on", "n": "No, not in this session"}
    choices = {"y": "Yes, once"}
    if approval.repeatable:
        what = (
            "every sandboxed command" if approval.kind == "command" else approval.covers or "the same again"
        )
        choices["a"] = f"Yes, and {what} in this session"
    if approval.rules:
        choices["h"] = f"Always allow this here: {', '.join(approval.rules)}"
    if approval.kind == "command":
        choices["w"] = "Yes, once, with the network"
    return choices | {"n": "No, and say why"}


class ApprovalScreen(BaseDialog[ApprovalAnswer]):
    """A question in the input's place, below the edits. It answers None for Esc, which stops the turn.

    What was being typed as it appeared goes on to the input.
    """

    DEFAULT_CSS = beside(__file__)
    AUTO_FOCUS = ""
    CLOSES_ON_CLICK = False

    def __init__(self, approval: ApprovalRequest, panes: PaneContainer) -> None:
        super().__init__(_QUESTIONS[approval.kind][0], ("enter", "Choose"), ("pageup", "Edits"), _STOP)
        self._approval = approval
        self._panes, self._typing = panes, panes.chat.input
        self._choices = _choices(approval)
        rows = (
            Option(Content.assemble((key, "bold $primary"), "  ", visible(text)), id=key)
            for key, text in self._choices.items()
        )
        self._options = CompactOptionList(*rows, disabled=True)
        self._text = VerticalScroll(id="subject", can_focus=False)
        self._reason = text_field(placeholder="Tell the model why not, or what to do instead")
        self._reason.display = False

    @property
    def armed(self) -> bool:
        return not self._options.disabled

    def contents(self) -> ComposeResult:
        with self._text:
            yield verbatim(self._approval.subject)
            for detail in filter(None, (self._approval.insisted, self._approval.detail)):
                yield verbatim(detail, "muted")
        risky = self._approval.kind in ("network", "unsandboxed", "server", "tool")
        yield Static(_QUESTIONS[self._approval.kind][1], id="reach", classes="warning" if risky else "muted")
        yield self._options
        yield self._reason

    def on_mount(self) -> None:
        self._wait_for_pause()
        if not self._panes.diff.display:  # the edits are what the answer depends on
            self._panes.chat.turns.show_newest_edits(whole=True)
        self.mention_more_of(self._text)
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._make_room())

    def on_screen_suspend(self) -> None:
        """Take no answer until the next pause, since a key may be meant for the screen that was in front."""
        if not self._reason.display:
            self._options.disabled = True

    def on_screen_resume(self) -> None:
        super().on_screen_resume()
        if not self.armed:
            self._wait_for_pause()

    def on_unmount(self) -> None:
        if self.app.is_running and self._panes.is_attached:
            self._panes.chat.activity.styles.margin = 0
            self._panes.screen.query_one(KeyBar).visible = True
            self._panes.chat.turns.show_newest_edits(whole=False)
            self._panes.chat.turns.anchor()

    def on_resize(self, event: events.Resize) -> None:
        self._text.styles.max_height = max(event.size.height - 16, 3)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("pageup", "pagedown"):
            self._turn_page(-1 if event.key == "pageup" else 1)
        elif (not self.armed or event.time < self.shown_at) and event.key != "escape":
            if event.is_printable and event.character and self._typing.text:
                self._typing.insert(event.character)
            self._wait_for_pause()
        elif event.key in self._choices and not self._reason.display:
            self._choose(event.key)
        else:
            return
        event.stop()

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self._choose(message.option_id or "n")

    def on_input_submitted(self, message: Input.Submitted) -> None:
        self.answer(ApprovalAnswer("no", message.value.strip()))

    def _make_room(self) -> None:
        """End the chat above the frame, and hide the footer, whose keys do not work meanwhile."""
        chat = self._panes.chat
        chat.screen.query_one(KeyBar).visible = False
        covered = chat.query_one("#prompt").region.y - self.frame.region.y if chat.display else 0
        chat.activity.styles.margin = (0, 0, max(covered - 1, 0), 0)

    def _turn_page(self, step: int) -> None:
        """Scroll the question by a page while it has more that way, and then the edits."""
        panes, text = self._panes, self._text
        has_more = text.scroll_y > 0 if step < 0 else text.scroll_y < text.max_scroll_y
        view = text if has_more else panes.diff.view if panes.diff.display else panes.chat.turns
        (view.scroll_page_up if step < 0 else view.scroll_page_down)(animate=False, force=True)

    def _choose(self, key: str) -> None:
        if key in _ANSWERS or self._approval.kind in _PROPOSED:
            self.answer(_ANSWERS.get(key, ApprovalAnswer("no")))
            return
        self._options.display, self._reason.display = False, True
        self.hints.show(("enter", "Deny"), _STOP)
        self.set_focus(self._reason)

    def _wait_for_pause(self) -> None:
        self.after_pause(PAUSE_WHILE_TYPING_SECONDS if self._typing.text else PAUSE_SECONDS, self._arm)

    def _arm(self) -> None:
        if self.armed or not self.is_active:
            return
        self._options.disabled, self.shown_at = False, time.monotonic()
        # Enter alone never leaves the sandbox.
        self._options.highlighted = len(self._choices) - 1 if self._approval.kind == "unsandboxed" else 0
        self.set_focus(self._options)
        self._make_room()  # the question before this one may have given it back since
