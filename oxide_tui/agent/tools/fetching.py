"""The `fetch_url` tool."""

import asyncio
from importlib import import_module
from typing import Annotated

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.output_limits import MAX_BYTES
from oxide_tui.agent.rules import PermissionRules, ToolUse, require_permission
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.base.text import count

_MOST_REDIRECTS = 10


@tool("network", "Fetch", "url")
async def fetch_url(
    context: ToolContext,
    url: Annotated[str, "An http or https address."],
    offset: Annotated[int, "Characters to skip."] = 0,
) -> ToolResult:
    """Get a web page as Markdown. The user is asked about each new host."""
    await asyncio.to_thread(import_module, "oxide_tui.agent.tools.web")  # its libraries are slow to import
    from oxide_tui.agent.tools import web

    address, visited, seconds = web.address(url), set(), web.SECONDS
    for _ in range(_MOST_REDIRECTS + 1):
        site = address.scheme, address.netloc
        use = ToolUse("fetch_url", url=str(address))
        agreed = site in visited and PermissionRules.of(context.host).judge(use).verdict != "ask"
        await require_permission(context.host, use, agreed=agreed)
        visited.add(site)
        page = await web.get(address, seconds)
        if not page.redirect:
            break
        address, seconds = web.address(page.redirect, address), seconds - page.seconds
    else:
        raise ToolError(f"{url} redirects more than {_MOST_REDIRECTS} times.", "too many redirects")
    text = await asyncio.to_thread(web.as_text, page, address)
    shown = text[offset:].encode(errors="replace")[:MAX_BYTES].decode(errors="ignore")
    parts = [f"[{address} answered {page.status}.]", shown]
    if (end := offset + len(shown)) < len(text):
        parts.append(f"[Up to character {end} of {len(text)}. Continue with offset={end}.]")
    elif page.is_cut:
        parts.append(f"[The page is cut: only its first {web.MOST_BYTES:,} bytes are fetched.]")
    ok = page.status < 400
    return ToolResult("\n".join(parts), count(len(text), "character") if ok else f"HTTP {page.status}", ok)
