"""The interface between an agent and the session that hosts it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Literal, Protocol, TypedDict, Unpack

from msgspec import Struct, field

from oxide_tui.agent.events import AgentEvent, FileSeen
from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.base.requested_change import FileChangeRequest
from oxide_tui.config import Settings
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.llm.model import Message


class TurnRequest(Struct, frozen=True):
    """All that an agent is given for one turn."""

    prompt: str
    notes: Sequence[str] = ()  # what happened since the last turn, such as an undo
    history: Sequence[Message] = ()  # may end in calls with no result, after a crash
    seen: Mapping[str, FileSeen] = field(default_factory=dict)  # each path's newest
    read_only: bool = False
    agent_session: str = ""  # the newest `AgentSessionOpened` of this agent
    images: Sequence[str] = ()  # `data:` URLs
    sender: str = ""  # a helper's name, unique within the turn, which its events then carry
    plan: bool = False  # the read-only turn is to end in a plan
    listen: Callable[[SeenFiles], Awaitable[list[Message]]] | None = (
        None  # takes what the user has said since
    )
    servers: Sequence[McpServerEntry] = ()  # the MCP servers for a hosted agent to start

    @property
    def prompt_with_notes(self) -> str:
        """The user's prompt, preceded by the notes on what happened since the last turn."""
        notes = "".join(f"- {note}\n" for note in self.notes)
        return f"<notes>\n{notes}</notes>\n\n{self.prompt}" if notes else self.prompt


class ApprovalRequest(Struct, frozen=True):
    """A question for the user.

    `command` runs in the sandbox, `network` in the sandbox with the network, and `unsandboxed` outside it.
    `action` is whatever a hosted agent asks permission for, or a rule asks about. `fetch` is a URL, and
    `proposal` a command that the repository's own files name. `server` is an MCP server that they name,
    and `tool` a call to any such server.
    """

    kind: Literal["command", "network", "unsandboxed", "action", "fetch", "proposal", "server", "tool"]
    subject: str  # the command line, or the action's title
    detail: str = ""  # why it is asked, or the action's particulars
    repeatable: bool = True  # whether "for this session" is on offer
    covers: str = ""  # what "for this session" covers, where that is more than the subject
    rules: tuple[str, ...] = ()  # what "always" would store
    insisted: str = ""  # why the rules ask, whatever else has been allowed


class ApprovalAnswer(Struct, frozen=True):
    choice: Literal["once", "session", "always", "no"]
    reason: str = ""  # goes to the model with a no
    network: bool = False  # a `command` may use the network this once


class WatchedWork(TypedDict, total=False):
    """What goes on inside a watched block. With none of these, every change there is the turn's."""

    command: str  # its line, or empty for a tool; a file that the user saves meanwhile then stays theirs
    folder: Path  # where the command runs
    background: bool  # its changes are uncertain, and never committed
    since: float  # when the command began, if it was before the block
    owns_its_time: bool
    idle: tuple[float, float]  # an earlier time in which the agent ran nothing


class WorktreeWatch(Protocol):
    """The worktree, remembered around something that may change it."""

    @property
    def git_folders(self) -> Sequence[Path]:
        """Every `.git` in or behind the worktree, nested ones too. Commands must not write them."""

    @property
    def unkept(self) -> str:
        """Why undo could not bring back what the block's command plainly destroys; empty if it could."""

    @property
    def changed(self) -> Sequence[Path]:
        """The files that changed, once the block has ended."""


class AgentHost(Protocol):
    """All that an agent may do to the outside. It has no way to commit, push, reset or switch branch."""

    @property
    def workspace(self) -> Path:
        """The starting folder, resolved."""

    @property
    def root(self) -> Path:
        """The top of the worktree, or the workspace where there is no repository."""

    @property
    def settings(self) -> Settings: ...

    @property
    def cost(self) -> float:
        """What the turn has cost so far, its helpers included, in US dollars."""

    def emit(self, event: AgentEvent) -> None: ...

    async def approve(self, approval: ApprovalRequest) -> ApprovalAnswer:
        """Ask the user.

        Always call it: the host applies `commands.allow` and remembers "for this session".
        """

    async def write(self, call: str, path: Path, content: bytes, expected: bytes | None) -> None:
        """Journal, write and show a file; `path` is absolute and resolved. Folders are made, the mode kept.

        Raises `OxideError`, with nothing written, unless the file still holds `expected` (None: is absent).
        """

    async def write_all(self, call: str, changes: Sequence[FileChangeRequest]) -> None:
        """Apply all of these changes or none, as `write` does one."""

    def watch(
        self,
        call: str,
        *,
        sandboxed: bool,
        **work: Unpack[WatchedWork],
    ) -> AbstractAsyncContextManager[WorktreeWatch]:
        """Journal and show what changes inside the block, also when it is cancelled.

        Blocks may nest: the end of an inner one records what has changed so far.
        Raises `OxideError` on entry when no snapshot can be made, and at the end when no record can.
        """

    async def list_files(self) -> list[str]:
        """List the workspace's files, sorted and relative to it, without ignored ones and litter."""


class CodingAgent(Protocol):
    """The built-in agent or a hosted one, as a session uses it."""

    @property
    def name(self) -> str:
        """The model or hosted agent, as commit trailers name it."""

    async def run(self, request: TurnRequest, host: AgentHost) -> None:
        """Run one turn. Cancelling the task interrupts it at once; an `OxideError` means that it failed."""

    async def close(self) -> None: ...
