"""Landing, syncing, dropping and restoring a task, and choosing which."""

from collections.abc import Collection, Coroutine
from typing import Any

from msgspec.structs import replace

from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git.types.views import PlanRefused, StepPlan
from oxide_tui.session.control.stop import run_to_completion
from oxide_tui.ui.commands import general, steps
from oxide_tui.ui.dialogs import preview_pages as pages
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog
from oxide_tui.ui.dialogs.preview import PreviewPage, PreviewScreen, in_preview
from oxide_tui.ui.tabs.tab import LOOKS, TaskTab, state_of
from oxide_tui.ui.tabs.tabs import TabManager
from oxide_tui.ui.tabs.wording import remark_on
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.wording import for_the_app

_SYNC, _BY_HAND = "s", "m"
_WHOLE = ("working", "ready", "conflict", "empty")
_FLAGS = ("--squash", "--no-commit")


async def go_to(tabs: TabManager, name: str) -> None:
    if name := name or await _pick(tabs, "Go", (*_WHOLE, "missing"), always=True):
        await tabs.show(await tabs.named(name))


async def land(tabs: TabManager, words: str) -> None:
    names = [word for word in words.split() if word not in _FLAGS]
    squash, uncommitted = (flag in words.split() for flag in _FLAGS)
    if names[1:] or (squash and uncommitted) or any(name[0] == "-" for name in names):
        raise UsageError("/land takes a task's name, and either --squash or --no-commit.")
    if not (tab := await _at_rest(tabs, "".join(names), "Land")):
        return
    home = await tabs.open(tabs.own)
    if home.jobs.busy:
        raise Refused("A turn is running in your own checkout. Wait for it, or stop it with Esc in its tab.")

    async def preview(screen: PreviewScreen) -> str | tuple[StepPlan, str]:
        planning = home.git.tasks.plan_land(tab.name, squash=squash, commit=not uncommitted)
        try:
            plan = await _planned(screen, "Land", planning)
            await screen.ask(pages.of_plan(plan))
            if not uncommitted and _has_check(home):
                return plan, screen.editor.edited.strip() if plan.message else ""
            await steps.apply(screen, home, plan)
        except OxideError as error:
            return await screen.ask(_refusal("land", tab, error))
        return "landed"

    outcome = await in_preview(home.app, preview)
    if isinstance(outcome, tuple):
        outcome = await _land_with_check(tabs, tab, home, *outcome)
    if outcome == _SYNC:
        await sync(tabs, tab.name)
    elif outcome == "landed":
        await tabs.show(tabs.own)
        home.tell(f"To take the landing back, type /undo. To remove the task, type /drop {tab.name}.")
        home.panes.history.select_newest()
        await tabs.list_again()


def _has_check(home: WorkspaceView) -> bool:
    config = home.workspace.config
    return bool(config.settings.checks.command.strip()) or "checks.command" in config.proposed


async def _land_with_check(
    tabs: TabManager, tab: TaskTab, home: WorkspaceView, plan: StepPlan, message: str
) -> str | None:
    """Land a task and run its check. The preview is closed, since a check is slow and may ask questions."""
    await tabs.show(tabs.own)
    try:
        await home.jobs.run(lambda stop: home.session.apply(stop, plan, message))
    except OxideError as error:
        page = _refusal("land", tab, error)
        return await in_preview(home.app, lambda screen: screen.ask(page))
    return "landed"


async def sync(tabs: TabManager, name: str) -> None:
    if not (tab := await _at_rest(tabs, name, "Sync")):
        return
    view = await tabs.open(tab)

    async def preview(screen: PreviewScreen) -> str | None:
        try:
            plan = await _planned(screen, "Sync", tabs.home.git.tasks.plan_sync(tab.name))
            page = pages.of_plan(plan)
            if has_agent := bool(plan.prompt and not view.workspace.watching):
                keys = [("enter", "Sync, and ask the agent"), (_BY_HAND, "Sync, and resolve by hand")]
                page = replace(page, hints=[*keys, pages.CANCEL])
            key = await screen.ask(page)
            await steps.apply(screen, view, plan)
        except OxideError as error:
            await screen.ask(_refusal("sync", tab, error))
            return None
        return plan.prompt if has_agent and key == "enter" else ""

    if (request := await in_preview(view.app, preview)) is not None:
        await tabs.show(tab)
        if request:
            general.send(view, request, may_plan=False)


async def drop(tabs: TabManager, name: str) -> None:
    if name := name or tabs.front.name or await _pick(tabs, "Drop", (*_WHOLE, "missing")):
        await tabs.list_again()
        tab = next((tab for tab in tabs.all if tab.name == name), None) or await _task_named(tabs, name)
        notes = await tabs.drop(tab)
        tabs.view.tell(for_the_app(" ".join((f"Dropped task {name}.", *notes))))


async def restore(tabs: TabManager, name: str) -> None:
    if name := name or await _pick(tabs, "Restore", ("dropped", "missing"), always=True):
        task = await run_to_completion(tabs.home.git.tasks.restore(name))
        tabs.view.tell(" ".join((f"Restored task {task.name}.", *task.notes)))
        await tabs.list_again()


async def _at_rest(tabs: TabManager, name: str, verb: str) -> TaskTab | None:
    """Choose the named task, or else the one in front, or else ask. Refuse one that is working."""
    if not (name := name or tabs.front.name or await _pick(tabs, verb, _WHOLE)):
        return None
    if (tab := await _task_named(tabs, name)).busy:
        raise Refused(f"Task {tab.name} is working. Wait for it, or stop it with Esc in its tab.")
    return tab


async def _task_named(tabs: TabManager, name: str) -> TaskTab:
    if (tab := await tabs.named(name)) is tabs.own:
        raise Refused(f"This folder is task {name} itself. Start oxide in the checkout that it came from.")
    return tab


async def _pick(tabs: TabManager, verb: str, states: Collection[str], *, always: bool = False) -> str:
    """Let the user pick a task in one of `states`. A single one is picked without asking, unless `always`."""
    found = await tabs.home.git.tasks.list(dropped=True) if tabs.home.has_had_tasks else []
    live = {tab.name: tab.state for tab in tabs.all if tab.view}
    found = found[::-1] if "dropped" in states else found  # what was just dropped comes first
    choices = {}
    for task in (task for task in found if task.state in states):
        look = LOOKS[task.state if task.state == "dropped" else live.get(task.name, state_of(task))]
        choices[task.name] = PickerChoice(
            task.name, task.name, remark_on(task), f"{look.sign} {look.word or 'nothing to land'}"
        )
    if not choices:
        advice = "To start one, type /task and a prompt."
        raise Refused("No task has been dropped." if "dropped" in states else f"There is no task. {advice}")
    if len(choices) == 1 and not always:
        return next(iter(choices))
    return await PickerDialog("Tasks", verb, list(choices.values())).asked_in(tabs.app) or ""


async def _planned(screen: PreviewScreen, title: str, planning: Coroutine[Any, Any, StepPlan]) -> StepPlan:
    return await screen.work_out(title, "Comparing the task with your checkout…", planning)


def _refusal(action: str, tab: TaskTab, error: OxideError) -> PreviewPage:
    page, said = pages.of_refusal(action, error), for_the_app(str(error))
    ways = (
        [(_SYNC, "Sync the task")] if isinstance(error, PlanRefused) and f"/sync {tab.name}" in said else []
    )
    return replace(page, paragraphs=[(said, ""), *page.paragraphs[1:]], hints=[*ways, ("escape", "Close")])
