"""The other five agents on their own screens, as `tests.support.agent_screens` has Claude Code and Codex."""

import json

from tests.real_agents.mocks import MODEL, Copilot, Gemini, OpenCode, Pi, Qwen, call
from tests.support import agent_screens
from tests.support.agent_screens import SUBAGENT_TASK, AgentScreen


class _OtherScreen(AgentScreen):
    ready: str  # what the screen shows once it takes a prompt
    busy: str  # and while it works

    def _configure(self):
        pass

    def start(self):
        super().start()
        self.until(lambda: self.ready in self.terminal.screen())

    def shell(self, command, *, asks=False):
        return self.agent.shell(command)

    def create(self, name, content):
        return self.agent.create(self.repo.path / name, content)

    def _is_aside(self, body):
        return not body.get("tools") or body.get("model", MODEL) != MODEL

    def _is_at_rest(self, shown):
        return self.busy not in shown.lower()

    def _set(self, name, **settings):
        self.agent.write(name, json.dumps(json.loads((self.home / name).read_text()) | settings))


class GeminiScreen(_OtherScreen):
    mock = Gemini
    ready, busy, dialog = "Type your message", "esc to cancel", "Allow once"

    def delegate(self):
        return call("invoke_agent", agent_name="generalist", prompt=SUBAGENT_TASK)


class OpenCodeScreen(_OtherScreen):
    mock = OpenCode
    ready, busy, dialog = "Ask anything", "esc interrupt", "Permission required"

    def _configure(self):
        self._set(".config/opencode/opencode.json", permission={"bash": {"*": "allow", "rm *": "ask"}})

    def delegate(self):
        return call("task", description="Delegated work", prompt=SUBAGENT_TASK, subagent_type="general")


class CopilotScreen(_OtherScreen):
    mock = Copilot
    ready, busy, dialog = "/ commands", "esc interrupt", "Do you want to "

    def _configure(self):
        self.agent.write(".copilot/config.json", json.dumps({"trustedFolders": [str(self.repo.path)]}))

    def delegate(self):
        task = {"description": "Delegated work", "prompt": SUBAGENT_TASK}
        return call("task", agent_type="general-purpose", name="work", **task)


class QwenScreen(_OtherScreen):
    mock = Qwen
    ready, busy, dialog = "Type your message", "esc to cancel", "Yes, allow once"
    flags = ("--approval-mode", "default")

    def _configure(self):
        self._set(".qwen/settings.json", ui={"enableFollowupSuggestions": False})

    def delegate(self):
        task = {"description": "Delegated work", "prompt": SUBAGENT_TASK}
        return call("agent", subagent_type="general-purpose", run_in_background=False, **task)


class PiScreen(_OtherScreen):
    """It has neither permission dialogs nor subagents."""

    mock = Pi
    ready, busy, dialog = "oxide.js", "working", "(it shows no dialog)"


SCREENS = agent_screens.SCREENS | {
    screen.mock.name: screen for screen in (GeminiScreen, OpenCodeScreen, CopilotScreen, QwenScreen, PiScreen)
}
