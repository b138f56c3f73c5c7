"""Authorship notes, by version 3.0.0 of the Git AI Standard."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from msgspec import Struct, field

REF = "refs/notes/ai"
_SCHEMA = "authorship/3.0.0"
_DIVIDER = "---"
# A file's name and then its entries. A name in quotes may run over several lines.
_FILE = re.compile(r'^(?:"([^"]*)"|(\S.*))\n((?:  .*\n)+)', re.MULTILINE)
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")


class Session(Struct):
    tool: str
    id: str
    model: str
    prompts: list[str] = field(default_factory=list)
    lines: dict[str, list[int]] = field(default_factory=dict)  # by file
    deletions: int = 0

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.tool}:{self.id}".encode(errors="replace")).hexdigest()[:16]


def write(commit: str, sessions: Iterable[Session]) -> bytes:
    entries, records = defaultdict(list), {}
    for session in sessions:
        for path, lines in session.lines.items():
            entries[path].append(f"  {session.key} {','.join(_ranges(lines))}\n")
        accepted = sum(map(len, session.lines.values()))
        records[session.key] = {
            "agent_id": {"tool": session.tool, "id": session.id, "model": session.model},
            "messages": [{"type": "user", "text": prompt} for prompt in session.prompts],
            "total_additions": accepted,
            "total_deletions": session.deletions,
            "accepted_lines": accepted,
            "overriden_lines": 0,  # the standard's spelling
        }
    files = "".join(f"{_quoted(path)}\n{''.join(entries[path])}" for path in sorted(entries))
    metadata = {"schema_version": _SCHEMA, "base_commit_sha": commit, "prompts": records}
    return os.fsencode(f"{files}{_DIVIDER}\n{json.dumps(metadata, indent=2)}\n")


def can_name(path: str) -> bool:
    """The format has no escapes."""
    return not re.search('["\n]', path)


def _quoted(path: str) -> str:
    return f'"{path}"' if re.search(r"\s", path) or path == _DIVIDER else path


def _ranges(lines: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def read(note: str, path: str) -> list[tuple[range, Session]] | None:
    """Which lines of a file a note gives to which session. None where the note cannot say."""
    files, _, rest = f"\n{note}".replace("\r\n", "\n").partition(f"\n{_DIVIDER}\n")
    try:
        metadata = json.loads(rest)
    except (ValueError, RecursionError):
        return None
    if not (can_name(path) and _text(metadata, "schema_version").startswith("authorship/3.")):
        return None
    found = []
    entries = (each[3] for each in _FILE.finditer(f"{files}\n") if path in (each[1], each[2]))
    for entry in "".join(entries).splitlines():
        key, _, ranges = entry.strip().partition(" ")
        # Later releases of git-ai write `SESSION::TRACE`, and list a person's lines under `humans`.
        if record := _at(metadata, "prompts", key) or _at(metadata, "sessions", key.partition("::")[0]):
            session = _session(record)
            spans = filter(None, map(_RANGE.fullmatch, ranges.strip().split(",")))
            found += [(range(int(span[1]), int(span[2] or span[1]) + 1), session) for span in spans]
    return found


def _session(record: object) -> Session:
    messages = _at(record, "messages")
    typed = [each for each in messages if _at(each, "type") == "user"] if isinstance(messages, list) else []
    tool, id, model = (_text(record, "agent_id", name) for name in ("tool", "id", "model"))
    return Session(tool, id, model, [_text(each, "text") for each in typed])


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _text(value: object, *keys: str) -> str:
    return found if isinstance(found := _at(value, *keys), str) else ""
