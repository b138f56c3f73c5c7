"""`oxide` with no command, and `oxide demo`."""

import sys
from argparse import Namespace

from oxide_tui.cli.workspace import session_to_resume, workspace_for
from oxide_tui.errors import OxideError


def open_app(options: Namespace) -> int:
    workspace = workspace_for(options, batch=False)
    resume = session_to_resume(options, workspace)
    _require_terminal()
    from oxide_tui.ui.app import OxideApp

    app = OxideApp(workspace, resume=resume)
    app.run()
    return app.return_code or 0


def open_demo(options: Namespace) -> int:
    _require_terminal()
    from oxide_tui.session.demo import WELCOME, demo
    from oxide_tui.ui.app import OxideApp

    with demo() as workspace:
        app = OxideApp(workspace, welcome=WELCOME, demo=True)
        app.run()
    return app.return_code or 0


def _require_terminal() -> None:
    if not (sys.stdin and sys.stdout and sys.stdin.isatty() and sys.stdout.isatty()):
        raise OxideError("The app needs a terminal. In a script or a pipe, use `oxide run PROMPT`.")
