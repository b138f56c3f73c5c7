"""The auto-commit menu: both switches, and the report."""

from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from oxide_tui.errors import OxideError
from oxide_tui.session.commands import switches
from oxide_tui.session.commands.switches import SwitchState
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import bindings_like
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import CompactOptionList
from oxide_tui.ui.widgets.table import TextTable
from oxide_tui.ui.working import attempt


def _row(key: str, title: str, meaning: str, switch: SwitchState) -> Content:
    live = switch.on and not switch.disabled
    state = ("● on " if switch.on else "○ off", "bold $success" if live else "$muted")
    return Content.assemble(
        (key, "bold $primary"),
        f"  {title:<13}",
        state,
        ("  disabled" if switch.disabled else f"  {meaning}", "$muted"),
    )


class AutoCommitMenu(BaseDialog[bool]):
    """The two switches above a report. It answers True for "commit now"."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "choose(0)"),
        Binding("p", "choose(1)"),
        Binding("n", "choose(2)"),
        Binding("space", "choose"),
        *bindings_like("auto-commit", "close"),
    ]

    def __init__(self, workspace: OpenWorkspace) -> None:
        super().__init__("Auto-commit", ("enter", "Switch"), ("escape", "Close"))
        self._workspace = workspace
        now = Content.assemble(("n", "bold $primary"), "  Commit the uncommitted turns now")
        self._options = CompactOptionList(Option(""), Option(""), Option(now))
        self._report = TextTable((), (17, "$muted"), (0, ""))

    def contents(self) -> ComposeResult:
        yield self._options
        yield VerticalScroll(self._report, id="report", can_focus=False)

    def on_mount(self) -> None:
        self._unsubscribe = self._workspace.git.subscribe(self._reload)
        self._reload()

    def on_key(self, event: events.Key) -> None:
        self.ignores_typing(event)

    def on_unmount(self) -> None:
        self._unsubscribe()

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self.action_choose(message.option_index)

    def action_choose(self, row: int | None = None) -> None:
        row = self._options.highlighted = (self._options.highlighted or 0) if row is None else row
        commit, push = switches.switches(self._workspace)
        if reason := (push if row == 1 else commit).disabled:
            self.say(reason, problem=True)
        elif row == 2:
            self.answer(True)
        else:
            store, switch = (switches.set_auto_push, push) if row else (switches.set_auto_commit, commit)
            try:
                self.say(store(self._workspace, not switch.on), problem=row == 1 and not push.on)
            except OxideError as error:
                self.say(str(error), problem=True)

    def _reload(self) -> None:
        commit, push = switches.switches(self._workspace)
        self._options.replace_option_prompt_at_index(0, _row("c", "Auto-commit", "Commit each turn", commit))
        self._options.replace_option_prompt_at_index(
            1, _row("p", "Auto-push", "Push after each commit", push)
        )
        attempt(self, self._draw_report(), replaces="report")

    async def _draw_report(self) -> None:
        report = await switches.report(self._workspace)
        self._report.rows = [(label, value.replace(f"{Path.home()}/", "~/")) for label, value in report]
        self._report.refresh(layout=True)
