"""One run of a hosted agent's program: the handshake, its session, and what we ask of it."""

import asyncio
import json
import logging
import shlex
from asyncio.subprocess import PIPE
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any, TypeVar, cast

import acp
from acp import RequestError, schema

from oxide_tui import __version__
from oxide_tui.agent.commands.shell import MAX_SECONDS
from oxide_tui.agent.events import AgentSessionOpened, Notice
from oxide_tui.agent.hosted import sign_in
from oxide_tui.agent.hosted.client import AcpClient
from oxide_tui.agent.hosted.known_agents import find_known_agent
from oxide_tui.agent.hosted.mcp_servers import servers_for_agent
from oxide_tui.agent.hosted.modes import Opened, SessionModes
from oxide_tui.agent.hosted.transport import AcpTransport
from oxide_tui.agent.hosted.turn import HostedTurn
from oxide_tui.agent.last_words import quoted
from oxide_tui.agent.protocol import AgentHost, TurnRequest
from oxide_tui.errors import OxideError
from oxide_tui.system.environment import user_environment
from oxide_tui.system.supervised import run_supervised

# With no handler of its own, the library's log would be printed over the screen.
logging.getLogger("acp").addHandler(logging.NullHandler())
logging.getLogger("acp").propagate = False

_Answer = TypeVar("_Answer")
_SECONDS_TO_CANCEL = 1
_SIGN_IN_NEEDED = RequestError.auth_required().code
_OWN_TURN = {"OXIDE_TURN": "1"}  # where the agent is attached too, our hooks in it record nothing
_EARLY_ENDS = {
    "max_tokens": "ran into its model's output limit. Tell it to go on",
    "max_turn_requests": "reached its limit of steps. Tell it to continue",
    "refusal": "refused to go on. Try other words",
    "cancelled": "cancelled the turn itself. Send the prompt again",
}


class _AgentErrorReply(OxideError):
    """The agent answered with an error, and is still running."""


class AgentConnection:
    """A running hosted agent, and the session that is open in it."""

    _transport: AcpTransport
    _connection: acp.core.ClientSideConnection
    _handshake: schema.InitializeResponse

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name = name
        self._command = command
        self._known = find_known_agent(name, command)
        self._client = AcpClient()
        self._resources = AsyncExitStack()
        self._started = False
        self._patience = 0.0
        self._session = ""
        self._modes = SessionModes()
        self._servers: list[Any] = []

    @property
    def is_alive(self) -> bool:
        return self._started and self._transport.is_open

    @property
    def announces_calls(self) -> bool:
        """Whether the agent is known to announce its tool calls in advance, before it has made any."""
        return self._known is not None

    async def prepare(self, request: TurnRequest, host: AgentHost) -> None:
        """Start the program if need be, and bring it to the request's session and mode."""
        self._patience = host.settings.limits.reply_timeout
        try:
            if not self._started:
                await self._start(host)
            able = self._handshake.agent_capabilities
            servers = await servers_for_agent(request.servers, able.mcp_capabilities if able else None, host)
            if self._session and servers != self._servers:  # an agent takes them only as it opens a session
                await self.close()
                self._session = ""
                await self._start(host)
            self._servers = servers
            if not self._session or request.agent_session != self._session:
                await self._open_signed_in(request.agent_session, host)
            await self._set_mode(read_only=request.read_only)
        except BaseException:
            await self._kill()
            raise

    @property
    def sees_pictures(self) -> bool:
        able = self._handshake and self._handshake.agent_capabilities
        return bool(able and able.prompt_capabilities and able.prompt_capabilities.image)

    async def prompt(self, text: str, turn: HostedTurn, images: Sequence[str] = ()) -> None:
        """Send a prompt and serve the turn. When this returns or raises, the agent is idle or dead."""
        self._client.begin(self._session, turn)
        content: list[Any] = [schema.TextContentBlock(type="text", text=text)]
        for kind, data in (url.removeprefix("data:").split(";base64,") for url in images):
            content.append(schema.ImageContentBlock(type="image", mime_type=kind, data=data))
        pending = asyncio.create_task(self._ask(self._connection.prompt(self._session, content), turn))
        try:
            response = await asyncio.shield(pending)
        except asyncio.CancelledError:
            await self._cancel(pending, turn)
            raise
        except sign_in.SignInNeeded:
            await self._kill()  # a new sign-in is read at the start
            raise
        finally:
            self._client.end()
            await turn.finish()
        turn.account_for(self._transport.last_result.get("usage"))
        await self._set_mode(read_only=False)  # or a later resume would find the session read-only
        if response.stop_reason == "cancelled" and turn.calls.any_denied:
            turn.notify(f"{self._name} ended its turn at that denial. Tell it what to do instead.")
        elif response.stop_reason in _EARLY_ENDS:
            raise OxideError(f"{self._name} {_EARLY_ENDS[response.stop_reason]}.")

    async def close(self) -> None:
        try:
            if self.is_alive:
                await self._transport.close()
                await self._transport.exited()
        finally:
            await self._kill()

    async def _kill(self) -> None:
        self._started = False
        await self._resources.aclose()

    async def _start(self, host: AgentHost) -> None:
        known = self._known
        environment = {**user_environment(), **(known.environment if known else {}), **_OWN_TURN}
        program = run_supervised(self._command, host.workspace, environment, stdin=PIPE)
        self._transport = AcpTransport(await self._resources.enter_async_context(program))
        self._connection = acp.connect_to_agent(cast(acp.Client, self._client), self._transport)
        self._resources.push_async_callback(self._connection.close)
        self._started = True
        self._handshake = schema.InitializeResponse(protocol_version=acp.PROTOCOL_VERSION)
        us = schema.Implementation(name="openoxide", title="OpenOxide", version=__version__)
        offered = schema.ClientCapabilities(
            fs=schema.FileSystemCapabilities(
                read_text_file=not known or known.reads_through_us, write_text_file=True
            ),
            terminal=True,
            field_meta={"terminal_output_delta": True},  # the output of commands that the agent runs itself
        )
        self._handshake = await self._ask(self._connection.initialize(acp.PROTOCOL_VERSION, offered, us))
        if self._handshake.protocol_version != acp.PROTOCOL_VERSION:
            raise OxideError(
                f"{self._name} speaks Agent Client Protocol version {self._handshake.protocol_version}, "
                f"and OpenOxide version {acp.PROTOCOL_VERSION}. Update the older of the two."
            )

    async def _open_signed_in(self, earlier: str, host: AgentHost) -> None:
        try:
            await self._open_session(earlier, host)
        except sign_in.SignInNeeded:
            if not (key := sign_in.usable_key(self._known, self._handshake)):
                raise
            if key.deletes_others:  # a new session opens only if the key is what the agent uses already
                await self._ask(self._connection.new_session(cwd=str(host.workspace), mcp_servers=[]))
            if (await host.approve(sign_in.question(self._name, key))).choice == "no":
                raise
            await self._ask(self._connection.authenticate(method_id=key.method))
            host.emit(Notice(f"Signed {self._name} in with your key. {key.effect}"))
            await self._open_session(earlier, host)

    async def _open_session(self, earlier: str, host: AgentHost) -> None:
        folder = str(host.workspace)
        if earlier:
            try:
                self._session, self._modes = earlier, SessionModes.of(await self._resume(earlier, folder))
                self._client.cost = None
                return
            except _AgentErrorReply as error:
                host.emit(
                    Notice(f"{error} It starts afresh, with no memory of the earlier turns.", "warning")
                )
        opened = await self._ask(self._connection.new_session(cwd=folder, mcp_servers=self._servers))
        self._session, self._modes = opened.session_id, SessionModes.of(opened)
        self._client.cost = 0.0
        host.emit(AgentSessionOpened(self._name, self._session))

    async def _resume(self, session: str, folder: str) -> Opened:
        able = self._handshake.agent_capabilities or schema.AgentCapabilities()
        if able.session_capabilities and able.session_capabilities.resume is not None:
            return await self._ask(
                self._connection.resume_session(session, folder, mcp_servers=self._servers)
            )
        if able.load_session:
            return await self._ask(self._connection.load_session(folder, session, mcp_servers=self._servers))
        raise _AgentErrorReply(f"{self._name} cannot resume a session.")

    async def _set_mode(self, *, read_only: bool) -> None:
        if switch := self._modes.switch(self._connection, self._session, read_only=read_only):
            await self._ask(switch)

    async def _cancel(self, pending: asyncio.Task[Any], turn: HostedTurn) -> None:
        """Cancel the turn, and kill the agent if it does not stop, or it would go on writing unwatched.

        An agent that leaves a command of its own running, as Codex does, is killed too.
        """
        try:
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_SECONDS_TO_CANCEL):
                    await self._connection.cancel(self._session)
                    turn.interrupt()
                    await asyncio.wait([pending])
        finally:
            if pending.cancel() or await turn.has_own_command():
                await self._kill()
            await asyncio.gather(pending, return_exceptions=True)

    def _allowed_silence(self, turn: HostedTurn | None) -> float:
        """Return the seconds of silence to allow. A build or a test run may be quiet for long."""
        return max(self._patience, MAX_SECONDS) if turn and turn.calls.running("command") else self._patience

    async def _ask(self, request: Coroutine[Any, Any, _Answer], turn: HostedTurn | None = None) -> _Answer:
        """Wait for the answer to a request. Every kind of failure becomes an `OxideError`."""
        self._transport.restart_clock()  # the time between turns is not the agent's silence
        pending = asyncio.create_task(request)
        try:
            while not pending.done() and (left := self._allowed_silence(turn) - self._transport.silence) > 0:
                await asyncio.wait([pending], timeout=min(left, self._patience))
            if pending.done():
                return pending.result()
            fault = (
                f"said nothing for {self._allowed_silence(turn):g} s and was stopped."
                f"{self._transport.last_words} If it needs longer, raise `limits.reply_timeout`."
            )
        except RequestError as error:
            if error.code != _SIGN_IN_NEEDED:
                raise _AgentErrorReply(f"{self._name} reported an error: {_described(error)}.") from error
            raise sign_in.SignInNeeded(self._sign_in_advice(_described(error))) from error
        except ConnectionError:
            fault = (
                f"{await self._transport.fault()} If it does so again, check `{shlex.join(self._command)}`."
            )
        except ValueError:
            fault = "gave an answer that the Agent Client Protocol does not allow. Update it, or try another."
        finally:
            pending.cancel()
        await self._kill()
        if self._known and self._known.login_prompt and self._known.login_prompt in fault:
            raise OxideError(self._sign_in_advice("it asked for a browser"))
        raise OxideError(f"{self._name} {fault}")

    def _sign_in_advice(self, cause: str) -> str:
        return f"{self._name} needs you to sign in: {cause}. {sign_in.advice(self._known, self._handshake)}"


def _described(error: RequestError) -> str:
    details = f" {json.dumps(error.data, ensure_ascii=False)}" if error.data else ""
    return quoted(f"{error}{details}", 500).rstrip(".")
