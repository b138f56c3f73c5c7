"""The app's keys and slash commands. Each takes the view, and the text after its slash command if any.

Dialogs are imported when they are wanted, since this module loads before the first paint.
"""

import asyncio
import re
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from oxide_tui.base.mentions import pictures_in, without_pictures
from oxide_tui.base.text import did_you_mean, sentences
from oxide_tui.errors import Refused, UsageError
from oxide_tui.session.commands import switches
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.ui.actions import SCOPES, SLASH_COMMANDS, everywhere, key_for, of_scope
from oxide_tui.ui.commands import layout  # noqa: F401 (importing it declares its actions)
from oxide_tui.ui.view import WorkspaceView
from oxide_tui.ui.working import attempt, attempt_command, load_modules

if TYPE_CHECKING:
    from oxide_tui.session.prompting.plans import ProposedPlan

_HOOK_OUTPUT_SENT = 20_000


def send(view: WorkspaceView, prompt: str, *, read_only: bool = False, **options: Any) -> None:
    if view.workspace.watching:
        view.chat.input.hand_back([prompt])
        view.tell("This window only shows what your agent does. Type prompts in the agent's own app.")
    elif view.workspace.agent_name:
        view.chat.show_end()
        view.workspace.send(prompt, read_only=read_only, **options)
    else:
        view.chat.input.hand_back([f"/ask {prompt}" if read_only else prompt])
        attempt_command(view, set_up(view))


def say(view: WorkspaceView, typed: str, **options: Any) -> None:
    """Send the user's own words, which alone may bring a picture from outside the workspace."""
    send(view, typed, pictures=pictures_in(typed, view.git.location.workspace), **options)


async def call_template(view: WorkspaceView, line: str, **options: Any) -> None:
    """Send a skill or command file, for a slash command that is not one of ours."""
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


@everywhere(
    "prefix f,ctrl+f",
    "Fix commit",
    "Deal with a hook that stopped a commit",
    "/fix",
    footer=True,
    in_watch=False,
)
async def fix_commit(view: WorkspaceView) -> None:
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


@everywhere(
    "prefix s,ctrl+s",
    "Start plan",
    "Carry out the plan that was just made",
    "/start-plan",
    footer=True,
    in_watch=False,
)
def start_plan(view: WorkspaceView) -> None:
    proposal = _waiting_plan(view)
    if not proposal.text.strip():
        raise Refused(f"The plan is empty. {key_for('edit-plan')} edits it.")
    _set_planning(view, False)
    view.panes.go_to(view.chat)
    # The model has seen the request's pictures already.
    request = without_pictures(proposal.request, view.git.location.workspace)
    send(view, replace(proposal, request=request).prompt)


@everywhere("prefix e,f5", "Edit plan", "Edit that plan first", "/edit-plan", footer=True, in_watch=False)
async def edit_plan(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.plan import PlanScreen

    if await PlanScreen(_waiting_plan(view)).asked_in(view.app):
        start_plan(view)


def _waiting_plan(view: WorkspaceView) -> "ProposedPlan":
    view.jobs.require_idle()
    if not (proposal := view.session.plans.waiting):
        raise Refused("The last turn made no plan. /plan asks for one.")
    return proposal


def _set_planning(view: WorkspaceView, planning: bool) -> None:
    view.workspace.planning = planning
    view.chat.show_planning(planning)


@everywhere(
    "question_mark,prefix question_mark,f1", "Help", "Show the keys and commands", "/help", footer=True
)
async def show_help(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.help import help_dialog

    scope, watching = view.panes.current.id or "chat", bool(view.workspace.watching)
    await help_dialog(scope, view.size.width, watching=watching).asked_in(view.app)


@everywhere(
    "ctrl+l,prefix l", "Review", "Review what the agents did since you last looked", "/unread", footer=True
)
async def review(view: WorkspaceView) -> bool:
    """Open the review, and return whether the user left it for a turn in the history."""
    await load_modules("oxide_tui.ui.screens.review.screen")
    from oxide_tui.ui.screens.review.screen import UnreadScreen

    if wanted := await UnreadScreen(view).asked_in(view.app):
        view.post_message(type(wanted)(wanted.turn, wanted.commit, wanted.began))
    view.git.publish()
    return wanted is not None


@everywhere("colon,prefix p,ctrl+p", "Actions", "Search every action", "/actions")
async def show_palette(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.palette import palette

    left_out = {"actions", "stop", "back", "" if view.session.ledger.stopped_commit else "fix"}
    scopes = (name for name, scope in SCOPES.items() if not scope.opened_by)
    listed = (
        action for scope in scopes for action in of_scope(scope, watching=bool(view.workspace.watching))
    )
    if action := await palette(each for each in listed if each.command not in left_out).asked_in(view.app):
        view.post_message(view.ActionChosen(action))


@everywhere(
    "prefix o,ctrl+o", "Sessions", "Find, resume, fork or export a session", "/sessions", in_watch=False
)
async def manage_sessions(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.sessions import SessionsScreen

    chosen = await SessionsScreen(view.workspace).asked_in(view.app)
    if chosen is not None and chosen != view.session.info.id:
        await new_session(view, chosen or None)


@everywhere(
    "prefix A,ctrl+t",
    "Switch auto-commit",
    "Switch auto-commit on or off until you quit",
    "/switch-auto-commit",
    in_watch=False,
)
def toggle_auto_commit(view: WorkspaceView) -> None:
    view.tell(switches.toggle_for_session(view.workspace))


@everywhere(
    "prefix a,f4", "Auto-commit", "Open the auto-commit menu, or set it", "/auto-commit /autocommit [WORDS]"
)
async def auto_commit(view: WorkspaceView, words: str = "") -> None:
    from oxide_tui.ui.dialogs.auto_commit import AutoCommitMenu

    if words not in ("", "now"):
        view.tell(await switches.run(view.workspace, words.split()))
    elif words or await AutoCommitMenu(view.workspace).asked_in(view.app):
        view.queue("/auto-commit now", "Committing", view.session.commit_turns)


@everywhere(
    "prefix k",
    "Ask",
    "Ask a question; the model may read, but changes nothing",
    "/ask QUESTION",
    in_watch=False,
)
def ask(view: WorkspaceView, question: str = "") -> None:
    if not question:
        raise UsageError("Put a question after /ask. The model then reads, and changes nothing.")
    say(view, question, read_only=True)


@everywhere(
    "prefix y",
    "Plan",
    "Ask for a plan first; with no request, switch planning on or off",
    "/plan [REQUEST]",
    in_watch=False,
)
def plan(view: WorkspaceView, request: str = "") -> None:
    _set_planning(view, bool(request) or not view.workspace.planning)
    if request:
        say(view, request)


@everywhere("prefix B", "Branch", "Put the next commit on a new branch", "/branch [WORDS]", in_watch=False)
def branch(view: WorkspaceView, words: str = "") -> None:
    view.tell(view.session.start_branch(words))


@everywhere("prefix H", "Hooks", "Read the git hooks that a turn changed, and agree to run them", "/hooks")
async def review_hooks(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.hooks import hooks_dialog

    view.jobs.require_idle()
    if await (await hooks_dialog(view.git)).asked_in(view.app):
        view.queue("/hooks", "Committing", lambda stop: view.session.commit_turns(stop, trust_hooks=True))


@everywhere("prefix m", "Model", "Change the model, or pick from a list", "/model [NAME]", in_watch=False)
async def choose_model(view: WorkspaceView, name: str = "") -> None:
    from oxide_tui.ui.dialogs.model_picker import ModelPicker

    if len(name.split()) > 1:
        raise UsageError("A model's name is one word, such as provider/model. /model alone lists them.")
    if chosen := name or await ModelPicker(view.workspace.models, view.workspace.agent_name).asked_in(
        view.app
    ):
        view.workspace.set_model(chosen)
        view.tell(f"The model is now {chosen}. That lasts until you quit. /setup saves a model for good.")


@everywhere(
    "prefix E",
    "Effort",
    "How hard the model reasons: auto, low, medium or high",
    "/effort [LEVEL]",
    in_watch=False,
)
def set_effort(view: WorkspaceView, level: str = "") -> None:
    config = view.workspace.config
    if config.settings.agent:
        raise UsageError("A hosted agent chooses its own effort. Set it in that agent's settings.")
    if level:
        config.set_for_session("effort", level.lower())
    after = "That lasts until you quit." if level else "/effort takes auto, low, medium or high."
    view.tell(f"The effort is {config.settings.effort}. {after}")


@everywhere("prefix O", "Set up", "Choose and save a provider and model", "/setup", in_watch=False)
async def set_up(view: WorkspaceView) -> None:
    from oxide_tui.ui.dialogs.first_run import FirstRunScreen

    await view.until_seen()
    if chosen := await FirstRunScreen(view.workspace.config).asked_in(view.app):
        view.workspace.set_model(chosen.model)
        view.tell(f"The model is now {chosen.model}. It is saved in your settings.")
        if chosen.key == "missing":
            view.tell(
                f"It has no key yet. Enter one in /setup, or start oxide with {chosen.variable} set.",
                "warning",
            )
        elif chosen.key == "memory":
            view.tell(
                f"Its key is held in memory until you quit. Set {chosen.variable} to keep one.", "warning"
            )
    elif not view.workspace.agent_name:
        view.tell("No model is set. The history and the diff work without one; /setup chooses one.")


@everywhere(
    "prefix i",
    "Context",
    "List the loaded instructions, skills, commands and servers",
    "/context",
    in_watch=False,
)
async def show_context(view: WorkspaceView) -> None:
    await load_modules("oxide_tui.ui.dialogs.extensions")
    from oxide_tui.session.commands.loaded_context import list_loaded_context
    from oxide_tui.ui.dialogs.extensions import context_dialog

    await context_dialog(await list_loaded_context(view.workspace, SLASH_COMMANDS)).asked_in(view.app)


@everywhere(
    "prefix M", "MCP servers", "Show each MCP server's state and tools", "/mcp [login NAME]", in_watch=False
)
async def show_servers(view: WorkspaceView, words: str = "") -> None:
    from oxide_tui.ui.dialogs.base import TextDialog, paragraph
    from oxide_tui.ui.dialogs.extensions import server_report

    verb, _, name = words.partition(" ")
    if not words:
        text = paragraph("Starting them…")
        attempt(view, TextDialog("MCP servers", text, width=96).asked_in(view.app))
        text.update(await server_report(view.workspace.servers))
    elif verb == "login" and name:

        async def sign_in(stop: StopSignal) -> None:
            view.tell(await stop.cancels(view.workspace.servers.sign_in(name.strip(), view.tell)))

        view.queue(f"/mcp {words}", "Signing in", sign_in)
    else:
        raise UsageError("/mcp takes `login NAME`, or nothing. `!oxide mcp --help` lists the rest.")


@everywhere("prefix C", "Compact", "Summarise older turns for the model", "/compact", in_watch=False)
def compact(view: WorkspaceView) -> None:
    view.queue("/compact", "Compacting", view.session.compact)


@everywhere("prefix N", "New session", "Start a new session", "/new", in_watch=False)
async def new_session(view: WorkspaceView, resume: str | None = None) -> None:
    await view.workspace.switch(resume)
    view.panes.go_to(view.chat)
    await view.chat.turns.redraw(view.workspace.watching or view.session.transcript)


@everywhere("prefix Y", "Theme", "Switch between dark and light", "/theme [NAME]")
def switch_theme(view: WorkspaceView, name: str = "") -> None:
    config = view.workspace.config
    config.set_for_user("ui.theme", name or ("light" if config.settings.ui.theme == "dark" else "dark"))


@everywhere("prefix q,ctrl+q", "Quit", "Quit; a running turn keeps its edits", "/quit /exit", footer=True)
async def leave(view: WorkspaceView) -> None:
    await view.app.action_quit()


# What the panes and the input ask for.


async def fork(view: WorkspaceView, session: str, turn: str) -> None:
    from oxide_tui.ui.dialogs.base import TextDialog

    view.jobs.require_idle()
    meaning = "This leaves the open chat for a copy of that turn's chat, up to the turn. No file changes."
    if await TextDialog("Start a new session from here?", meaning, agree=("y", "Start it")).asked_in(
        view.app
    ):
        await new_session(view, (await asyncio.to_thread(view.session.catalog.fork, session, turn)).id)
        view.tell("This is a new session, with the chat up to that turn. No file was changed.")
