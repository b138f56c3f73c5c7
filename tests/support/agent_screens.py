"""The real Claude Code or Codex on its own screen in tmux, attached to oxide, on a scripted loopback model.

    with SCREENS["claude"](repo) as screen:
        screen.start()
        screen.turn("Tidy up", screen.shell("rm a.txt"))
        screen.oxide("undo")

Each agent keeps its default model, and so that model's tools. Only the model's answers are scripted.
"""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import psutil

from oxide_tui.attach import install
from tests.real_agents.mocks import Claude, Codex, call
from tests.support.providers import KEY, Answer, ProviderServer
from tests.support.tmux import OXIDE, Terminal

SUBAGENT_TASK = "A task for a subagent"


class AgentScreen:
    """The methods `shell`, `create` and `delegate` return steps for the model's script."""

    mock: type  # the agent's settings and tools, from `mocks`
    dialog: str  # what the screen shows while it asks for permission
    flags = ()

    def __init__(self, repo):
        self.repo, self.name = repo, self.mock.name
        self._prompts, self._numbers, self._answer = [], count(1), ""

    def __enter__(self):
        with ExitStack() as self._stack:
            # Codex wants its home outside the system's temporary folder, and its sockets need a short path.
            self.home = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
            shutil.copy(Path.home() / ".gitconfig", self.home)
            self.server = self._stack.enter_context(ProviderServer())
            answer = self.server.answer
            self.server.answer = lambda request: answer(replace(request, model=self._script_for(request)))
            self.agent = self.mock(self.server, self.home)
            self._configure()
            kept = ("PATH", "GIT_CONFIG_NOSYSTEM", "PYTHON_KEYRING_BACKEND")
            self.environment = {name: os.environ[name] for name in kept} | self.agent.environment
            self.environment |= {"OXIDE_HOME": str(self.home / "oxide"), "LANG": "C.UTF-8"}
            self._stack.callback(self.oxide, "worker", "stop")
            self.oxide("attach", self.name)
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def oxide(self, *arguments):
        """Run oxide beside the agent, as in a second terminal. Returns its output, and it must succeed."""
        options = {"cwd": self.repo.path, "env": self.environment, "stdin": subprocess.DEVNULL}
        done = subprocess.run([OXIDE, *arguments], capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def add_hook(self, event, matcher, command):
        """Add a hook of the user's own to the agent's settings, before it starts."""
        file = self.home / install.settings_file(self.name).relative_to(Path.home())
        settings = json.loads(file.read_text())
        group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
        settings["hooks"].setdefault(event, []).append(group)
        file.write_text(json.dumps(settings))

    def start(self):
        variables = [f"{name}={value}" for name, value in self.environment.items()]
        command = ["env", "-i", "TERM=tmux-256color", *variables, self.name, *self.flags]
        self.terminal = self._stack.enter_context(Terminal(command, self.repo.path))
        self._stack.callback(self._end_processes)

    def _end_processes(self):
        """End all that the agent started, since Codex's daemon and its updater outlive a closed screen."""
        pane = psutil.Process(int(self.terminal.tmux("display", "-p", "#{pane_pid}")))
        running = pane.children(recursive=True)
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            _, running = psutil.wait_procs(running, timeout=5)

    def prompt(self, text, *steps):
        """Type a prompt, which the model meets with these steps and then a last answer."""
        self._prompts.append(text)
        self._answer = f"That was answer {next(self._numbers)}."
        self.server.steps["main"][:] = [*steps, Answer(self._answer)]
        self.terminal.tmux("send-keys", "-l", text)
        self.terminal.see(text)
        time.sleep(0.5)  # an Enter that comes sooner is taken for a part of pasted text
        self.terminal.press("Enter")

    def turn(self, text, *steps):
        self.prompt(text, *steps)
        self.finish()

    def finish(self):
        """Wait until the prompt is answered and the agent's hooks have run."""
        self.until(lambda: self._answer in (shown := self.terminal.screen()) and self._is_at_rest(shown))

    def until(self, condition):
        """Wait, and meanwhile approve whatever the agent asks."""

        def is_met():
            if self.dialog in self.terminal.screen():
                time.sleep(1)  # a dialog ignores keys at first
                self.terminal.press("Enter")
                time.sleep(0.5)
            return condition()

        self.terminal.until(is_met)

    def see_dialog(self):
        self.terminal.see(self.dialog)

    def interrupt(self):
        """Press Esc, which also denies a call whose dialog is open."""
        self.terminal.press("Escape")
        self.terminal.see("nterrupted")
        self.terminal.until(lambda: self._is_at_rest(self.terminal.screen()))

    def script_subagent(self, *steps):
        self.server.script("subagent", *steps)

    def _is_at_rest(self, shown):
        return "esc to interrupt" not in shown.lower()

    def _script_for(self, request):
        """A subagent is told its task and none of the user's prompts."""
        if self._is_aside(request.body):
            return "aside"
        text = json.dumps(request.body)
        return "subagent" if SUBAGENT_TASK in text and self._prompts[0] not in text else "main"


class ClaudeScreen(AgentScreen):
    mock = Claude
    dialog = "Do you want to "
    # Left to itself it has Anthropic's server judge each call, which the loopback server cannot do.
    flags = ("--permission-mode", "default")

    def _configure(self):
        del self.agent.environment["ANTHROPIC_MODEL"], self.agent.environment["ANTHROPIC_DEFAULT_HAIKU_MODEL"]
        first_run = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.repo.path): {"hasTrustDialogAccepted": True}},
        }
        self.agent.write(".claude.json", json.dumps(first_run))

    def start(self):
        super().start()
        self.terminal.see("for shortcuts")

    def shell(self, command, *, asks=False):
        """It asks about any command that writes, whatever `asks` says."""
        return self.agent.shell(command)

    def create(self, name, content):
        return self.agent.create(self.repo.path / name, content)

    def delegate(self):
        return call("Agent", description="Delegated work", prompt=SUBAGENT_TASK)

    def _is_aside(self, body):
        """Whether the request is for something else than a turn, such as the session's title."""
        return not body.get("tools")


class CodexScreen(AgentScreen):
    mock = Codex
    dialog = "Would you like to "

    def _configure(self):
        settings = (self.home / ".codex/config.toml").read_text().replace(f'model = "{Codex.model}"\n', "")
        settings = settings.replace("[features]\n", "[features]\ndaemon_updates = false\n")
        # Its sandbox would put a `.git` in /tmp, above other tests' folders.
        settings += "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
        settings += f'[projects."{self.repo.path}"]\ntrust_level = "trusted"\n'
        self.agent.write(".codex/config.toml", settings)

    def start(self):
        super().start()
        self.terminal.see("2. Trust all and continue")
        time.sleep(1)
        self.terminal.press("Down", "Enter")
        self.terminal.lose("2. Trust all and continue")
        self.terminal.see("for shortcuts")

    def shell(self, command, *, asks=False):
        """With `asks`, the command is to run outside the sandbox, which needs the user's permission."""
        leave = {"sandbox_permissions": "require_escalated", "justification": "May I?"} if asks else {}
        return self._code("exec_command", {"cmd": command, "yield_time_ms": 30_000, **leave})

    def create(self, name, content):
        [(tool, patch)] = self.agent.create(name, content).calls
        return self._code(tool, patch)

    def delegate(self):
        return call("collaboration.spawn_agent", task_name="work", message=SUBAGENT_TASK, fork_turns="none")

    def _code(self, tool, argument):
        """The default model reaches its tools through JavaScript."""
        code = f'// @exec: {{"yield_time_ms": 120000}}\ntext(await tools.{tool}({json.dumps(argument)}))'
        return Answer(calls=[("exec", code)])

    def _is_aside(self, body):
        return "format" in body.get("text", {})


SCREENS = {"claude": ClaudeScreen, "codex": CodexScreen}
