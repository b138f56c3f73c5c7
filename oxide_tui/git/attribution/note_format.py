"""Authorship notes, by version 3.0.0 of the Git AI Standard."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from msgspec import Struct, field

REF = "refs/notes/ai"
_SCHEMA = "authorship/3.0.0"
_DIVIDER = "---"
# A file's name and then its entries. A name in quotes may run over several lines.
_FILE = re.compile(r'^(?:"([^"]*)"|(\S.*))\n((?:  .*\n)+)', re.MULTILINE)
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
# Lines that are known to be a person's have a key that starts with `h_`.
_AI_KEY = re.compile(r"(s_[0-9a-f]{14})::t_[0-9a-f]{14}|([0-9a-f]{7,16})")
# Notes may not hold `messages`, so prompts go in one of a session's `custom_attributes`.
_PROMPTS = "openoxide_prompts"


class AgentSession(Struct):
    tool: str
    id: str
    model: str
    prompts: list[str] = field(default_factory=list)
    lines: dict[tuple[str, str], list[int]] = field(default_factory=dict)  # by file and turn

    @property
    def key(self) -> str:
        return f"s_{_digest(f'{self.tool}:{self.id}')}"


def write(commit: str, sessions: Iterable[AgentSession]) -> bytes:
    """Return the text of a commit's authorship note.

    Each entry's key is `SESSION::TRACE`. A trace stands for one batch of edits, which here is a turn.
    """
    entries: dict[str, list[str]] = defaultdict(list)
    records: dict[str, dict[str, object]] = {}
    for session in sessions:
        for (path, turn), lines in session.lines.items():
            entries[path].append(f"  {session.key}::t_{_digest(turn)} {','.join(_ranges(lines))}\n")
        records[session.key] = {"agent_id": {"tool": session.tool, "id": session.id, "model": session.model}}
        if session.prompts:
            records[session.key]["custom_attributes"] = {_PROMPTS: "\n".join(session.prompts)}
    files = "".join(f"{_quoted(path)}\n{''.join(entries[path])}" for path in sorted(entries))
    # `prompts` held the records of the older keys, and is still required.
    metadata = {"schema_version": _SCHEMA, "base_commit_sha": commit, "prompts": {}, "sessions": records}
    return os.fsencode(f"{files}{_DIVIDER}\n{json.dumps(metadata, indent=2)}\n")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:14]


def can_name(path: str) -> bool:
    """Return whether a note can hold this path. The format has no escapes."""
    return not re.search('["\n]', path)


def _quoted(path: str) -> str:
    return f'"{path}"' if re.search(r"\s", path) or path == _DIVIDER else path


def _ranges(lines: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def read(
    note: str, path: str, elsewhere: Callable[[str], AgentSession | None]
) -> list[tuple[range, AgentSession]] | None:
    """Return which lines of a file a note gives to which session, or None where the note cannot say.

    `elsewhere` is asked for a key that the note uses and does not define.
    """
    files, metadata = _parts(note)
    if not (can_name(path) and _text(metadata, "schema_version").startswith("authorship/3.")):
        return None
    found = []
    entries = (each[3] for each in _FILE.finditer(f"{files}\n") if path in (each[1], each[2]))
    for entry in "".join(entries).splitlines():
        key, _, ranges = entry.strip().partition(" ")
        known = _AI_KEY.fullmatch(key)
        session = _defined(metadata, key.partition("::")[0]) or (known and elsewhere(known[1] or known[2]))
        if session:
            spans = filter(None, map(_RANGE.fullmatch, ranges.strip().split(",")))
            found += [(range(int(span[1]), int(span[2] or span[1]) + 1), session) for span in spans]
    return found


def session_in(note: str, key: str) -> AgentSession | None:
    """Return the session that a note defines under `key`, if any."""
    return _defined(_parts(note)[1], key)


def _parts(note: str) -> tuple[str, object]:
    files, _, rest = f"\n{note}".replace("\r\n", "\n").partition(f"\n{_DIVIDER}\n")
    try:
        return files, json.loads(rest)
    except (ValueError, RecursionError):
        return files, None


def _defined(metadata: object, key: str) -> AgentSession | None:
    if not (record := _at(metadata, "sessions", key) or _at(metadata, "prompts", key)):
        return None
    messages = _at(record, "messages")  # of notes from before git-ai 1.3.4
    typed = [each for each in messages if _at(each, "type") == "user"] if isinstance(messages, list) else []
    prompts = [_text(record, "custom_attributes", _PROMPTS), *(_text(each, "text") for each in typed)]
    tool, id, model = (_text(record, "agent_id", name) for name in ("tool", "id", "model"))
    return AgentSession(tool, id, model, list(filter(None, prompts)))


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _text(value: object, *keys: str) -> str:
    return found if isinstance(found := _at(value, *keys), str) else ""
