"""The transport to an MCP server over HTTP."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from oxide_tui.agent.mcp.sign_in import auth_for
from oxide_tui.agent.mcp.stdio_transport import LARGEST_MESSAGE, TOO_LARGE
from oxide_tui.config.mcp_entries import McpServerEntry

_SECONDS_TO_CONNECT = 10


class _BoundedStream(httpx2.AsyncByteStream):
    """A response body with a size limit. The library limits an event, but not a plain answer."""

    def __init__(self, stream: Any, fail: Callable[[str], None]) -> None:
        self._stream, self._fail = stream, fail

    async def __aiter__(self) -> AsyncIterator[bytes]:
        room = LARGEST_MESSAGE
        async for data in self._stream:
            if (room := room - len(data)) < 0:
                self._fail(TOO_LARGE)
                raise httpx2.ReadError(TOO_LARGE)
            yield data

    async def aclose(self) -> None:
        await self._stream.aclose()


class McpHttpTransport:
    """The transport to a server's URL. `fail` is called with the cause once the connection is unusable."""

    def __init__(
        self, entry: McpServerEntry, fail: Callable[[str], None], auth: httpx2.Auth | None = None
    ) -> None:
        self._entry, self._fail = entry, fail
        self._auth = auth or (auth_for(entry.url) if entry.signs_in else None)
        self.remark = ""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        url, limit = self._entry.url, LARGEST_MESSAGE
        if self._entry.sse:
            async with sse_client(
                url, httpx_client_factory=self._client, max_sse_event_size=limit
            ) as streams:
                yield streams
        else:
            async with (
                self._client() as client,
                streamable_http_client(url, http_client=client, max_sse_event_size=limit) as streams,
            ):
                yield streams

    def _client(self, *_: Any, **__: Any) -> httpx2.AsyncClient:
        headers = {name: value for name, value in self._entry.headers.items() if value}
        return httpx2.AsyncClient(
            headers=headers | {"Accept-Encoding": "identity"},  # so that the size is known as it arrives
            auth=self._auth,
            timeout=httpx2.Timeout(_SECONDS_TO_CONNECT, read=None),
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.remark = f" It answered with HTTP status {response.status_code}." * response.is_error
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _BoundedStream(response.stream, self._fail)
