"""Finding an agent's process, and the one in which it runs a command."""

import os
import re
from contextlib import suppress

import psutil

ProcessId = tuple[int, float]  # with its start time, since an id is used again
_SHELLS = {"sh", "bash", "dash", "zsh", "fish"}
_MOST_WORDS = 30
_START_ERROR = 1.0  # Linux counts a start time from the boot, which it gives in whole seconds


def agent_above(hook_parent: int) -> ProcessId | None:
    """Find the agent that started a hook, through any shell between them."""
    with suppress(psutil.Error):
        start = psutil.Process(hook_parent)
        for process in (start, *start.parents()):
            if process.name() not in _SHELLS:
                return process.pid, process.create_time()
    return None


def is_running(id: ProcessId) -> bool:
    with suppress(psutil.Error):
        process = psutil.Process(id[0])
        return abs(process.create_time() - id[1]) <= _START_ERROR and process.status() != psutil.STATUS_ZOMBIE
    return False


def running_command(agent: ProcessId, command: str, since: float) -> ProcessId | None:
    """Find the process under `agent` that was started for `command` after a moment."""
    wanted = _words(command)[:_MOST_WORDS]
    with suppress(psutil.Error):
        for child in psutil.Process(agent[0]).children(recursive=True) if wanted else ():
            with suppress(psutil.Error):
                if child.create_time() >= since - _START_ERROR and _runs(child.cmdline(), wanted):
                    return child.pid, child.create_time()
    return None


def _runs(arguments: list[str], wanted: list[str]) -> bool:
    """Agents quote a command in their own ways, and a shell may replace itself by the program."""
    if not arguments or "oxide_tui" in (line := " ".join(arguments)):
        return False
    if os.path.basename(arguments[0]) in _SHELLS:
        return f" {' '.join(wanted)} " in f" {' '.join(_words(line))} "
    return _words(line)[:_MOST_WORDS] == wanted


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)
