"""An attached agent's hooks, each a whole process, as the agent starts it."""

import json
import subprocess
import sys
from functools import partial

from oxide_tui.attach.install import hook_command
from tests.benchmarks.bench import ratio, run, timed


def hooks(bench):
    for size in ("small", "100,000 files"):
        repository = bench.repository(size)
        file = repository.path / repository.git("ls-files").partition("\n")[0]
        fire, original = partial(_fire, repository), file.read_text()
        fire("UserPromptSubmit", prompt="Measure the hooks")
        file_hook, command_hook, python, status = bench.medians(
            partial(_call, fire, file, "Write", file_path=str(file), content="x"),
            partial(_call, fire, file, "Bash", command="true"),
            partial(timed, run, [sys.executable, "-c", "pass"], repository.path),
            partial(timed, repository.git, "status"),
        )
        file.write_text(original)
        fire("Stop")
        ratio(f"A file tool's hook, {size}, to `python -c pass`", file_hook, python, 6)
        ratio(
            f"A command's hook, {size}, to 6 of that and 2 `git status`",
            command_hook,
            6 * python + 2 * status,
            1,
        )


def _call(fire, file, tool, **given):
    """The mean of the two hooks around one change."""
    call = {"tool_name": tool, "tool_input": given, "tool_use_id": "call"}
    before = timed(fire, "PreToolUse", **call)
    file.write_text(file.read_text() + "more\n")
    return (before + timed(fire, "PostToolUse", **call)) / 2


def _fire(repository, name, **fields):
    message = {"session_id": "one", "cwd": str(repository.path), "hook_event_name": name, **fields}
    subprocess.run(
        hook_command("claude"), input=json.dumps(message).encode(), cwd=repository.path, check=True
    )
