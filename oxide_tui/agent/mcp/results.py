"""Converts an MCP server's answer to the text and pictures that the model is shown."""

import json
from base64 import b64decode

from mcp import types

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.output_limits import MAX_BYTES
from oxide_tui.agent.tools.base import ToolResult
from oxide_tui.agent.tools.pictures import picture_url
from oxide_tui.llm.conversation import sendable

_MOST_PICTURES = 5


def result_of(answer: types.CallToolResult) -> ToolResult:
    """Convert a server's answer to a tool result. Blocks."""
    parts: list[str] = []
    images: list[str] = []
    for block in answer.content:
        inner = block.resource if isinstance(block, types.EmbeddedResource) else block
        match inner:
            case types.TextContent():
                parts.append(inner.text)
            case types.TextResourceContents():
                parts.append(f"[{inner.uri}]\n{inner.text}")
            case types.ResourceLink():
                parts.append(f"[A link to {inner.uri}: {inner.description or inner.name}]")
            case types.ImageContent(data=data) | types.BlobResourceContents(blob=data) if (
                inner.mime_type or ""
            ).startswith("image/"):
                parts.append(_add_picture(data, images))
            case _:
                parts.append(f"[Left out: content of type {inner.mime_type or 'unknown'}.]")
    has_text = any(isinstance(block, types.TextContent) for block in answer.content)
    if answer.structured_content is not None and not has_text:
        parts.append(json.dumps(answer.structured_content, ensure_ascii=False))
    whole = sendable("\n".join(parts)).encode()
    text = whole[:MAX_BYTES].decode(errors="ignore") or "[No output.]"
    if len(whole) > MAX_BYTES:
        text += f"…\n[The rest of {len(whole):,} bytes is left out. Ask for less.]"
    if answer.is_error:
        return ToolResult(f"Error: {text}", "failed", ok=False, images=images)
    return ToolResult(text, "picture" if images else "done", images=images)


def _add_picture(data: str, images: list[str]) -> str:
    if len(images) == _MOST_PICTURES:
        return f"[Left out: a picture past the first {_MOST_PICTURES}.]"
    try:
        images.append(picture_url(b64decode(data), "It"))
    except (ToolError, ValueError) as error:
        return f"[Left out: a picture. {error}]"
    return "[A picture.]"
