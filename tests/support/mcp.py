"""Naming the mock MCP server, and having a scripted model call it."""

import sys

from oxide_tui.config.mcp_files import store
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support import mcp_server


def entry(*options, **more):
    return {"command": sys.executable, "args": ["-IS", mcp_server.__file__, *options], **more}


def add(*options, name="mock", **more):
    store(name, entry(*options, **more))


def calling(tool, server="mock", /, **arguments):
    return ScriptedAnswer(calls=[(f"mcp__{server}__{tool}", arguments)])


def results(chat):
    """What the newest turn's calls answered, as the model got it."""
    messages = chat.models.main.requests[-1][0]
    start = max(index for index, message in enumerate(messages) if message["role"] == "user")
    return [message["content"] for message in messages[start:] if message["role"] == "tool"]


def offered(chat, request=-1):
    tools = chat.models.main.requests[request][1]
    return [tool for tool in tools if tool["name"].startswith(("mcp__", "find_tools"))]


def names(chat, request=-1):
    return [tool["name"] for tool in offered(chat, request)]
