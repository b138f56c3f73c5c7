"""The hosted agents that can be named: those that we know, and the user's own."""

import os
import shlex
import shutil
from dataclasses import dataclass

from oxide_tui.config import Settings
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.text import one_line


@dataclass(frozen=True)
class KnownAgent:
    name: str
    title: str
    command: tuple[str, ...]
    install: str  # a command line


KNOWN_AGENTS = (
    KnownAgent("opencode", "OpenCode", ("opencode", "acp"), "npm install -g opencode-ai"),
    KnownAgent("gemini", "Gemini CLI", ("gemini", "--acp"), "npm install -g @google/gemini-cli"),
    KnownAgent(
        "claude",
        "Claude Code",
        ("claude-agent-acp",),
        "npm install -g @agentclientprotocol/claude-agent-acp",
    ),
    KnownAgent("codex", "Codex", ("codex-acp",), "npm install -g @agentclientprotocol/codex-acp"),
)


def command_for(name: str, settings: Settings) -> list[str]:
    """The command line that starts an agent. The user's entry wins over ours."""
    known = {agent.name: agent for agent in KNOWN_AGENTS}
    if name in settings.agents:
        command = _split(name, settings.agents[name])
        remedy = f"Install it, or correct `agents.{name}` in your settings."
    elif name in known:
        command = list(known[name].command)
        remedy = f"Install {known[name].title} with `{known[name].install}`."
    else:
        names = ", ".join({**known, **settings.agents})
        raise UsageError(
            f"There is no agent named `{one_line(name, 40)}`. Choose one of {names}, "
            "or add its command line under [agents] in your config.toml."
        )
    if not shutil.which(command[0]):
        raise OxideError(
            f"The agent `{name}` needs the program `{command[0]}`, which was not found. {remedy}"
        )
    return command


def _split(name: str, line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"`agents.{name}` is not a command line ({error}). Check its quotes.") from error
    if not words:
        raise UsageError(f"`agents.{name}` is empty. Set it to the command that starts the agent.")
    return [os.path.expanduser(word) for word in words]  # noqa: PTH111 - the words are not all paths
