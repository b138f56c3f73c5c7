"""The keys and slash commands that move between the panes, and share out the room."""

import asyncio

from oxide_tui.errors import Refused
from oxide_tui.ui.actions import everywhere
from oxide_tui.ui.view import WorkspaceView


@everywhere(
    "escape,prefix x", "Stop", "Stop the running turn; Esc does so only in the input", "/stop", footer=True
)
def interrupt(view: WorkspaceView) -> None:
    if not view.jobs.busy:
        raise Refused("Nothing is running, so there is nothing to stop.")
    view.jobs.interrupt()


@everywhere(
    "escape", "Back", "Go back: out of an enlarged pane, to the history, to the input", "/back", footer=True
)
def go_back(view: WorkspaceView) -> None:
    view.panes.go_back()


@everywhere("tab", "Next pane", "Go to the next pane", "/next-pane", footer=True)
def next_pane(view: WorkspaceView) -> None:
    view.panes.cycle(1)


@everywhere("shift+tab", "Previous pane", "Go to the previous pane", "/previous-pane")
def previous_pane(view: WorkspaceView) -> None:
    view.panes.cycle(-1)


@everywhere("prefix g,ctrl+g", "Go to history", "Go to the history, on its newest row", "/history")
def go_to_history(view: WorkspaceView) -> None:
    view.panes.go_to(view.panes.history)
    view.panes.history.select_newest()
    if (row := view.panes.history.selected) and row.turns:
        view.chat.reveal(row.turns[-1])


@everywhere(
    "z,prefix z", "Enlarge", "Give this pane the whole window, or bring back the others", "/zoom", footer=True
)
def enlarge_pane(view: WorkspaceView) -> None:
    view.panes.toggle_enlarged()


@everywhere("prefix 1", "Chat on/off", "Show or hide the chat", "/toggle-chat")
def toggle_chat(view: WorkspaceView) -> None:
    view.panes.toggle(view.chat)


@everywhere("prefix 2,f2", "Diff on/off", "Show or hide the diff", "/toggle-diff")
def toggle_diff(view: WorkspaceView) -> None:
    view.panes.toggle(view.panes.diff)


@everywhere("prefix 3,f3", "History on/off", "Show or hide the history", "/toggle-history")
def toggle_history(view: WorkspaceView) -> None:
    view.panes.toggle(view.panes.history)


@everywhere("less_than_sign,prefix less_than_sign", "Divider left", "Make the chat narrower", "/divider-left")
def divider_left(view: WorkspaceView) -> None:
    view.panes.move_dividers(right=-1)


@everywhere(
    "greater_than_sign,prefix greater_than_sign", "Divider right", "Make the chat wider", "/divider-right"
)
def divider_right(view: WorkspaceView) -> None:
    view.panes.move_dividers(right=1)


@everywhere(
    "left_curly_bracket,prefix left_curly_bracket", "Divider up", "Make the history taller", "/divider-up"
)
def divider_up(view: WorkspaceView) -> None:
    view.panes.move_dividers(down=-1)


@everywhere(
    "right_curly_bracket,prefix right_curly_bracket", "Divider down", "Make the diff taller", "/divider-down"
)
def divider_down(view: WorkspaceView) -> None:
    view.panes.move_dividers(down=1)


@everywhere(
    "prefix slash", "Search chat", "Search the whole chat: prompts, replies and output", "/find [TEXT]"
)
async def search_chat(view: WorkspaceView, words: str = "") -> None:
    from oxide_tui.ui.dialogs.chat_search import ChatSearch, lines_of

    lines = await asyncio.to_thread(lines_of, view.workspace.watching or view.session.transcript)
    if not lines:
        raise Refused("The chat has no turn yet, so there is nothing to search.")
    if found := await ChatSearch(lines, words).asked_in(view.app):
        view.panes.go_to(view.chat)
        view.chat.reveal(found.turn, found.words)
        view.panes.history.select_turn(found.turn)
