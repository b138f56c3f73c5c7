"""Moving between panes, help, the palette, the theme and quitting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxide_tui.ui.working import answer_to

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


def toggle_diff(main: MainScreen) -> None:
    main.panes.toggle(main.panes.diff)


def toggle_history(main: MainScreen) -> None:
    main.panes.toggle(main.panes.history)


def go_to_history(main: MainScreen) -> None:
    main.panes.go_to(main.panes.history)
    main.panes.history.select_newest()
    if (row := main.panes.history.selected) and row.turns:
        main.chat.reveal(row.turns[-1])


def back_to_input(main: MainScreen) -> None:
    main.panes.go_to(main.chat)


def next_pane(main: MainScreen) -> None:
    main.panes.cycle(1)


def previous_pane(main: MainScreen) -> None:
    main.panes.cycle(-1)


def show_help(main: MainScreen) -> None:
    from oxide_tui.ui.screens.help import HelpScreen

    main.app.push_screen(HelpScreen(main.panes.current.id or "chat"))


async def show_palette(main: MainScreen) -> None:
    from oxide_tui.ui.screens.palette import palette

    action = await answer_to(main.app, palette(with_fix=main.conversation.stopped_commit is not None))
    if action is None:
        return
    if action.argument[:1].isalpha():
        main.panes.go_to(main.chat)
        main.chat.input.insert(f"/{action.slash[0]} ", (0, 0))
    elif action.scope == "app":
        await main.action_command(action.name)
    else:
        pane = main.panes.named(action.scope)
        main.panes.go_to(pane)
        await pane.run_action(action.name)


def switch_theme(main: MainScreen, name: str = "") -> None:
    config = main.git.config
    config.set_for_user("ui.theme", name or ("light" if config.settings.ui.theme == "dark" else "dark"))
    main.git.publish()


def leave(main: MainScreen) -> None:
    main.app.exit()
