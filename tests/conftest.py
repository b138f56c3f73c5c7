"""Every test gets a scratch HOME and OXIDE_HOME, and none of the caller's git, provider or oxide settings."""

import gc
import os
import signal
from contextlib import asynccontextmanager

import pytest

from oxide_tui.errors import OxideError
from oxide_tui.git.context import RunningTurn
from tests.support.repository import GITCONFIG, Repository

gc.set_threshold(50_000)  # the usual 700 costs a screen test a twentieth of its time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts background jobs with it ignored
_THIS_PROCESS = os.getpid()
_INHERITED = ("GIT_", "OXIDE_", "XDG_", "DBUS_", "GNUPG", "GPG_", "SSH_", "EMAIL", "NO_COLOR", "TMUX")
# Some say where an agent keeps its settings, which a test would then change.
_INHERITED += ("CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_CLI_", "OPENCODE_", "PI_", "QWEN_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(_INHERITED) or name.endswith(
            ("_API_KEY", "_API_BASE", "_BASE_URL", "_AUTH_TOKEN")
        ):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(GITCONFIG)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("OXIDE_HOME", str(tmp_path / "oxide-home"))
    monkeypatch.setenv("OXIDE_WORKER_KEEP_WARM", "0")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each child compiles its imports anew
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    # A hook takes its parent for the agent. Where it runs in this process, that would be pytest's
    # controller, and other tests' commands would count as the agent's.
    monkeypatch.setattr(os, "getppid", lambda: _THIS_PROCESS)
    return folder


@pytest.fixture
def repo(tmp_path):
    """A clean repository on `main`, with one commit of poem.txt, util.py and README.md."""
    return Repository.create(tmp_path / "project")


@pytest.fixture
def full_disk(monkeypatch):
    """The end of each command's bracket fails, with the message that this returns."""
    watch, message = RunningTurn.watch, "The disk is full. The command ran, and its edits stand."

    @asynccontextmanager
    async def failing(turn, **options):
        async with watch(turn, **options) as watched:
            yield watched
        raise OxideError(message)

    monkeypatch.setattr(RunningTurn, "watch", failing)
    return message


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("REQUIRE_ALL_TESTS"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails under REQUIRE_ALL_TESTS: {report.longrepr[-1]}"
    return report
