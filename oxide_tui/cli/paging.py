"""Sending long output through the pager that git would use."""

import os
import shutil
import signal
import subprocess
from argparse import Namespace
from pathlib import Path

from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import Handler
from oxide_tui.git.program.runner import GitRunner
from oxide_tui.session.control.signals import handling_signals

_AS_GIT_SETS_THEM = {"LESS": "FRX", "LV": "-c"}
_NOT_STARTED = 126, 127  # the shell's statuses


def paged(handler: Handler) -> Handler:
    """On a terminal, hold a command's output back until it has ended, and page it if it does not fit."""

    def run(options: Namespace) -> int | None:
        if not out.is_terminal or getattr(options, "json", False):
            return handler(options)
        with out.held_back() as parts:
            status = handler(options)
        text = "".join(parts)
        if text.count("\n") < shutil.get_terminal_size().lines or not _page(text, options.folder):
            out.emit(text)
        return status

    return run


def _page(text: str, folder: str) -> bool:
    """Send text to git's pager, and return whether one took it."""
    pager = GitRunner(Path(folder).expanduser()).text("var", "GIT_PAGER", ok=None)
    if pager in ("", "cat"):
        return False
    with handling_signals(lambda _: None, signal.SIGINT, signal.SIGQUIT):  # those are the pager's
        content = text.encode(errors="backslashreplace")
        done = subprocess.run(pager, shell=True, input=content, env=_AS_GIT_SETS_THEM | os.environ)
    return done.returncode not in _NOT_STARTED
