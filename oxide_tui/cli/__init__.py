"""The `oxide` command. Each subcommand's module is imported only when it runs."""

import importlib
import os
import sys
from collections.abc import Sequence

from oxide_tui.cli.arguments import parse
from oxide_tui.errors import OxideError

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    module, _, function = options.handler.partition(":")
    try:
        status: int = getattr(importlib.import_module(f"oxide_tui.cli.{module}"), function)(options)
    except OxideError as error:
        return _fail(str(error), error.exit_status)
    except OSError as error:
        return _fail(f"{os.fsdecode(error.filename or 'oxide')}: {error.strerror}.", OxideError.exit_status)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    return status


def _fail(message: str, status: int) -> int:
    from oxide_tui.cli.output import errors

    errors.line(message, "red")
    return status
