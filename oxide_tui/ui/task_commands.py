"""The keys and slash commands of tasks. Each takes the tabs, and the text after its slash command if any."""

from __future__ import annotations

import re
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from oxide_tui.ui.actions import with_tasks

if TYPE_CHECKING:
    from oxide_tui.ui.tabs.tabs import TabManager

_COMMAND = re.compile(r"\s*(!|/(?!task(\s|$))[\w:-]*(\s|$))")
SWITCHES = ("previous_tab", "next_tab")


@with_tasks(
    "prefix t,f6",
    "New task",
    "Start what is typed as a task, in a tab and worktree of its own",
    "/task [PROMPT]",
    in_watch=False,
)
def new_task(tabs: TabManager, prompt: str = "") -> Awaitable[None] | None:
    # Not a coroutine, so that the input is taken before the next key reaches it.
    box = tabs.view.chat.input
    if not prompt and _COMMAND.match(box.text):
        tabs.view.tell("That is a command, and a task starts from a prompt.", "warning")
        return None
    if prompt := prompt or (re.sub(r"^/task(\s+|$)", "", box.pop_text()) if box.text.strip() else ""):
        return tabs.start(prompt, tabs.front)
    tabs.view.panes.go_to(tabs.view.chat)
    box.insert("/task ")
    tabs.view.tell("Say what the task should do, and press Enter.")
    return None


@with_tasks("prefix left_square_bracket,f7", "Previous tab", "Go to the tab on the left", "/previous-tab")
async def previous_tab(tabs: TabManager) -> None:
    await tabs.cycle(-1)


@with_tasks(
    "prefix right_square_bracket,f8", "Next tab", "Go to the tab on the right", "/next-tab", footer=True
)
async def next_tab(tabs: TabManager) -> None:
    await tabs.cycle(1)


@with_tasks(
    "prefix L,f9",
    "Land task",
    "Preview putting a task's work on your branch; takes --squash or --no-commit",
    "/land [NAME]",
    footer=True,
)
async def land(tabs: TabManager, words: str = "") -> None:
    from oxide_tui.ui.tabs import task_actions

    await task_actions.land(tabs, words)


@with_tasks("prefix j", "Tasks", "Go to a task's tab, or pick from a list", "/tasks [NAME]")
async def go_to_task(tabs: TabManager, name: str = "") -> None:
    from oxide_tui.ui.tabs import task_actions

    await task_actions.go_to(tabs, name)


@with_tasks(
    "prefix S", "Sync task", "Bring your branch into a task, and give its agent the conflicts", "/sync [NAME]"
)
async def sync(tabs: TabManager, name: str = "") -> None:
    from oxide_tui.ui.tabs import task_actions

    await task_actions.sync(tabs, name)


@with_tasks("prefix D", "Drop task", "Remove a task; /restore brings it back", "/drop [NAME]")
async def drop(tabs: TabManager, name: str = "") -> None:
    from oxide_tui.ui.tabs import task_actions

    await task_actions.drop(tabs, name)


@with_tasks("prefix R", "Restore task", "Bring back a task that was dropped", "/restore [NAME]")
async def restore(tabs: TabManager, name: str = "") -> None:
    from oxide_tui.ui.tabs import task_actions

    await task_actions.restore(tabs, name)
