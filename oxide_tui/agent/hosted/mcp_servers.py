"""Converts MCP server entries to the form that a hosted agent is given."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from acp import schema
from msgspec.structs import replace

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.config.folders import state_folder
from oxide_tui.config.mcp_entries import McpServerEntry
from oxide_tui.secrets.secret_patterns import secret_variables


async def servers_for_agent(
    entries: Sequence[McpServerEntry], able: schema.McpCapabilities | None, host: AgentHost
) -> list[Any]:
    servers: list[Any] = []
    for entry in entries:
        if entry.command:
            servers.append(_program(entry))
        elif able and (able.sse if entry.sse else able.http):
            entry = await _with_token(entry)
            kind: Any = schema.SseMcpServer if entry.sse else schema.HttpMcpServer
            headers = [
                schema.HttpHeader(name=name, value=text) for name, text in entry.headers.items() if text
            ]
            servers.append(
                kind(type="sse" if entry.sse else "http", name=entry.name, url=entry.url, headers=headers)
            )
        else:
            transport = "SSE" if entry.sse else "HTTP"
            host.emit(
                Notice(
                    f"This agent takes no MCP server over {transport}, so it lacks {entry.name}.", "warning"
                )
            )
    return servers


def _program(entry: McpServerEntry) -> schema.McpServerStdio:
    """Wrap a server's command in a shell that drops our keys and enters its folder.

    The agent has our keys and would pass them on, and the protocol cannot name a folder.
    """
    keys = sorted(name for name in secret_variables(os.environ) - {*entry.variables} if name.isidentifier())
    script = f"unset {' '.join(keys)}; " * bool(keys) + f'cd {shlex.quote(str(entry.folder))} && exec "$@"'
    return schema.McpServerStdio(
        name=entry.name,
        command="/bin/sh",
        args=["-c", script, "sh", *entry.command],
        env=[schema.EnvVariable(name=name, value=value) for name, value in entry.variables.items()],
    )


async def _with_token(entry: McpServerEntry) -> McpServerEntry:
    if not (entry.signs_in and any((state_folder() / "mcp").glob("mcp-*"))):
        return entry
    await asyncio.to_thread(import_module, "oxide_tui.agent.mcp.server")  # or the screen would freeze
    from oxide_tui.agent.mcp.sign_in import token_header

    return replace(entry, headers={**entry.headers, **await token_header(entry.url)})
