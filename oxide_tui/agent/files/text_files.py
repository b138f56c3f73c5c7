"""Reads a file as text, and encodes new text with that file's line ends and byte order mark."""

import codecs
import operator
import os
import stat
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from msgspec import Struct

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.seen_files import digest_of
from oxide_tui.agent.files.workspace_paths import WorkspacePath, not_found, resolve_path
from oxide_tui.agent.output_limits import MAX_FILE_BYTES

_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_SNIFFED_BYTES = 8000
_MOST_ALIGNED_LINES = 5000  # aligning is quadratic, and a thread cannot be interrupted


class TextFile(Struct, frozen=True):
    """A file as it was read, which can encode new text in the same way."""

    place: WorkspacePath
    content: bytes
    digest: str
    text: str  # less the byte order mark; bytes that are not UTF-8 are escaped surrogates
    is_unicode: bool

    def encoded(self, text: str) -> bytes:
        if self.is_unicode and (encoding := _UTF16.get(self.content[:2])):
            return self.content[:2] + text.removeprefix("\ufeff").encode(encoding)
        mark = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        return mark + (text.removeprefix("\ufeff") if mark else text).encode(errors="surrogateescape")

    def rewritten(self, text: str) -> bytes:
        """Encode `text` as this file's whole content, with the file's line ends and byte order mark."""
        if not self.is_unicode:
            raise ToolError(
                f"{self.place.name} is not UTF-8, so writing it whole would damage its other characters. "
                "Edit its ASCII parts, or convert it with iconv first.",
                "not UTF-8",
            )
        if "\n" in self.text:
            text = with_line_ends_of(self.text, text.removeprefix("\ufeff"), usual_line_end(self.text))
        return self.encoded(text)


def load_file(workspace: Path, given: str) -> tuple[WorkspacePath, TextFile | None]:
    """Resolve `given`, and read the file there if there is one. Raises `ToolError`. Blocks."""
    place = resolve_path(workspace, given)
    try:
        content = read_bytes(place)
    except FileNotFoundError:
        return place, None
    except OSError as error:
        raise ToolError(f"Cannot read {place.name}: {error.strerror}.", "unreadable") from error
    return place, decode_file(place, content)


def decode_file(place: WorkspacePath, content: bytes) -> TextFile:
    """Decode a file's content. Raises `ToolError` if it is not text."""
    with suppress(UnicodeDecodeError):
        # UTF-32 that is read as UTF-16 is full of NULs.
        if content[:2] in _UTF16 and "\0" not in (text := content.decode("utf-16")):
            return TextFile(place, content, digest_of(content), text, True)
    if content[:2] in _UTF16 or b"\0" in content[:_SNIFFED_BYTES]:
        raise ToolError(
            f"{place.name} ({len(content):,} bytes) is binary, or text in an encoding that file tools lack: "
            "UTF-32, or UTF-16 that is damaged or has no byte order mark. Convert such text with iconv.",
            "binary, UTF-32 or damaged UTF-16",
        )
    try:
        text, is_unicode = content.decode("utf-8-sig"), True
    except UnicodeDecodeError:
        text, is_unicode = content.decode("utf-8-sig", "surrogateescape"), False
    return TextFile(place, content, digest_of(content), text, is_unicode)


def load_existing(workspace: Path, given: str) -> TextFile:
    place, file = load_file(workspace, given)
    if not file:
        raise not_found(workspace, place.name)
    return file


def read_bytes(place: WorkspacePath) -> bytes:
    status = place.path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{place.name} is a folder, not a file.", "a folder")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{place.name} is a pipe, socket or device, not a regular file.", "not a file")
    if status.st_size > MAX_FILE_BYTES:
        raise ToolError(
            f"{place.name} has {status.st_size:,} bytes, and file tools take at most {MAX_FILE_BYTES:,}. "
            "Use a command such as head, grep or sed.",
            "too large",
        )
    with os.fdopen(os.open(place.path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
        return file.read()


def with_unix_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n")


def split_lines(text: str) -> list[str]:
    """Split lines as editors and git do. `str.splitlines` also breaks at form feeds and the like."""
    return with_unix_line_ends(text).removesuffix("\n").split("\n") if text else []


def usual_line_end(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def with_line_ends_of(old: str, new: str, otherwise: str) -> str:
    """End each line of `new` like its counterpart in `old`, or with `otherwise` if `old` has no line end."""
    new = with_unix_line_ends(new)
    if old.count("\r\n") in (0, old.count("\n")):
        return new.replace("\n", usual_line_end(old) if "\n" in old else otherwise)
    ends = ["\r\n" if line.endswith("\r") else "\n" for line in old.split("\n")[:-1]]
    *lines, unended = new.split("\n")
    counterparts = _counterparts(with_unix_line_ends(old).split("\n")[:-1], lines)
    return "".join(line + ends[index] for line, index in zip(lines, counterparts, strict=True)) + unended


def _counterparts(old: list[str], new: list[str]) -> list[int]:
    """For each new line, the index of the old line that it keeps, replaces or follows."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old_middle), len(new_middle)) > _MOST_ALIGNED_LINES:
        raise ToolError(
            "The file mixes line ends, and this change is too wide to keep them all. Make smaller edits.",
            "too large",
        )
    middle = [
        max(0, head + min(old_start + offset, old_end - 1))
        for _, old_start, old_end, start, end in SequenceMatcher(None, old_middle, new_middle).get_opcodes()
        for offset in range(end - start)
    ]
    return [*range(head), *middle, *range(len(old) - tail, len(old))]


def _shared(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(operator.eq, old, new)))
