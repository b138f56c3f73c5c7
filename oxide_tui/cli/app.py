"""`oxide` with no command, `oxide watch` and `oxide demo`."""

import sys
from argparse import Namespace

from oxide_tui.cli.workspace import pictures_given, session_to_resume, workspace_for
from oxide_tui.errors import OxideError
from oxide_tui.mentions import mention_of
from oxide_tui.session.workspace import Workspace


def open_app(options: Namespace) -> int | None:
    workspace = workspace_for(options, batch=False)
    workspace.planning = "plan" in options
    draft = "".join(f"{mention_of(path)} " for path in pictures_given(options))
    resume = session_to_resume(options, workspace)
    if "task" in options and not resume:
        from oxide_tui.session.tasks import session_of

        resume = session_of(workspace)
    status = _show(workspace, resume=resume, draft=draft)
    if not status and hasattr(workspace, "session") and workspace.session.transcript.turns:
        way = f"--task {options.task}" if "task" in options else f"--resume {workspace.session.info.id}"
        print(f"To go on with this chat: oxide {way}")
    return status


def open_watch(options: Namespace) -> int | None:
    from oxide_tui.attach import AGENTS
    from oxide_tui.attach.status import status

    workspace = workspace_for(options)
    workspace.only_watch()
    names = [f"`{agent}`" for agent in AGENTS if status(agent).attached]
    welcome = f"Prompts and tool calls show here, as soon as you use {' or '.join(names)} in this folder."
    return _show(
        workspace, welcome=welcome if names else "No agent is attached yet. `oxide attach` lists them."
    )


def open_demo(options: Namespace) -> int | None:
    from oxide_tui.session.demo import WELCOME, demo

    with demo() as workspace:
        return _show(workspace, welcome=WELCOME, demo=True)


def _show(workspace: Workspace, **opening: object) -> int | None:
    if not (sys.stdin and sys.stdout and sys.stdin.isatty() and sys.stdout.isatty()):
        raise OxideError("The app needs a terminal. In a script or a pipe, use `oxide run PROMPT`.")
    from oxide_tui.ui.app import OxideApp

    app = OxideApp(workspace, **opening)
    app.run()
    return app.return_code
