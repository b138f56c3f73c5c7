"""Correcting who made a change, from a row of the history."""

from oxide_tui.base.text import one_line, some, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.types.views import HistoryRow, TurnInfo
from oxide_tui.ui.dialogs.base import TextDialog
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog
from oxide_tui.ui.view import WorkspaceView

_MOST_NAMES = 20
_AGENTS = "Undo will take them back with that turn, and they will count as the agent's."
_YOURS = "Undo will leave them alone, and they will not be committed as the agent's."


async def correct_author(view: WorkspaceView, row: HistoryRow, *, by_agent: bool) -> None:
    """Ask once, since the row does not show which files are meant, and then record the user's word."""
    view.jobs.require_idle()
    git = view.git
    if stretch := row.own_edits:
        if not by_agent:
            raise Refused("These edits count as yours already.")
        paths = [file.path for file in (await git.diff(stretch)).files]
        question = f"The changes to {some(paths, _MOST_NAMES)} go to the turn before them. {_AGENTS}"
        if await _agreed(view, question, by_agent=True):
            tell_author(view, await git.give_to_the_agent(stretch.after, stretch.through), by_agent=True)
        return
    turns = list((await git.turn_states(row.turns)).values())
    if not turns or row.kind == "dirty":
        raise Refused("Select one of the agent's turns, or edits of yours that followed one.")
    if turn := next((each for each in turns if each.uncertain), None):
        names, prompt = some(turn.uncertain, _MOST_NAMES), one_line(turn.prompt[:1000], 100)
        question = f"There were changes to {names} during “{prompt}”. {_AGENTS if by_agent else _YOURS}"
        if await _agreed(view, question, by_agent=by_agent):
            tell_author(view, await git.settle_author(turn.id, by_agent=by_agent), by_agent=by_agent)
    elif by_agent:
        raise Refused("All of this turn counts as the agent's already.")
    elif chosen := await _pick_file(view, turns):
        tell_author(view, await git.settle_author(chosen[0], [chosen[1]], by_agent=False), by_agent=False)


def tell_author(view: WorkspaceView, paths: list[str], *, by_agent: bool) -> None:
    whose = "the agent's" if by_agent else "yours"
    view.tell(f"The changes to {some(paths, _MOST_NAMES) or 'those files'} now count as {whose}.")


async def _agreed(view: WorkspaceView, question: str, *, by_agent: bool) -> bool:
    title = "Was this the agent?" if by_agent else "Was this you?"
    return bool(await TextDialog(title, question, agree=("y", "Yes")).asked_in(view.app))


async def _pick_file(view: WorkspaceView, turns: list[TurnInfo]) -> tuple[str, str] | None:
    choices = [
        PickerChoice((turn.id, path), visible_name(path), one_line(turn.prompt[:1000], 100))
        for turn in turns
        for path in turn.files
    ]
    return await PickerDialog("Which file did you change yourself?", "This was me", choices).asked_in(
        view.app
    )
