import asyncio
import sys
from contextlib import asynccontextmanager

import pytest

from oxide_tui.agent.commands import shell
from oxide_tui.agent.events import Notice, ToolFinished, ToolOutput
from oxide_tui.agent.output_limits import MAX_BYTES, MAX_LINES
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.config.table import CommandSettings, SandboxSettings, Settings
from oxide_tui.errors import OxideError
from tests.agent.processes import DAEMON, is_held, until
from tests.support.programs import needs

pytestmark = needs("flock", "setsid")


@pytest.fixture(autouse=True)
def no_sandbox(host):
    host.settings = Settings(sandbox=SandboxSettings(enabled=False))
    host.answers["unsandboxed"] = ApprovalAnswer("once")


@pytest.fixture(
    params=[pytest.param(True, marks=needs("bwrap"), id="sandboxed"), pytest.param(False, id="bare")]
)
def both_ways(request, host, no_sandbox):
    host.settings = Settings(sandbox=SandboxSettings(enabled=request.param))


async def test_output_streams_and_the_status_is_told(run, host, both_ways):
    assert (
        await run(r"echo out; printf '\e[31m10%%\r99%%\e[0m\n' >&2; exit 3") == "out\n99%\n[Exit status 3.]"
    )
    assert host.of(ToolOutput)[0].text.startswith("out\n")
    assert host.of(ToolFinished)[0].summary == "exit 3"
    assert [watch.sandboxed for watch in host.watches] == [host.settings.sandbox.enabled]


async def test_a_denied_command_does_not_run_and_the_model_hears_why(run, host, repo):
    host.answers["unsandboxed"] = ApprovalAnswer("no", "Use make.")
    assert "Use make." in await run("touch ran")
    assert not repo.exists("ran") and not host.watches and host.asked[0].repeatable


async def test_where_no_sandbox_can_run_every_command_is_asked_for(run, host, monkeypatch):
    host.settings = Settings()
    monkeypatch.setattr(shell, "sandbox_problem", lambda: "There is no sandbox here.")
    await run("true")
    assert [(each.kind, each.repeatable) for each in host.asked] == [("unsandboxed", False)]
    assert "no sandbox here" in host.of(Notice)[0].text


@pytest.mark.parametrize("last", [3000, 500_000])
async def test_long_output_keeps_its_start_and_end(run, host, last):
    told = await run(f"seq {last}")
    assert told.startswith("1\n2\n") and f"\n{last}\n" in told and "left out" in told
    assert told.count("\n") < MAX_LINES + 5
    assert sum(len(each.text) for each in host.of(ToolOutput)) < MAX_BYTES + 100


async def test_there_is_no_input_and_no_terminal(run, both_ways):
    assert (
        await run("cat; (: </dev/tty) 2>/dev/null || echo none; yes | head -1") == "none\ny\n[Exit status 0.]"
    )


async def test_keys_and_git_locations_are_dropped(run, monkeypatch):
    for name in ("OPENAI_API_KEY", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
        monkeypatch.setenv(name, "dropped-value")
    monkeypatch.setenv("COLOUR", "kept-value")
    told = await run("env | grep -e -value")
    assert "kept-value" in told and "dropped-value" not in told


async def test_background_children_end_with_the_command(run, repo, both_ways):
    assert await run(DAEMON) == "started\n[Exit status 0.]"
    assert not is_held(repo.path / "lock")


async def test_the_time_limit_is_the_models_or_the_setting(run, host):
    host.settings = Settings(sandbox=SandboxSettings(enabled=False), commands=CommandSettings(timeout=0.2))
    assert "limit of 0.2 s" in await run("trap '' TERM INT; yes")
    assert "limit of 0.1 s" in await run("sleep 600", timeout=0.1)


async def test_cancelling_ends_everything_and_records_the_changes(run, host, repo, both_ways):
    task = asyncio.create_task(run(f"{DAEMON}; sleep 600"))
    await host.wait_for(ToolOutput, "started")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not is_held(repo.path / "lock")
    assert repo.path / "up" in host.watches[0].changed


async def test_a_command_dies_with_the_app(repo):
    app = (
        "import asyncio, os, sys\n"
        "from oxide_tui.system.supervised import run_supervised\n"
        "async def main():\n"
        "    async with run_supervised(['sh', '-c', sys.argv[1]], '.', os.environ) as process:\n"
        "        await process.wait()\n"
        "asyncio.run(main())"
    )
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", app, f"{DAEMON}; sleep 600", cwd=repo.path
    )
    await until(lambda: repo.exists("up"))
    assert is_held(repo.path / "lock")
    process.kill()
    await process.wait()
    await until(lambda: not is_held(repo.path / "lock"))


async def test_a_command_that_cannot_start_is_an_error(run):
    assert "too long" in await run("echo " + "x" * 3_000_000)
    assert "NUL" in await run("echo \0")


@pytest.mark.parametrize("error", [OxideError("No space, so nothing was changed."), OSError(28, "No space")])
async def test_a_command_that_cannot_be_recorded_is_told_as_it_ran(run, host, repo, error):
    watch = host.watch

    @asynccontextmanager
    async def failing_at_the_end(call, **options):
        async with watch(call, **options) as watched:
            yield watched
        raise error

    host.watch = failing_at_the_end
    told = await run("rm util.py; echo gone; exit 3")
    assert told.startswith("gone\nThe command ran, but") and told.endswith("[Exit status 3.]")
    assert "nothing" not in told and not repo.exists("util.py") and "No space" in host.of(Notice)[-1].text


async def test_the_models_own_command_does_not_make_a_fresh_file_stale(use, run, repo):
    for name in ("util.py", "README.md"):
        await use("read_file", path=name)
    repo.write("README.md", "mine\n")
    await run("echo more | tee -a util.py README.md")
    assert "Replaced" in await use("write_file", path="util.py", content="new\n")
    assert "read it again" in await use("write_file", path="README.md", content="new\n")
