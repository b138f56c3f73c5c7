"""`oxide` with no command, `oxide watch` and `oxide demo`."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oxide_tui.base.mentions import mention_of
from oxide_tui.cli.questions import can_ask
from oxide_tui.cli.workspace import pictures_given, session_to_resume, settings_from_flags, workspace_for
from oxide_tui.errors import OxideError
from oxide_tui.session.workspace import OpenWorkspace

if TYPE_CHECKING:
    from oxide_tui.ui.app import OxideApp


def open_app(options: Namespace) -> int | None:
    workspace = workspace_for(options, batch=False)
    workspace.planning = "plan" in options
    draft = "".join(f"{mention_of(path)} " for path in pictures_given(options))
    resume = session_to_resume(options, workspace)
    if "task" in options and not resume:
        from oxide_tui.session.commands.tasks import session_of

        resume = session_of(workspace)
    home, task = _home_of(workspace, options), getattr(options, "task", "")
    app = _show(workspace, home=home, task_name=task * (home is not workspace), resume=resume, draft=draft)
    last = app.workspace
    if not app.return_code and hasattr(last, "session") and last.session.transcript.turns:
        task = (app.tabs and app.tabs.front.name) or (task if last is workspace else "")
        way = f"--task {task}" if task else f"--resume {last.session.info.id}"
        print(f"To continue this chat: oxide {way}")
    return app.return_code


def _home_of(workspace: OpenWorkspace, options: Namespace) -> OpenWorkspace:
    """Return the workspace of the checkout that tasks land on."""
    if "task" not in options or Path(options.folder).resolve().is_relative_to(workspace.location.root):
        return workspace
    home = OpenWorkspace(options.folder, settings_from_flags(options))
    workspace.share_models_of(home)
    return home


def open_watch(options: Namespace) -> int | None:
    from oxide_tui.attach.agents import AGENTS
    from oxide_tui.attach.status import is_attached

    workspace = workspace_for(options)
    workspace.only_watch()
    names = [f"`{agent}`" for agent in AGENTS if is_attached(agent)]
    welcome = f"Prompts and tool calls appear here as soon as you use {' or '.join(names)} in this folder."
    return _show(
        workspace, welcome=welcome if names else "No agent is attached yet. `oxide attach` lists them."
    ).return_code


def open_review(options: Namespace) -> int | None:
    workspace = workspace_for(options)
    workspace.only_watch()
    return _show(workspace, only_review=True).return_code


def open_demo(options: Namespace) -> int | None:
    from oxide_tui.session.commands.demo import TASKS, WELCOME, demo

    with demo() as workspace:
        return _show(workspace, prompts=list(TASKS), welcome=WELCOME, demo=True).return_code


def _show(workspace: OpenWorkspace, **opening: Any) -> "OxideApp":
    if not can_ask():
        raise OxideError("The app needs a terminal. In a script or a pipe, use `oxide run PROMPT`.")
    from oxide_tui.ui.app import OxideApp

    app = OxideApp(workspace, **opening)
    app.run()
    return app
