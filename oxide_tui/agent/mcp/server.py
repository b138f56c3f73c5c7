"""Connects to one MCP server, follows its list of tools, calls them, and explains any failure."""

import asyncio
import logging
import shlex
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, PreRegistrationRequiredError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from oxide_tui import __version__
from oxide_tui.agent.last_words import quoted
from oxide_tui.agent.mcp import sign_in, stdio_transport
from oxide_tui.agent.mcp.http_transport import McpHttpTransport
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.errors import OxideError
from oxide_tui.system.log import explained

# With no handler of its own, the library's log would be printed over the screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False

_US = types.Implementation(name="openoxide", title="OpenOxide", version=__version__)
_MOST_TOOLS = 2000
_SECONDS_TO_LEAVE = 1
_SECONDS_TO_RELIST = 2
_SECONDS_TO_SIGN_IN = 330


class McpServer:
    """The connection to one MCP server.

    `patience` is the seconds of silence to allow. `changed` is called when `tools` changes.
    """

    def __init__(self, entry: McpServerEntry, patience: float, changed: Callable[[], None]) -> None:
        self.entry, self.patience = entry, patience
        self.tools: list[types.Tool] = []  # they outlast a crash, since a call starts it again
        self.problem = ""  # why it is not running, to follow its name
        self.settled = asyncio.Event()  # it has listed its tools, or failed
        self._changed = changed
        self._stale = asyncio.Event()
        self._client: Client | None = None
        self._transport: stdio_transport.McpStdioTransport | McpHttpTransport | None = None
        self._scope = anyio.CancelScope()
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self._task and not self._task.done())

    @property
    def is_starting(self) -> bool:
        """Whether it is still listing its tools for the first time.

        Many servers ask for a second listing at once, which does not count.
        """
        return not (self.settled.is_set() or self.tools)

    @property
    def fault(self) -> str:
        return f"The MCP server {self.entry.name} {self.problem or 'was stopped.'}"

    def start(self, auth: httpx2.Auth | None = None) -> None:
        if not self.is_running:
            self.problem, self._scope = "", anyio.CancelScope()
            self.settled.clear()
            self._task = asyncio.create_task(self._serve(auth))

    async def stop(self) -> None:
        self._scope.cancel()
        if self._task and (await asyncio.wait([self._task], timeout=_SECONDS_TO_LEAVE))[1]:
            self._task.cancel()
            await asyncio.wait([self._task], timeout=_SECONDS_TO_LEAVE)

    async def sign_in(self, tell: Callable[[str], object]) -> None:
        """Sign in through the browser. Raises `OxideError`."""
        auth = sign_in.in_browser(self.entry.filled().url, tell)
        await self.stop()
        self.patience = max(self.patience, _SECONDS_TO_SIGN_IN)
        try:
            self.start(auth)  # a refusal says where to sign in, and for what
            await self.settled.wait()
            if self.problem:
                raise OxideError(self.fault)
            if not await auth.get_tokens():  # it lists its tools to anyone
                await auth.authorize()
        except OAuthError as error:
            self.problem = self._explain(error)
            raise OxideError(self.fault) from error
        finally:
            await self.stop()

    async def call(self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]) -> Any:
        """Call a tool and return its `CallToolResult`.

        When this returns or raises, a server that we started has finished the call or is dead.
        """
        try:
            try:
                result = await self._call(tool, arguments, show)
            except SessionNotFoundError:  # it was restarted, and so has not acted
                await self.stop()
                result = await self._call(tool, arguments, show)
        except (asyncio.CancelledError, TimeoutError) as error:
            if self.entry.command:  # nothing confirms a cancellation, and it might go on writing unwatched
                await self.stop()
            if isinstance(error, asyncio.CancelledError):
                raise
            raise OxideError(f"The MCP server {self.entry.name} {self._explain(error)}") from error
        except OxideError:
            raise
        except Exception as error:
            remark = self._transport.remark if isinstance(self._transport, McpHttpTransport) else ""
            if isinstance(error, MCPError) and not (isinstance(error, ConnectionClosedError) or remark):
                words = types.TextContent(text=f"{error.message} (MCP error {error.code})")
                return types.CallToolResult(content=[words], is_error=True)
            await self.stop()
            self.problem = self.problem or self._explain(error)
            raise OxideError(self.fault) from error
        with suppress(TimeoutError):  # so that the next request has any tools that this call brought
            await asyncio.wait_for(self.settled.wait(), _SECONDS_TO_RELIST)
        return result

    async def _call(self, tool: str, arguments: dict[str, Any], show: Callable[[str], None]) -> Any:
        if not self._client or self._scope.cancel_called:
            await self.stop()
            self.start()
            await self.settled.wait()
        if not (client := self._client):
            raise OxideError(self.fault)

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            clock.reschedule(asyncio.get_running_loop().time() + self.patience)
            show(quoted((message or "")[:1000], 200) or f"{progress:g}" + (f" of {total:g}" if total else ""))

        async with asyncio.timeout(self.patience) as clock:
            return await client.call_tool(tool, arguments, progress_callback=on_progress)

    def _fail(self, why: str) -> None:
        if not self._scope.cancel_called:
            self.problem = why
            self._scope.cancel()

    async def _serve(self, auth: httpx2.Auth | None) -> None:
        try:
            entry = self.entry.filled()
            opening = nullcontext(McpHttpTransport(entry, self._fail, auth)) if entry.url else None
            async with opening or stdio_transport.open_stdio_transport(entry, self._fail) as self._transport:
                with self._scope:
                    async with self._open_client(self._transport) as self._client:
                        await self._keep_tools_listed(self._client)
        except Exception as error:
            self.problem = self.problem or self._explain(error)
        finally:
            self._client = None
            self.settled.set()

    @asynccontextmanager
    async def _open_client(
        self, wire: stdio_transport.McpStdioTransport | McpHttpTransport
    ) -> AsyncIterator[Client]:
        """Open a client and shake hands. The older handshake goes first: some servers exit on any other."""

        def client(mode: str) -> Client:
            return Client(
                wire.transport(),
                mode=mode,
                client_info=_US,
                message_handler=self._note_message,
                validate_tool_results=False,
                cache=None,
            )

        loop = asyncio.get_running_loop()
        deadline = loop.call_later(self.patience, lambda: self._fail(self._explain(TimeoutError())))
        async with AsyncExitStack() as stack:
            stack.callback(deadline.cancel)
            try:
                greeted = await stack.enter_async_context(client("legacy"))
            except Exception as error:
                if not isinstance(_first(error), MCPError):
                    raise
                greeted = await stack.enter_async_context(client("auto"))
            deadline.cancel()
            yield greeted

    async def _keep_tools_listed(self, client: Client) -> None:
        able = client.server_capabilities.tools
        async with AsyncExitStack() as stack:
            if able and able.list_changed and client.session.discover_result:
                # The newer protocol tells of changes only to those who ask.
                await stack.enter_async_context(client.listen(tools_list_changed=True))
            while True:
                self._stale.clear()
                with anyio.fail_after(self.patience):
                    self.tools = await self._listed(client) if able else []
                self._changed()
                self.settled.set()
                await self._stale.wait()
                self.settled.clear()
                await asyncio.sleep(0.05)  # changes come in bursts

    async def _listed(self, client: Client) -> list[types.Tool]:
        tools: dict[str, types.Tool] = {}
        seen: set[str | None] = set()
        cursor = None
        while cursor not in seen:
            seen.add(cursor)
            page = await client.list_tools(cursor=cursor)
            tools |= {tool.name: tool for tool in page.tools if self.entry.offers(tool.name)}
            cursor = page.next_cursor or None
            if max(len(tools), len(seen)) > _MOST_TOOLS:
                raise OxideError(f"lists more than {_MOST_TOOLS:,} tools. Have it offer fewer.")
        return [*tools.values()]

    async def _note_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    def _explain(self, raised: BaseException) -> str:
        error, remark = _first(raised), self._transport.remark if self._transport else ""
        words, check = quoted(str(error)[:2000], 300).rstrip("."), f"Check its entry in {self.entry.source}."
        match error:
            case OxideError():
                return str(error)
            case TimeoutError():
                advice = "If it needs longer, raise `limits.reply_timeout`."
                return f"said nothing for {self.patience:g} s.{remark} {advice}"
            case AuthorizationRequiredError():
                return f"needs you to sign in. Run `oxide mcp login {shlex.quote(self.entry.name)}`."
            case PreRegistrationRequiredError():
                return f"signs in only apps that were registered with it beforehand, so {sign_in.INSTEAD}."
            case OAuthError(__cause__=OxideError() as cause):
                return f"cannot be signed in to. {cause}"
            case OAuthError():
                return f"cannot be signed in to: {words}. Try again, or {sign_in.INSTEAD}."
            case httpx2.HTTPStatusError():  # its words would quote the address, which may hold a key
                return f"answered with HTTP status {error.response.status_code}. {check}"
            case httpx2.HTTPError() | httpx2.InvalidURL() | ConnectionClosedError():
                return f"cannot be reached: {words or type(error).__name__}. {check}"
            case MCPError():
                return f"reported an error: {words}.{remark} {check}"
            case ValueError() | RuntimeError():
                return f"gave an answer that MCP does not allow: {words}. Update it."
        return f"failed. {explained(error)}"


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
