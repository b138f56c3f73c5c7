"""The hosted agents that can be named: those that we know, and the user's own."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from oxide_tui.base.text import one_line
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError, UsageError


class KeySignIn(Struct, frozen=True):
    """A way to sign in with a key from the environment, and so with no browser."""

    method: str  # its id in the protocol
    variables: tuple[str, ...]
    effect: str  # what the user agrees to
    deletes_others: bool = False  # the agent forgets any other sign-in first


class KnownAgent(Struct, frozen=True):
    """How to install, start and sign in to one of the agents that we have tested."""

    name: str
    title: str
    command: tuple[str, ...]
    package: str  # on npm
    login: str  # the command line that signs in
    key: KeySignIn | None = None
    reads_through_us: bool = True
    login_prompt: str = ""  # what it prints, outside the protocol, to begin a sign-in
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def install(self) -> str:
        return f"npm install -g {self.package}"


KNOWN_AGENTS = (
    KnownAgent("opencode", "OpenCode", ("opencode", "acp"), "opencode-ai", "opencode auth login"),
    KnownAgent(
        "gemini",
        "Gemini CLI",
        ("gemini", "--acp"),
        "@google/gemini-cli",
        "gemini",
        KeySignIn(
            "gemini-api-key",
            ("GEMINI_API_KEY",),
            "Gemini CLI resumes a session only once its settings name a way to sign in. This stores it.",
            deletes_others=True,
        ),
        reads_through_us=False,  # it takes our "not found" for a failure, and then cannot create a file
        login_prompt="to authorize the application",
        environment={"NO_BROWSER": "1"},  # or it opens one unasked when a Google sign-in has run out
    ),
    KnownAgent(
        "claude",
        "Claude Code",
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        "claude-agent-acp --cli auth login",
    ),
    KnownAgent(
        "codex",
        "Codex",
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        "codex-acp cli login",
        KeySignIn(
            "api-key",
            ("CODEX_API_KEY", "OPENAI_API_KEY"),
            "Codex stores the key, and uses it in its own app too until you sign out there.",
        ),
    ),
)


def find_known_agent(name: str, command: Sequence[str]) -> KnownAgent | None:
    """Find the known agent behind an entry, which may be the user's own, such as `npx @google/gemini-cli`."""
    words = {word.rpartition("/")[2].partition("@")[0] for word in command}
    for agent in KNOWN_AGENTS:
        if agent.name == name or words & {agent.command[0], agent.package.rpartition("/")[2]}:
            return agent
    return None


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
