"""A session's pictures: files beside its transcript, whose lines only name them."""

import re
import shutil
from base64 import b64decode, b64encode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from oxide_tui.config.folders import write_private
from oxide_tui.llm.model import Message

_LOST = "[A picture that was here is no longer stored.]"


class ImageStore:
    """Keeps a session's pictures in files that are named by their content."""

    def __init__(self, transcript: Path) -> None:
        self._folder = transcript.with_suffix(".images")

    def put(self, message: Message) -> Message:
        """Store a message's pictures, and return it with their names in place of its `data:` URLs."""
        return message | {"images": [self._put(url) for url in message["images"]]}

    def get(self, message: Message) -> Message:
        """Return a stored message with its pictures as `data:` URLs again."""
        urls = [url for name in message["images"] if (url := self._get(str(name)))]
        whole = {key: value for key, value in message.items() if key != "images"}
        if len(urls) < len(message["images"]):
            whole["content"] += f"\n{_LOST}"
        return whole | ({"images": urls} if urls else {})

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)

    def _put(self, url: str) -> str:
        if not (start := re.match(r"data:image/([a-z]{1,9});base64,", url)):
            return url
        try:
            content = b64decode(url[start.end() :])
        except ValueError:
            return url
        name = f"{sha256(content).hexdigest()}.{start[1]}"
        write_private(self._folder / name, content)
        return name

    def _get(self, name: str) -> str:
        if not (parts := re.fullmatch(r"([0-9a-f]{64})\.([a-z]+)", name)):
            return name if name.startswith("data:") else ""
        with suppress(OSError):
            if sha256(content := (self._folder / name).read_bytes()).hexdigest() == parts[1]:
                return f"data:image/{parts[2]};base64,{b64encode(content).decode()}"
        return ""
