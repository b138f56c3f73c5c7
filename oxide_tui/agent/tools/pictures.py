"""Reads a picture file into the form that a model is sent."""

import re
from base64 import b64encode
from pathlib import Path

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.text_files import read_bytes
from oxide_tui.agent.files.workspace_paths import WorkspacePath
from oxide_tui.agent.tools.base import ToolResult

MAX_PICTURE_BYTES = 3_750_000  # 5 MB as base64, the most that Anthropic takes
# Providers refuse a picture whose type is misnamed, so the content decides.
_STARTS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
}


def read_picture(path: Path, name: str) -> ToolResult:
    """Read a picture file as a tool result. Raises `ToolError`. Blocks."""
    try:
        _check_size(path.stat().st_size, name)
        content = read_bytes(WorkspacePath(path, name))
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.", "unreadable") from error
    return ToolResult(f"[The picture {name}.]", "picture", images=[picture_url(content, name)])


def picture_url(content: bytes, name: str) -> str:
    """Encode a picture as a `data:` URL. Raises `ToolError` if it is too large or of an unknown type."""
    _check_size(len(content), name)
    kind = next((kind for kind, start in _STARTS.items() if re.match(start, content, re.DOTALL)), None)
    if not kind:
        raise ToolError(f"{name} is no PNG, JPEG, GIF or WebP picture. Convert it to one.", "not a picture")
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _check_size(size: int, name: str) -> None:
    if size > MAX_PICTURE_BYTES:
        limit = f"a picture may have {MAX_PICTURE_BYTES:,}. Scale it down."
        raise ToolError(f"{name} has {size:,} bytes, and {limit}", "too large")
