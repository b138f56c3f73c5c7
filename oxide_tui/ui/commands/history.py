"""The keys and slash commands that read or change the history. Each takes the view, and its words if any."""

import asyncio
from typing import TYPE_CHECKING, Any

from oxide_tui.base.text import age, one_line, visible_name
from oxide_tui.errors import Refused, UsageError
from oxide_tui.session.commands import switches
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.ui.actions import everywhere
from oxide_tui.ui.commands.general import send
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.working import load_modules

if TYPE_CHECKING:
    from oxide_tui.git.types.views import Action

_TURNS_LISTED = 200


@everywhere("prefix u", "Undo", "Preview undoing the newest turn", "/undo")
async def undo(view: WorkspaceView) -> None:
    await step(view, "undo")


@everywhere("prefix U", "Redo", "Preview redoing what was last undone", "/redo")
async def redo(view: WorkspaceView) -> None:
    await step(view, "redo")


@everywhere("prefix r", "Revert", "Preview reversing a turn, or the newest", "/revert [TURN]")
async def revert(view: WorkspaceView, turn: str = "") -> None:
    await step(view, "revert", target=await view.git.resolve(turn or None))


@everywhere(
    "prefix T", "Tidy", "Regroup the unpushed work, or all since BASE, as a few good commits", "/tidy [BASE]"
)
async def tidy(view: WorkspaceView, base: str = "") -> None:
    await load_modules("oxide_tui.ui.screens.tidy.opening")
    from oxide_tui.ui.screens.tidy.opening import tidy_in_app

    await tidy_in_app(view, base or None)


@everywhere(
    "prefix w", "Rewind", "Go back to before a turn, or pick one: code, chat or both", "/rewind [TURN]"
)
async def rewind(view: WorkspaceView, turn: str = "") -> None:
    if chosen := await _turn_to(view, "Rewind to before", turn):
        await step(view, "rewind", turn=chosen)


@everywhere("prefix Q", "Squash", "Make one commit of the turns from one to the newest", "/squash [TURN]")
async def squash(view: WorkspaceView, turn: str = "") -> None:
    if chosen := await _turn_to(view, "Squash from", turn):
        await step(view, "squash", turn=chosen)


async def _turn_to(view: WorkspaceView, verb: str, typed: str) -> str | None:
    """Return the turn that was typed, or else the one that the user picks from a list."""
    from oxide_tui.git.types.patch import OfTurn
    from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog

    if typed in view.session.transcript.turns:  # it may have changed no file, and so have no record
        return typed
    if typed:
        return target.turn if isinstance(target := await view.git.resolve(typed), OfTurn) else typed
    turns = [turn for turn in await view.git.turns(_TURNS_LISTED) if not turn.is_undone]
    if not turns:
        raise Refused("No turn has changed a file on this branch yet.")
    choices = [
        PickerChoice(t.id, one_line(t.prompt[:1000], 200), "", f"{t.id} {age(t.time):>4}") for t in turns
    ]
    return await PickerDialog(f"{verb} which turn?", "Preview", choices).asked_in(view.app)


@everywhere("prefix d", "Last diff", "Show a turn's diff, or the newest's", "/diff [TURN]")
async def show_turn_diff(view: WorkspaceView, turn: str = "") -> None:
    from oxide_tui.git.types.patch import OfTurn

    target = await view.git.resolve(turn or None)
    if isinstance(target, OfTurn):
        view.panes.history.select_turn(target.turn)
    view.panes.diff.show(target)
    view.panes.go_to(view.panes.diff)


@everywhere("prefix b", "Blame a file", "Show who wrote each line of a file", "/blame FILE")
async def blame(view: WorkspaceView, file: str = "") -> None:
    from oxide_tui.ui.dialogs.blame import BlameScreen
    from oxide_tui.ui.messages import TurnWanted

    if not file:
        raise UsageError("Put a file after /blame. @ completes its name.")
    screen = await BlameScreen.of(view.git, view.git.location.from_root(file.removeprefix("@").strip('"')))
    if origin := await screen.asked_in(view.app):
        view.chat.post_message(TurnWanted.behind(origin))


@everywhere("prefix V", "File versions", "Step through a file's versions, and restore one", "/versions FILE")
async def versions(view: WorkspaceView, file: str = "") -> None:
    if not file:
        raise UsageError("Put a file after /versions. @ completes its name.")
    await browse_versions(view, view.git.location.path_for_log(file.removeprefix("@").strip('"')))


async def browse_versions(view: WorkspaceView, path: str) -> None:
    from oxide_tui.git.types.patch import DiffSelection
    from oxide_tui.ui.dialogs.versions import VersionsScreen

    if not (found := await view.git.versions(path)):
        raise Refused(f"No version of {visible_name(path)} is kept. Check that it is the name of a file.")
    if chosen := await VersionsScreen(view.git, path, found).asked_in(view.app):
        await step(view, "restore", turn=chosen, pick=DiffSelection(path))


@everywhere(
    "prefix c",
    "Commit",
    "Commit your own work: what is staged, or else the hunks that you pick",
    "/commit [MESSAGE]",
)
async def commit(view: WorkspaceView, message: str = "") -> None:
    from oxide_tui.git.types.patch import OfUncommitted
    from oxide_tui.ui.dialogs.hunk_picker import HunkPicker

    async def run(stop: StopSignal) -> None:
        try:
            changed, paths = await view.git.changed_files(), None
            if not changed:
                raise Refused("There is nothing to commit: no file has changed.")
            if not any(file.staged for file in changed):
                with view.chat.activity.waiting_for_user():
                    await stop.cancels(view.until_seen())
                    picker = HunkPicker(changed, await view.git.diff(OfUncommitted()))
                    if not (paths := await stop.cancels(picker.asked_in(view.app))):
                        return
        finally:
            picked.set()
        await view.session.commit_for_user(stop, message, paths)

    switches.require_repository(view.workspace)
    picked, starts_now = asyncio.Event(), not view.jobs.busy
    view.queue(f"/commit {message}".rstrip(), "Committing", run)
    if starts_now:
        await picked.wait()  # so that the keys typed behind the command go to the picker


@everywhere(
    "prefix P", "Push", "Preview pushing this branch, with the turns that it puts beyond undo", "/push"
)
async def push(view: WorkspaceView) -> None:
    from oxide_tui.ui.commands.pushing import push_after_preview

    switches.require_repository(view.workspace)
    await push_after_preview(view)


async def step(view: WorkspaceView, action: "Action", **details: Any) -> None:
    from oxide_tui.ui.commands.steps import take_step
    from oxide_tui.ui.messages import StepWanted

    if action == "tidy":
        await tidy(view)
    elif request := await take_step(view, StepWanted(action, **details)):
        view.panes.go_to(view.chat)
        send(view, request, may_plan=False)
