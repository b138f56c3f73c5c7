"""Looking at turns, and stepping back and forth through them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxide_tui.git.types.patch import OfTurn
from oxide_tui.ui.commands.turns import send
from oxide_tui.ui.messages import StepWanted

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


async def step(main: MainScreen, wanted: StepWanted) -> None:
    from oxide_tui.ui.steps import take_step

    main.conversation.require_idle()
    result = await take_step(main.app, main.session, wanted)
    if result.done:
        main.conversation.stopped_commit = None
        main.refresh_bindings()
        main.chat.show_end()
    if result.done and wanted.action == "redo":
        main.chat.input.withdraw_offer()
    if result.prompt and not main.chat.input.offer(result.prompt):
        main.tell("What you typed stays in the input. Up recalls the turn's prompt.")
    if result.ask_model:
        main.panes.go_to(main.chat)
        send(main, result.ask_model)


async def undo(main: MainScreen) -> None:
    await step(main, StepWanted("undo"))


async def redo(main: MainScreen) -> None:
    await step(main, StepWanted("redo"))


async def revert(main: MainScreen, turn: str = "") -> None:
    await step(main, StepWanted("revert", target=await main.git.resolve(turn or None)))


async def show_turn_diff(main: MainScreen, turn: str = "") -> None:
    target = await main.git.resolve(turn or None)
    if isinstance(target, OfTurn):
        main.panes.history.select_turn(target.turn)
    main.panes.diff.show(target)
    main.panes.go_to(main.panes.diff)
