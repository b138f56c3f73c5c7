import io
import subprocess
import sys
from dataclasses import dataclass

import pytest

from oxide_tui.cli import main
from oxide_tui.llm import litellm_models
from tests.support.session import MODEL, Scripts


@dataclass(frozen=True)
class Result:
    status: int
    out: str
    err: str


class Oxide:
    """The command, in this process and on scripted models."""

    def __init__(self, capfd, monkeypatch):
        self.models = Scripts()
        self._capfd, self._monkeypatch = capfd, monkeypatch
        monkeypatch.setattr(litellm_models, "LitellmModels", lambda _: self.models)

    def __call__(self, *arguments, stdin=b""):
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(main(arguments), *self._capfd.readouterr())

    def run(self, *steps, flags=("--auto-commit",), prompt="Make the change", **options):
        self.models.main.script = list(steps)
        return self("run", "--model", MODEL, *flags, prompt, **options)


@pytest.fixture
def oxide(repo, capfd, monkeypatch):
    monkeypatch.chdir(repo.path)
    return Oxide(capfd, monkeypatch)


@pytest.fixture
def spawn(repo):
    """The command as a process of its own."""
    processes = []

    def start(*arguments, before=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*before, sys.executable, "-m", "oxide_tui", *arguments]
        options = pipes | {"cwd": repo.path, "text": True, "start_new_session": True} | options
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()
