"""A workspace's MCP servers: which may run, starting them when they are first needed, and their state."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec import Struct

from oxide_tui.base.text import count, did_you_mean, one_line, sentences, some
from oxide_tui.config import LayeredConfig
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.config.mcp_files import find_entries
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.secrets.secret_patterns import mask
from oxide_tui.session.events import ProgressUpdate
from oxide_tui.session.turns.mcp_server_edits import code_of, edit_terms

if TYPE_CHECKING:
    from oxide_tui.agent.mcp.server import McpServer
    from oxide_tui.agent.mcp.tool_catalog import McpToolCatalog
    from oxide_tui.agent.tools.registry import ToolRegistry
    from oxide_tui.session.control.approvals import ApprovalGate
    from oxide_tui.session.turns.host import TurnHost

NO_SERVERS = "There are no MCP servers. `oxide mcp add NAME -- COMMAND` adds one."
SECONDS_TO_START = 15


class ServerStatus(Struct, frozen=True):
    """One MCP server's state, as `oxide mcp list` shows it."""

    entry: McpServerEntry
    state: str  # a word or two
    remark: str = ""  # what is wrong, and what to do
    tools: tuple[str, ...] = ()
    tokens: int = 0  # that its tools add to each request

    @property
    def lines(self) -> list[str]:
        target = one_line(mask(self.entry.target), 200)
        return [f"{target}  ({self.entry.source})", *filter(None, [self.remark])]


class McpServerPool:
    """Starts a workspace's MCP servers once they are trusted, and keeps them between turns."""

    def __init__(self, git: GitContext, config: LayeredConfig) -> None:
        self._git, self._config = git, config
        self._root, self._workspace = git.location.root, git.location.workspace
        self._running: dict[str, McpServer] = {}
        self._catalog: McpToolCatalog | None = None
        self._told: set[str] = set()
        self._changing = asyncio.Lock()

    def entries(self) -> tuple[dict[str, McpServerEntry], list[str]]:
        return find_entries(self._root, self._workspace)

    def named(self, name: str) -> McpServerEntry:
        entries, warnings = self.entries()
        if name not in entries:
            unknown = f"There is no MCP server named {name}."
            raise UsageError(
                sentences(unknown, did_you_mean(name, entries), *warnings[:1], "`oxide mcp` lists them.")
            )
        return entries[name]

    def is_trusted(self, entry: McpServerEntry) -> bool:
        return not entry.proposed or self._config.agreements.has(*entry.terms)

    async def terms_to_agree(self, entry: McpServerEntry) -> list[tuple[str, str]]:
        """List what the user must agree to before a server starts: its entry, and the model's edit of it."""
        terms = [entry.terms] if entry.proposed else []
        if code := await asyncio.to_thread(code_of, entry, self._root):
            terms += filter(None, [edit_terms(entry, code, self._root, await self._git.turns())])
        return [each for each in terms if not self._config.agreements.has(*each)]

    async def offer(self, registry: ToolRegistry, host: TurnHost, approvals: ApprovalGate) -> None:
        """Start the agreed servers and put their tools in `registry`. A slow one adds its own when ready."""
        entries = await self._trusted_entries(host, approvals)
        if not (entries or self._running):
            return
        if fresh := [each.name for each in entries if self._is_new(each)]:
            host.emit(ProgressUpdate(f"Starting {some(fresh)}"))
        await self._run(entries, registry)
        await self._wait(fresh)
        for name, server in self._running.items():
            if server.problem and not server.tools:
                self._warn(host, f"{server.fault} /mcp tries it again.")
            elif name in fresh and server.is_starting:
                self._warn(
                    host,
                    f"The MCP server {name} is still starting. Its tools will be added when it is ready.",
                )

    async def for_hosted_agent(self, host: TurnHost, approvals: ApprovalGate) -> list[McpServerEntry]:
        filled = []
        for entry in await self._trusted_entries(host, approvals):
            try:
                filled.append(entry.filled())
            except OxideError as error:
                self._warn(host, f"The MCP server {entry.name} {error}")
        return filled

    async def survey(self) -> tuple[list[ServerStatus], list[str]]:
        """Start the trusted servers that are not running, and return each server's state and any warnings."""
        entries, warnings = await asyncio.to_thread(self.entries)
        trusted = [entry for entry in entries.values() if not await self.terms_to_agree(entry)]
        if trusted or self._running:
            await self._run(trusted)
            for server in self._running.values():
                server.start()
            await self._wait(self._running)
        return [self._status_of(entry) for entry in entries.values()], warnings

    async def sign_in(self, name: str, tell: Callable[[str], object]) -> str:
        entry = self._entry_for_sign_in(name)
        await self._load()
        from oxide_tui.agent.mcp.server import McpServer
        from oxide_tui.agent.mcp.sign_in import require_keyring

        await require_keyring()
        await McpServer(entry, self._config.settings.limits.reply_timeout, lambda: None).sign_in(tell)
        if server := self._running.pop(name, None):
            await server.stop()
        return f"Signed in to {name}. Its tokens are in the system keyring."

    async def sign_out(self, name: str) -> str:
        entry = self._entry_for_sign_in(name)
        await self._load()
        from oxide_tui.agent.mcp.sign_in import forget

        if not await forget(entry.url):
            raise Refused(f"You are not signed in to {name}.")
        return f"Signed out of {name}."

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._running.values()))

    def _entry_for_sign_in(self, name: str) -> McpServerEntry:
        entry = self.named(name)
        if not self.is_trusted(entry):
            raise Refused(f"{entry.source} proposes {name}. Run `oxide mcp trust {shlex.quote(name)}` first.")
        if not entry.signs_in:
            reason = "is a program of yours" if entry.command else "has an Authorization header"
            raise Refused(f"{name} {reason}, so it needs no sign-in.")
        try:
            return entry.filled()
        except OxideError as error:
            raise OxideError(f"The MCP server {name} {error}") from error

    async def _trusted_entries(self, host: TurnHost, approvals: ApprovalGate) -> list[McpServerEntry]:
        entries, warnings = await asyncio.to_thread(self.entries)
        self._warn(host, *warnings)
        return [entry for entry in entries.values() if await self._ask_for_trust(entry, approvals)]

    async def _ask_for_trust(self, entry: McpServerEntry, approvals: ApprovalGate) -> bool:
        for terms in await self.terms_to_agree(entry):
            why = (
                f"{entry.source} proposes it as" if terms == entry.terms else "The model's edit would run in"
            )
            detail = f"{why} the MCP server {entry.name}, outside the sandbox."
            if not await approvals.agree(*terms, detail, kind="server"):
                return False
        return True

    def _warn(self, host: TurnHost, *warnings: str) -> None:
        host.warn(*(warning for warning in warnings if warning not in self._told))
        self._told.update(warnings)

    def _is_new(self, entry: McpServerEntry) -> bool:
        return entry.name not in self._running or self._running[entry.name].entry != entry

    async def _load(self) -> None:
        await asyncio.to_thread(
            import_module, "oxide_tui.agent.mcp.tool_catalog"
        )  # or the screen would freeze

    async def _run(self, entries: list[McpServerEntry], registry: ToolRegistry | None = None) -> None:
        """Start these servers, and stop all others."""
        await self._load()
        from oxide_tui.agent.mcp.server import McpServer
        from oxide_tui.agent.mcp.tool_catalog import McpToolCatalog
        from oxide_tui.agent.tools.registry import ToolRegistry

        async with self._changing:
            if self._catalog is None or (registry is not None and registry is not self._catalog.registry):
                self._catalog = McpToolCatalog(ToolRegistry() if registry is None else registry)
            for name in [name for name, server in self._running.items() if server.entry not in entries]:
                await self._running.pop(name).stop()
            for server in self._running.values():
                server.patience = self._config.settings.limits.reply_timeout
            for entry in filter(self._is_new, entries):
                self._running[entry.name] = McpServer(
                    entry, self._config.settings.limits.reply_timeout, self._update
                )
                self._running[entry.name].start()
            self._update()

    def _update(self) -> None:
        assert self._catalog
        self._catalog.update(self._running.values())

    async def _wait(self, names: Iterable[str]) -> None:
        waits = [
            asyncio.create_task(self._running[name].settled.wait()) for name in names if name in self._running
        ]
        try:
            if waits:
                await asyncio.wait(waits, timeout=SECONDS_TO_START)
        finally:
            for wait in waits:
                wait.cancel()

    def _status_of(self, entry: McpServerEntry) -> ServerStatus:
        if not (self._catalog and (server := self._running.get(entry.name))):
            return ServerStatus(
                entry, "not trusted", f"`oxide mcp trust {shlex.quote(entry.name)}` lets it start."
            )
        if server.problem:
            return ServerStatus(entry, "failed", f"It {server.problem}")
        if server.is_starting:
            return ServerStatus(entry, "starting", f"It has not answered within {SECONDS_TO_START} s.")
        names = tuple(tool.name for tool in self._catalog.of(entry.name))
        return ServerStatus(entry, count(len(names), "tool"), "", names, self._catalog.tokens(entry.name))
