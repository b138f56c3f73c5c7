"""The session manager: search, preview, resume, rename, fork, export and delete."""

import asyncio
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Input, Static

from oxide_tui.base.text import count, one_line
from oxide_tui.errors import OxideError, Refused
from oxide_tui.session.events import TurnStarted
from oxide_tui.session.storage.catalog import SessionInfo
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.dialogs.base import BaseDialog, TextDialog, TextInputDialog
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog
from oxide_tui.ui.dialogs.session_list import SessionList
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import text_field
from oxide_tui.ui.widgets.prose import StreamingText
from oxide_tui.ui.working import attempt, attempt_command, is_working

_KEYS = (
    ("n", "new", "New"),
    ("r", "manage('rename')", "Rename"),
    ("f", "manage('fork')", "Fork"),
    ("e", "manage('export')", "Export"),
    ("d", "manage('delete')", "Delete"),
    ("a", "toggle_everywhere", "All"),
)
_PREVIEW_CHARACTERS = 6000


class SessionsScreen(BaseDialog[str]):
    """The list of sessions. It answers with the id of the one to open, or an empty id for a new one."""

    DEFAULT_CSS = beside(__file__)
    AUTO_FOCUS = "SessionList"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key, action) for key, action, _ in _KEYS),
        Binding("slash", "search"),
        Binding("down", "leave_search"),
        Binding("ctrl+o", "close"),
    ]

    def __init__(self, workspace: OpenWorkspace) -> None:
        super().__init__("Sessions", ("enter", "Resume"), *((key, title) for key, _, title in _KEYS))
        self._workspace = workspace
        self._session = session = workspace.session
        self._catalog = session.catalog
        self._search = text_field(placeholder="/ searches titles, prompts and replies")
        self._list = SessionList(session.catalog, session.info.id)
        self._preview = VerticalScroll(id="preview")

    def contents(self) -> ComposeResult:
        yield self._search
        yield Container(self._list, self._preview, id="body")

    @property
    def delays_keys(self) -> bool:
        return is_working(self._list, "read")

    def on_input_changed(self, message: Input.Changed) -> None:
        self._list.text = message.value.strip()
        self.frame.border_subtitle = "Searching…"
        self._list.reload()

    def on_input_submitted(self) -> None:
        self.action_leave_search()

    def on_session_list_loaded(self) -> None:
        listed = self._list
        where = "in every repository" if listed.everywhere else "in this repository"
        number = (
            f"{len(listed.sessions):,}+ sessions"
            if listed.has_more
            else count(len(listed.sessions), "session")
        )
        self.frame.border_subtitle = f"{number} {where}"
        if not listed.sessions:
            self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        attempt(self, self._draw_preview(), replaces="preview")

    def on_option_list_option_selected(self) -> None:
        self.action_manage("resume")

    def action_close(self) -> None:
        if self._search.has_focus:
            self.action_leave_search()
        else:
            self.answer(None)

    def action_search(self) -> None:
        self.set_focus(self._search)

    def action_leave_search(self) -> None:
        self.set_focus(self._list)

    def action_new(self) -> None:
        self.answer("")

    def action_toggle_everywhere(self) -> None:
        self._list.everywhere = not self._list.everywhere
        self._list.reload()

    def action_manage(self, verb: str) -> None:
        self.say()
        if info := self._list.chosen:
            attempt_command(self, getattr(self, f"_{verb}")(info))

    async def _draw_preview(self) -> None:
        if info := self._list.chosen:
            text = await asyncio.to_thread(self._catalog.preview, info.id, 2)
            shown: StreamingText | Static = StreamingText(
                text[:_PREVIEW_CHARACTERS] + "…" * (len(text) > _PREVIEW_CHARACTERS)
            )
        else:
            empty = (
                "No session mentions that." if self._list.text else "A session is stored from its first turn."
            )
            shown = Static(empty, classes="muted")
        self._preview.remove_children()
        self._preview.mount(shown)

    async def _resume(self, info: SessionInfo) -> None:
        await self._require_here(info)
        if info.in_use and info.id != self._session.info.id:
            raise Refused("That session is open in another oxide. Close it there, or fork it with f.")
        self.answer(info.id)

    async def _rename(self, info: SessionInfo) -> None:
        if title := await TextInputDialog("Rename", info.title, "Rename").asked_in(self.app):
            if info.id == self._session.info.id:
                self._session.rename(title)
            else:
                await asyncio.to_thread(self._catalog.rename, info.id, title)
            self._list.reload(self._list.highlighted or 0)

    async def _fork(self, info: SessionInfo) -> None:
        await self._require_here(info)
        if self._workspace.jobs.busy:
            raise Refused("A turn is running. Fork once it has ended.")
        turns = await asyncio.to_thread(self._turns_of, info.id)
        if turn := await PickerDialog("Fork: the last turn to keep", "Fork", turns).asked_in(self.app):
            self.answer((await asyncio.to_thread(self._catalog.fork, info.id, turn)).id)

    async def _export(self, info: SessionInfo) -> None:
        if name := await TextInputDialog("Export as Markdown", f"session-{info.id}.md", "Write").asked_in(
            self.app
        ):
            await asyncio.to_thread(self._write_export, info.id, name)
            self.say(f"Wrote {name}.")

    async def _delete(self, info: SessionInfo) -> None:
        if info.id == self._session.info.id:
            raise Refused("This session is open. Start a new one with n, then delete it.")
        question = f"“{one_line(info.title, 80)}”\n\nThe chat is deleted for good. No code is touched."
        if await TextDialog("Delete this session?", question, agree=("y", "Delete")).asked_in(self.app):
            await asyncio.to_thread(self._catalog.delete, info.id)
            self._list.reload(self._list.highlighted or 0)

    async def _require_here(self, info: SessionInfo) -> None:
        if not await asyncio.to_thread(self._catalog.belongs_here, info.id):
            raise Refused(f"That session belongs to {info.workspace}. Start oxide there to open it.")

    def _turns_of(self, session: str) -> list[PickerChoice[str]]:
        events = self._catalog.transcript(session).events_backwards()
        return [
            PickerChoice(event.turn, one_line(event.prompt[:1000], 200), figures=event.turn)
            for event in events
            if isinstance(event, TurnStarted)
        ]

    def _write_export(self, session: str, name: str) -> None:
        text, folder = self._catalog.export(session), self._workspace.location.workspace
        try:
            with (folder / Path(name).expanduser()).open("x", encoding="utf-8") as file:
                file.write(text)
        except (OSError, RuntimeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "there is no such home folder"
            raise OxideError(f"Cannot write {name}: {reason}. Choose another name.") from error
