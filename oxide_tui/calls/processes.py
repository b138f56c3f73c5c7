"""Finding an agent's process, and the one in which it runs a command."""

import os
import re
from collections.abc import Collection
from contextlib import suppress

import psutil

ProcessId = tuple[int, float]  # with its start time, since an id is used again
_SHELLS = {"sh", "bash", "dash", "zsh", "fish"}
_COMPARED_LENGTH = 200  # characters from the start of a command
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


def running_command(agent: ProcessId, command: str, since: float, taken: Collection[int]) -> ProcessId | None:
    """Find the process under `agent` that was started for `command` after a moment.

    The processes `taken` are known to run other calls, and so are all those under them.
    """
    is_cut = len(command) > _COMPARED_LENGTH
    wanted = _words(command[:_COMPARED_LENGTH])[: -1 if is_cut else None]
    with suppress(psutil.Error):
        for child in psutil.Process(agent[0]).children(recursive=True) if wanted else ():
            with suppress(psutil.Error):
                if (
                    child.create_time() >= since - _START_ERROR
                    and _runs(child.cmdline(), wanted, is_cut)
                    and not any(each.pid in taken for each in (child, *child.parents()))
                ):
                    return child.pid, child.create_time()
    return None


def last_program(agent: ProcessId, command: str, since: float, taken: Collection[int]) -> ProcessId | None:
    """Find the process of a line like `a; b`, where the shell has replaced itself by `b`."""
    found = running_command(agent, last_part(command), since, taken)
    with suppress(psutil.Error):
        process = psutil.Process(found[0]) if found else None
        if process and _SHELLS.isdisjoint(each.name() for each in (process, *process.parents()[:1])):
            return found
    return None


def last_part(command: str) -> str:
    return re.split(r";|&&|\|\||\n", command.strip())[-1].strip()


def _runs(arguments: list[str], wanted: list[str], is_cut: bool) -> bool:
    """Agents quote a command in their own ways, and a shell may replace itself by the program."""
    if not arguments or "oxide_tui" in (line := " ".join(arguments)):
        return False
    if os.path.basename(arguments[0]) in _SHELLS:
        return f" {' '.join(wanted)} " in f" {' '.join(_words(line))} "
    # A script's interpreter comes before it, and it may be given by its full path.
    candidates = (_words(line)[skipped:][: len(wanted) if is_cut else None] for skipped in (0, 1))
    name = os.path.basename(wanted[0])
    return any(
        words and [os.path.basename(words[0]), *words[1:]] == [name, *wanted[1:]] for words in candidates
    )


def _words(text: str) -> list[str]:
    """Split a command line at spaces and operators, with its quoting left out."""
    return re.findall(r"[^\s;&|(){}<>`]+", re.sub(r"""['"\\]""", "", text))
