"""Reading from an agent's own transcript what its hooks do not say."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct

_TAIL_BYTES = 2**20


class CallEnding(Struct, frozen=True):
    time: float
    denied: bool = False
    has_run: bool = False
    seconds: float | None = None  # for which it ran, without any dialog


def ending_of(transcript: str, call: str) -> CallEnding | None:
    """Find how a call ended, in a transcript of Claude Code or Codex. None while it has not."""
    for row in rows_with(transcript, call):
        with suppress(LookupError, TypeError, ValueError, AttributeError):
            if row.get("type") == "user" and any(
                c.get("tool_use_id") == call for c in row["message"]["content"]
            ):
                moment = datetime.fromisoformat(row["timestamp"]).timestamp()
                was_stopped = row.get("toolCallEnded") == "stopped_during_run"
                return CallEnding(moment, bool(row.get("toolDenialBeforeRun")), was_stopped)
            payload = row["payload"]
            if payload["type"] == "item_completed" and (item := payload["item"])["id"] == call:
                moment, took = payload["completed_at_ms"] / 1000, item.get("duration")
                if item["status"] == "declined":
                    return CallEnding(moment, denied=True)
                return CallEnding(moment, False, True, took and took["secs"] + took["nanos"] / 1e9)
    return None


def typed_command(transcript: str, prompt_id: str) -> str:
    """Find the `!command` that Claude Code is answering under a prompt's id; empty if there is none."""
    for row in rows_with(transcript, prompt_id):
        with suppress(LookupError, TypeError):
            if found := re.match("<bash-input>(.*)</bash-input>", row["message"]["content"], re.DOTALL):
                return f"!{found[1]}".encode(errors="replace").decode()
    return ""


def rows_with(transcript: str, text: str) -> Iterator[Any]:
    """Read the rows near the end of a JSONL file that hold some text."""
    with suppress(OSError, ValueError):
        if text and os.path.isfile(transcript):
            for line in _lines_with(transcript, os.path.getsize(transcript), text):
                with suppress(ValueError, RecursionError):
                    yield json.loads(line)


@lru_cache(16)
def _lines_with(transcript: str, size: int, text: str) -> list[bytes]:
    """Read the end of a transcript once for each size that it has, since the watcher asks twice a second."""
    with open(transcript, "rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        return [line for line in file.read().split(b"\n") if text.encode() in line]
