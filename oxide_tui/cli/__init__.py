"""The `oxide` command. Each subcommand's module is imported only when it runs."""

import gc
import importlib
import signal
import sys
from collections.abc import Sequence

from oxide_tui.errors import Interrupted


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    if sys.platform == "win32":
        print("On Windows, oxide needs WSL. Install and run it there.", file=sys.stderr)
        return 1
    if words and words[0] == "hook" and not {"-h", "--help"} & set(words):
        from oxide_tui.attach import hook  # it runs twice for each tool call, and must not fail

        return hook.main(words[1] if len(words) > 1 else "")
    try:
        return _dispatch(words)
    except (Exception, KeyboardInterrupt) as error:
        from oxide_tui.system.log import explained

        failure = explained(error) if isinstance(error, Exception) else Interrupted()
    finally:
        if arguments is None:  # only the exit is left, where Ctrl+C would print a traceback
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            gc.freeze()  # spares a search of all that is loaded for garbage at the exit
    from oxide_tui.cli.output import errors

    errors.line(str(failure), "red")
    return failure.exit_status


def _dispatch(arguments: Sequence[str]) -> int:
    from oxide_tui.cli.output import out
    from oxide_tui.cli.parsing.arguments import parse_command_line

    try:
        options = parse_command_line(arguments)
    except SystemExit:  # after --help or --version; wrong usage raises an error of ours
        out.flush()
        return 0
    from oxide_tui.system import log

    log.start(debug="debug" in options)
    module, _, function = options.handler.partition(":")
    gc.set_threshold(50_000)  # loading makes many objects and almost no garbage
    return getattr(importlib.import_module(f"oxide_tui.cli.commands.{module}"), function)(options) or 0
