"""The app's keys and slash commands. Each takes the view, and the text after its slash command if any.

Dialogs are imported when they are wanted, since this module loads before the first paint.
"""

import asyncio
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from oxide_tui.errors import Refused, UsageError
from oxide_tui.mentions import pictures_in, without_pictures
from oxide_tui.session import switches
from oxide_tui.session.stop import Stop
from oxide_tui.text import did_you_mean, sentences
from oxide_tui.ui.actions import SLASH_COMMANDS, everywhere
from oxide_tui.ui.view import View
from oxide_tui.ui.working import attempt, load_modules

if TYPE_CHECKING:
    from oxide_tui.git.types.views import Action
    from oxide_tui.session.plans import Proposal

_HOOK_OUTPUT_SENT = 20_000


def send(view: View, prompt: str, *, read_only: bool = False, **options: Any) -> None:
    if view.workspace.watching:
        view.chat.input.hand_back([prompt])
        view.tell("This only watches. Type prompts in your agent's own app; /help lists the commands here.")
    elif view.workspace.agent_name:
        view.chat.show_end()
        view.workspace.send(prompt, read_only=read_only, **options)
    else:
        view.chat.input.hand_back([f"/ask {prompt}" if read_only else prompt])
        attempt(view, set_up(view))


def say(view: View, typed: str, **options: Any) -> None:
    """Send the user's own words, which alone may bring a picture from outside the workspace."""
    send(view, typed, pictures=pictures_in(typed, view.git.location.workspace), **options)


async def call_template(view: View, line: str, **options: Any) -> None:
    """For a line that starts with a slash, and with no command of ours."""
    library = await view.workspace.library()
    if template := library.called(line, SLASH_COMMANDS):
        say(view, line, template=template)
    elif typed := re.match(r"/([\w:-]{0,40})(?!\S)", line):
        hint = did_you_mean(typed[1], [*SLASH_COMMANDS, *library.typed_as(SLASH_COMMANDS)], "/{}")
        causes = (warning for warning in library.warnings if f"/{typed[1].replace(':', '/')}" in warning)
        hint = (typed[1] and next(causes, "")) or sentences(hint, "/help lists them all.")
        view.tell(f"There is no command /{typed[1]}. {hint}", "warning")
    else:  # a path such as /usr/bin/env may start a prompt
        say(view, line, **options)


# The footer and the help list keys in the order of this file.


@everywhere("escape", "Stop", "Stop the turn that is running", footer=True)
def interrupt(view: View) -> None:
    view.jobs.interrupt()


@everywhere("escape", "Chat", "With no turn running, go back to the input")
def back_to_input(view: View) -> None:
    view.panes.go_to(view.chat)


@everywhere("ctrl+f", "Fix commit", "Deal with a hook that stopped a commit", "/fix", footer=True)
async def fix_commit(view: View) -> None:
    stopped = view.session.ledger.stopped_commit
    if stopped is None:
        raise Refused("No hook has stopped a commit, so there is nothing to fix.")
    if stopped.cause == "untrusted":
        await review_hooks(view)
        return
    view.session.ledger.stopped_commit = None
    view.panes.go_to(view.chat)
    output = stopped.output[-_HOOK_OUTPUT_SENT:].strip() or stopped.reason
    send(view, f"Fix what the commit hook reports, and leave the hook as it is.\n\n{output}", may_plan=False)


@everywhere("ctrl+s", "Start plan", "Carry out the plan that was just made", footer=True)
def start_plan(view: View) -> None:
    proposal = _waiting_plan(view)
    if not proposal.text.strip():
        raise Refused("The plan is empty. F5 edits it.")
    _set_planning(view, False)
    view.panes.go_to(view.chat)
    # The model has seen the request's pictures already.
    request = without_pictures(proposal.request, view.git.location.workspace)
    send(view, replace(proposal, request=request).prompt)


@everywhere("f5", "Edit plan", "Edit that plan first", footer=True)
async def edit_plan(view: View) -> None:
    from oxide_tui.ui.screens.plan import PlanScreen

    if await PlanScreen(_waiting_plan(view)).asked_in(view.app):
        start_plan(view)


def _waiting_plan(view: View) -> "Proposal":
    view.jobs.require_idle()
    if not (proposal := view.session.plans.waiting):
        raise Refused("The last turn made no plan. /plan asks for one.")
    return proposal


def _set_planning(view: View, planning: bool) -> None:
    view.workspace.planning = planning
    view.chat.show_planning(planning)


@everywhere("f1", "Help", "Show the keys and commands", "/help", footer=True)
def show_help(view: View) -> None:
    from oxide_tui.ui.screens.help import HelpScreen

    view.app.push_screen(HelpScreen(view.panes.current.id or "chat"))


@everywhere("ctrl+l", "Review", "Review what the agents did since you last looked", "/unread", footer=True)
async def review(view: View) -> bool:
    """Returns whether the user left it for a turn in the history."""
    await load_modules("oxide_tui.ui.screens.review.screen")
    from oxide_tui.ui.screens.review.screen import UnreadScreen

    if wanted := await UnreadScreen(view).asked_in(view.app):
        view.post_message(type(wanted)(wanted.turn, wanted.commit, wanted.began))
    view.git.publish()
    return wanted is not None


@everywhere("f2", "Diff", "Show or hide the diff", footer=True)
def toggle_diff(view: View) -> None:
    view.panes.toggle(view.panes.diff)


@everywhere("f3", "History", "Show or hide the history", footer=True)
def toggle_history(view: View) -> None:
    view.panes.toggle(view.panes.history)


@everywhere("ctrl+g", "Newest", "Go to the history, on its newest row")
def go_to_history(view: View) -> None:
    view.panes.go_to(view.panes.history)
    view.panes.history.select_newest()
    if (row := view.panes.history.selected) and row.turns:
        view.chat.reveal(row.turns[-1])


@everywhere("tab", "Next pane", "Go to the next pane", footer=True)
def next_pane(view: View) -> None:
    view.panes.cycle(1)


@everywhere("shift+tab", "Previous pane", "Go to the previous pane")
def previous_pane(view: View) -> None:
    view.panes.cycle(-1)


@everywhere("ctrl+p", "Actions", "Search every action", footer=True)
async def show_palette(view: View) -> None:
    from oxide_tui.ui.screens.palette import palette

    action = await palette(with_fix=view.session.ledger.stopped_commit is not None).asked_in(view.app)
    if action is None:
        return
    if action.argument[:1].isalpha():
        view.panes.go_to(view.chat)
        view.chat.input.insert(f"/{action.slash[0]} ", (0, 0))
    elif action.scope == "tasks":
        view.post_message(view.TaskCommand(action))
    elif action.scope == "app":
        await view.run_action(action.binding.action)
    else:
        pane = view.panes.named(action.scope)
        view.panes.go_to(pane)
        await pane.run_action(action.name)


@everywhere("ctrl+o", "Sessions", "Find, resume, fork or export a session", "/sessions", footer=True)
async def manage_sessions(view: View) -> None:
    from oxide_tui.ui.screens.sessions import SessionsScreen

    chosen = await SessionsScreen(view.workspace).asked_in(view.app)
    if chosen is not None and chosen != view.session.info.id:
        await new_session(view, chosen or None)


@everywhere("ctrl+t", "Switch auto-commit", "Switch auto-commit for this session alone")
def toggle_auto_commit(view: View) -> None:
    view.tell(switches.toggle_for_session(view.workspace))


@everywhere("f4", "Auto-commit", "Open the auto-commit menu, or set it", "/auto-commit /autocommit [WORDS]")
async def auto_commit(view: View, words: str = "") -> None:
    from oxide_tui.ui.screens.auto_commit import AutoCommitMenu

    if words not in ("", "now"):
        view.tell(await switches.run(view.workspace, words.split()))
    elif words or await AutoCommitMenu(view.workspace).asked_in(view.app):
        view.queue("/auto-commit now", "Committing", view.session.commit_turns)


@everywhere("", "Undo", "Preview undoing the newest turn", "/undo")
async def undo(view: View) -> None:
    await step(view, "undo")


@everywhere("", "Redo", "Preview redoing what was last undone", "/redo")
async def redo(view: View) -> None:
    await step(view, "redo")


@everywhere("", "Revert", "Preview reversing a turn, or the newest", "/revert [TURN]")
async def revert(view: View, turn: str = "") -> None:
    await step(view, "revert", target=await view.git.resolve(turn or None))


@everywhere("", "Tidy", "Regroup the unpushed work, or all since BASE, as a few good commits", "/tidy [BASE]")
async def tidy(view: View, base: str = "") -> None:
    await load_modules("oxide_tui.ui.screens.tidy.opening")
    from oxide_tui.ui.screens.tidy.opening import tidy_in_app

    await tidy_in_app(view, base or None)


@everywhere("", "Last diff", "Show a turn's diff, or the newest's", "/diff [TURN]")
async def show_turn_diff(view: View, turn: str = "") -> None:
    from oxide_tui.git.types.patch import OfTurn

    target = await view.git.resolve(turn or None)
    if isinstance(target, OfTurn):
        view.panes.history.select_turn(target.turn)
    view.panes.diff.show(target)
    view.panes.go_to(view.panes.diff)


@everywhere("", "Blame a file", "Show who wrote each line of a file", "/blame FILE")
async def blame(view: View, file: str = "") -> None:
    from oxide_tui.ui.messages import TurnWanted
    from oxide_tui.ui.screens.blame import BlameScreen

    if not file:
        raise UsageError("Put a file after /blame. @ completes its name.")
    screen = await BlameScreen.of(view.git, view.git.location.from_root(file.removeprefix("@").strip('"')))
    if origin := await screen.asked_in(view.app):
        view.chat.post_message(TurnWanted.behind(origin))


@everywhere("", "Ask", "Take a turn that can only read", "/ask QUESTION")
def ask(view: View, question: str = "") -> None:
    if not question:
        raise UsageError("Put a question after /ask. The model then reads, and changes nothing.")
    say(view, question, read_only=True)


@everywhere("", "Plan", "Plan before changing anything; alone, switch that on or off", "/plan [REQUEST]")
def plan(view: View, request: str = "") -> None:
    _set_planning(view, bool(request) or not view.workspace.planning)
    if request:
        say(view, request)


@everywhere("", "Commit", "Commit your own work, staged or picked", "/commit [MESSAGE]")
def commit(view: View, message: str = "") -> None:
    from oxide_tui.ui.screens.file_picker import FilePicker

    async def run(stop: Stop) -> None:
        changed, paths = await view.git.changed_files(), None
        if not changed:
            raise Refused("There is nothing to commit: no file has changed.")
        if not any(file.staged for file in changed):
            with view.chat.activity.waiting_for_user():
                await stop.cancels(view.until_seen())
                if not (paths := await stop.cancels(FilePicker(changed).asked_in(view.app))):
                    return
        await view.session.commit_for_user(stop, message, paths)

    switches.require_repository(view.workspace)
    view.queue(f"/commit {message}".rstrip(), "Committing", run)


@everywhere("", "Branch", "Put the next commit on a new branch", "/branch [WORDS]")
def branch(view: View, words: str = "") -> None:
    view.tell(view.session.start_branch(words))


@everywhere("", "Hooks", "Read git hooks, and let them run freely", "/hooks")
async def review_hooks(view: View) -> None:
    from oxide_tui.ui.screens.hooks import hooks_dialog

    view.jobs.require_idle()
    if await (await hooks_dialog(view.git)).asked_in(view.app):
        view.queue("/hooks", "Committing", lambda stop: view.session.commit_turns(stop, trust_hooks=True))


@everywhere("", "Model", "Change the model, or pick from a list", "/model [NAME]")
async def choose_model(view: View, name: str = "") -> None:
    from oxide_tui.ui.screens.model_picker import ModelPicker

    if len(name.split()) > 1:
        raise UsageError("A model's name is one word, such as provider/model. /model alone lists them.")
    if chosen := name or await ModelPicker(view.workspace.models, view.workspace.agent_name).asked_in(
        view.app
    ):
        view.workspace.set_model(chosen)
        view.tell(f"The model is now {chosen}. It holds until you quit; /setup saves one.")


@everywhere("", "Effort", "How hard the model reasons: auto, low, medium or high", "/effort [LEVEL]")
def set_effort(view: View, level: str = "") -> None:
    config = view.workspace.config
    if config.settings.agent:
        raise UsageError("A hosted agent chooses its own effort. Set it in that agent's settings.")
    if level:
        config.set_for_session("effort", level.lower())
    after = "It holds until you quit." if level else "/effort takes auto, low, medium or high."
    view.tell(f"The effort is {config.settings.effort}. {after}")


@everywhere("", "Set up", "Choose and save a provider and model", "/setup")
async def set_up(view: View) -> None:
    from oxide_tui.ui.screens.first_run import FirstRunScreen

    await view.until_seen()
    if chosen := await FirstRunScreen(view.workspace.config).asked_in(view.app):
        view.workspace.set_model(chosen.model)
        view.tell(f"The model is now {chosen.model}. It is saved in your settings.")
        if chosen.key == "missing":
            view.tell(
                f"It has no key yet. Give /setup one, or start oxide with {chosen.variable} set.", "warning"
            )
        elif chosen.key == "memory":
            view.tell(
                f"Its key is held in memory until you quit. Set {chosen.variable} to keep one.", "warning"
            )
    elif not view.workspace.agent_name:
        view.tell("No model is set. The history and the diff work without one; /setup chooses one.")


@everywhere("", "Context", "List the loaded instructions, skills, commands and servers", "/context")
async def show_context(view: View) -> None:
    await load_modules("oxide_tui.ui.screens.context")
    from oxide_tui.session.loaded import loaded
    from oxide_tui.ui.screens.context import ContextScreen

    await ContextScreen(await loaded(view.workspace, SLASH_COMMANDS)).asked_in(view.app)


@everywhere("", "MCP servers", "Show each MCP server's state and tools", "/mcp [login NAME]")
async def show_servers(view: View, words: str = "") -> None:
    from oxide_tui.ui.screens.servers import ServersScreen

    verb, _, name = words.partition(" ")
    if not words:
        await ServersScreen(view.workspace.servers).asked_in(view.app)
    elif verb == "login" and name:

        async def sign_in(stop: Stop) -> None:
            view.tell(await stop.cancels(view.workspace.servers.sign_in(name.strip(), view.tell)))

        view.queue(f"/mcp {words}", "Signing in", sign_in)
    else:
        raise UsageError("/mcp takes `login NAME`, or nothing. `!oxide mcp --help` lists the rest.")


@everywhere("", "Compact", "Summarise older turns for the model", "/compact")
def compact(view: View) -> None:
    view.queue("/compact", "Compacting", view.session.compact)


@everywhere("", "New session", "Start a new session", "/new")
async def new_session(view: View, resume: str | None = None) -> None:
    await view.workspace.switch(resume)
    view.panes.go_to(view.chat)
    await view.chat.turns.redraw(view.workspace.watching or view.session.transcript)


@everywhere("", "Theme", "Switch between dark and light", "/theme [NAME]")
def switch_theme(view: View, name: str = "") -> None:
    config = view.workspace.config
    config.set_for_user("ui.theme", name or ("light" if config.settings.ui.theme == "dark" else "dark"))


@everywhere("ctrl+q", "Quit", "Quit; a running turn keeps its edits", "/quit /exit", footer=True)
async def leave(view: View) -> None:
    await view.app.action_quit()


# What the panes and the input ask for.


async def step(view: View, action: "Action", **details: Any) -> None:
    from oxide_tui.ui.messages import StepWanted
    from oxide_tui.ui.steps import take_step

    if action == "tidy":
        await tidy(view)
    elif request := await take_step(view, StepWanted(action, **details)):
        view.panes.go_to(view.chat)
        send(view, request, may_plan=False)


async def fork(view: View, session: str, turn: str) -> None:
    view.jobs.require_idle()
    await new_session(view, (await asyncio.to_thread(view.session.catalog.fork, session, turn)).id)
    view.tell("This is a new session, with the chat up to that turn. No file was changed.")
