"""`/oxide ...`, typed into an agent's chat. The prompt's hook runs it, so the model never sees it."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from oxide_tui.attach.agents import adapter_of
from oxide_tui.attach.events import HookEvent
from oxide_tui.attach.routing import SessionMap
from oxide_tui.calls.spool import HOOK_PATIENCE
from oxide_tui.system.processes import start_own_module

# Each command, with the options that suit a chat. The user's own come later, and so win.
_COMMANDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("undo", "redo", "rewind", "revert", "restore"), ()),
    "log": ("-n", "15"),
    **dict.fromkeys(("diff", "why", "versions", "status"), ()),
    "tidy": ("--weak-model", "none"),
}
_LONGEST_ANSWER = 8000  # Claude Code moves a hook's output to a file at 10,000 characters
_PATIENCE = HOOK_PATIENCE - 10


def run(event: HookEvent, typed: str) -> str:
    """Run what was typed after `/oxide`, and return the text to show."""
    usage = f"Type {adapter_of(event.agent).typed_as} and one of: {', '.join(_COMMANDS)}."
    try:
        name, *words = shlex.split(typed) or ["status"]
    except ValueError:
        return "A quote is not closed, so nothing was run."
    if name not in _COMMANDS or "\0" in typed:
        return f"That is not a command, so nothing was run. {usage}"
    if any(word.startswith("-c") for word in words):  # a setting can name a program to run
        return "Settings cannot be given here, so nothing was run. Use -c in a terminal."
    shown = _output_of([name, *_COMMANDS[name], *words], _folder(event, name))
    return f"{shown}\n{usage}" if name == "status" else shown


def _folder(event: HookEvent, command: str) -> str:
    """Choose where a command runs. The event's folder may have followed the agent's `cd`.

    The user's paths start from where they started the agent, unless it has moved to another worktree. Only
    that first place has a turn for every prompt, so undo always runs there.
    """
    session = SessionMap(event)
    is_from_start = command in ("undo", "redo") or session.current(event.folder) == session.start
    return session.folder if is_from_start and Path(session.folder).is_dir() else event.folder


def _output_of(arguments: list[str], folder: str) -> str:
    # In a process of its own, so that a step is finished even if the agent ends the hook.
    with tempfile.TemporaryFile() as output:
        process = start_own_module("oxide_tui", *arguments, folder=folder, output=output.fileno())
        try:
            process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            return f"`oxide {arguments[0]}` is taking long, and goes on in the background."
        output.seek(0)
        text = output.read(_LONGEST_ANSWER + 1).decode(errors="replace")
        is_cut = output.tell() > _LONGEST_ANSWER
    if is_cut:
        start = text.rpartition("\n")[0] or text
        return f"{start}\n… That is only the start. `oxide {arguments[0]}` in a terminal shows it all."
    return text.rstrip() or "There is nothing to show."
