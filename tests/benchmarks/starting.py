"""Whole processes, from their start."""

import json
import os
import sys
from functools import partial

from tests.benchmarks.bench import PROGRAMS, figure, ratio, run, timed
from tests.benchmarks.git_work import commit_all
from tests.benchmarks.model import FLAGS, MAIN, next_change
from tests.benchmarks.terminal import Program
from tests.support import mcp
from tests.support.tmux import OXIDE

SIZES = ("small", "10,000 files", "100,000 files")
_QUIET_AIDER = (
    *("--no-check-update", "--no-analytics", "--no-show-release-notes", "--no-show-model-warnings"),
    *("--no-gitignore", "--input-history-file=/dev/null", "--chat-history-file=/dev/null"),
)


def launch(bench):
    for size in SIZES:
        folder = bench.repository(size).path
        commands = [[OXIDE, *FLAGS], [sys.executable, PROGRAMS / "bare_app.py"]]
        commands += [[bench.aider, *FLAGS, *_QUIET_AIDER]] if bench.aider else []
        oxide, bare, *aider = bench.medians(*(partial(_launch, command, folder) for command in commands))
        ratio(f"Launch, {size}, to a bare Textual app", oxide, bare, 1.4)
        if aider:
            ratio(f"Launch, {size}, to Aider", oxide, aider[0], 1 / 3)
            # Its cache would show as the user's changes in later rows.
            bench.repository(size).git("clean", "-fdq", "--", ".aider*")


def launch_with_extensions(bench):
    plain, extended = (bench.new_repository(name) for name in ("plain", "extended"))
    for number in range(50):
        skill = f"---\nname: skill-{number}\ndescription: {'Does one job. ' * 20}\n---\n" + "A step.\n" * 500
        extended.write(f".claude/skills/skill-{number}/SKILL.md", skill)
    servers = {f"server-{number}": mcp.entry() for number in range(5)}
    extended.write(".mcp.json", json.dumps({"mcpServers": servers}))
    extended.git("add", "-A")
    extended.git("commit", "-qm", "Add skills and servers")
    run([OXIDE, "mcp", "trust"], extended.path)
    times = bench.medians(*(partial(_launch, [OXIDE, *FLAGS], each.path) for each in (extended, plain)))
    ratio("Launch with 5 MCP servers and 50 skills, to one with none", *times, 1.05)


def _launch(command, folder):
    with Program(command, folder) as program:
        return program.seconds_to_first_character()


def one_run(bench):
    for size in SIZES:
        repository = bench.repository(size)
        bare = [sys.executable, PROGRAMS / "bare_call.py", f"openai/{MAIN}"]
        cold, warm, call, commit = bench.medians(
            partial(_cold_run, repository),
            partial(_run, repository),
            partial(timed, run, bare, bench.scratch),
            partial(commit_all, repository),
        )
        if size == "small":
            ratio("A warm `oxide run`, small, to one bare litellm call", warm, call, 0.1)
            ratio("A cold `oxide run`, small, to that call", cold, call, 0.74)
        else:
            ratio(f"A warm `oxide run`, {size}, to that call and `git commit -a`", warm, call + commit, None)
            ratio(f"A cold `oxide run`, {size}, likewise", cold, call + commit, 0.85)


def _cold_run(repository):
    run([OXIDE, "worker", "stop"], repository.path)
    return _run(repository)


def _run(repository):
    prompt, subject = next_change(repository)
    seconds = timed(run, [OXIDE, "run", "--auto-commit", *FLAGS, prompt], repository.path)
    assert repository.show("%s").endswith(subject)
    return seconds


def prompt_size(bench):
    """The JSON of the system message and the tools, as it is sent."""
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    import litellm

    for style in ("replace", "patch"):
        command = [OXIDE, "run", *FLAGS, "-c", f"tools.edit_format={style}", "Hello"]
        run(command, bench.repository("small").path)
        body = bench.model.heard(MAIN)[-1].body
        tokens = litellm.token_counter(MAIN, text=json.dumps([body["messages"][0], body["tools"]]))
        figure(f"Tokens of the system prompt and all built-in tools, with `{style}`", tokens, 3500, "")


def commands(bench):
    repository = bench.new_repository("commands")
    for _ in range(10):
        _run(repository)

    def undo():
        _run(repository)
        return timed(run, [OXIDE, "undo"], repository.path)

    undone, listed, python = bench.medians(
        undo,
        partial(timed, run, [OXIDE, "log"], repository.path),
        partial(timed, run, [sys.executable, "-c", "pass"], repository.path),
    )
    ratio("`oxide log` of 10 turns, to `python -c pass`", listed, python, 14)
    ratio("`oxide undo`, to `python -c pass`", undone, python, 20)
