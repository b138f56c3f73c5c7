"""Serves a hosted agent's requests, under the method names that the protocol's library calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from acp import RequestError, schema

from oxide_tui.agent.hosted.turn import HostedTurn
from oxide_tui.errors import OxideError

_FAILED = RequestError.internal_error().code


class AcpClient:
    """Passes the agent's requests to the running turn.

    Between turns it refuses: nothing would be recorded.
    """

    def __init__(self) -> None:
        self._session = ""
        self._turn: HostedTurn | None = None
        self.cost: float | None = None  # the session's running total; unknown just after a resume

    def begin(self, session: str, turn: HostedTurn) -> None:
        self._session, self._turn = session, turn

    def end(self) -> None:
        self._turn = None

    @contextmanager
    def _serving(self) -> Iterator[HostedTurn]:
        if not self._turn:
            raise RequestError(_FAILED, "No turn is running.")
        try:
            yield self._turn
        except OxideError as error:
            raise RequestError(_FAILED, str(error)) from error

    def _cost_added(self, total: schema.Cost | None) -> float:
        if not total or total.currency != "USD":
            return 0.0
        before, self.cost = self.cost, total.amount
        return 0.0 if before is None else max(total.amount - before, 0.0)

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        turn = self._turn if session_id == self._session else None
        if isinstance(update, schema.UsageUpdate):
            cost = self._cost_added(update.cost)
            if turn:
                turn.note_usage(update, cost)
        elif turn:
            await turn.show(update)

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        with self._serving() as turn:
            option = await turn.permit(tool_call, options)
        if option is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=option)
        )

    async def read_text_file(
        self, path: str, line: int | None = None, limit: int | None = None, **_: Any
    ) -> schema.ReadTextFileResponse:
        with self._serving() as turn:
            content = await turn.read(path, line or 1, limit)
        if content is None:
            raise RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=content)

    async def write_text_file(self, path: str, content: str, **_: Any) -> schema.WriteTextFileResponse:
        with self._serving() as turn:
            await turn.write(path, content)
        return schema.WriteTextFileResponse()

    async def create_terminal(
        self,
        command: str,
        args: list[str] | None = None,
        env: list[schema.EnvVariable] | None = None,
        cwd: str | None = None,
        output_byte_limit: int | None = None,
        **_: Any,
    ) -> schema.CreateTerminalResponse:
        variables = {variable.name: variable.value for variable in env or ()}
        with self._serving() as turn:
            terminal = await turn.start(
                [command, *(args or ())], variables, Path(cwd or "."), output_byte_limit
            )
        return schema.CreateTerminalResponse(terminal_id=terminal)

    async def terminal_output(self, terminal_id: str, **_: Any) -> schema.TerminalOutputResponse:
        with self._serving() as turn:
            return turn.terminals[terminal_id].output()

    async def wait_for_terminal_exit(self, terminal_id: str, **_: Any) -> schema.WaitForTerminalExitResponse:
        with self._serving() as turn:
            status = await turn.terminals[terminal_id].wait()
        return schema.WaitForTerminalExitResponse(exit_code=status.exit_code, signal=status.signal)

    async def kill_terminal(self, terminal_id: str, **_: Any) -> schema.KillTerminalResponse:
        with self._serving() as turn:
            await turn.terminals[terminal_id].kill()
        return schema.KillTerminalResponse()

    async def release_terminal(self, terminal_id: str, **_: Any) -> schema.ReleaseTerminalResponse:
        with self._serving() as turn:
            await turn.terminals.release(terminal_id)
        return schema.ReleaseTerminalResponse()
