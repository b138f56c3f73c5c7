"""Taking over the calls that were open when a release with format version 1 or 2 last ran.

Those releases kept a snapshot for each running command, and a note for each attached session.
"""

import json
import shutil
import time
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from oxide_tui.git.recording import baseline, turns
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry
from oxide_tui.git.types.snapshot import ScannedFile, ScannedFiles, Snapshot
from oxide_tui.git.types.spans import OPEN_WORK, AttachedSession, OpenWork, Span
from oxide_tui.git.worktree import Worktree

_SNAPSHOT, _SESSION = "snapshot of ", "attached "
_Record = dict[str, Any]


def adopt_open_calls(worktree: Worktree) -> None:
    journal = worktree.journal
    snapshots, sessions = journal.notes(_SNAPSHOT, _Record), journal.notes(_SESSION, _Record)
    if not snapshots and not sessions:
        return
    work, notes = worktree.storage.open_work(), dict[str, object].fromkeys((*snapshots, *sessions))
    if snapshots:
        newest = _snapshot(worktree, max(snapshots.values(), key=lambda record: record["time"]))
        notes |= baseline.as_notes(worktree, newest, None)
    for record in sessions.values():
        _adopt_session(worktree, work, record)
    owners = {session.turn: key for key, session in work.sessions.items()}
    for key, record in snapshots.items():
        turn = key.removeprefix(_SNAPSHOT)
        calls = [call for each in sessions.values() if each["turn"] == turn for call in each.get("calls", ())]
        id = next((call["id"] for call in calls if not call["files"]), "")
        span = Span(
            id, turn, "command", record["time"], journal.last_sequence(), session=owners.get(turn, "")
        )
        work.spans.append(replace(span, clock_jumped=True))  # the files' times may be long past
    journal.save(notes=notes | {OPEN_WORK: work})
    shutil.rmtree(worktree.store.folder / "leases", ignore_errors=True)


def _adopt_session(worktree: Worktree, work: OpenWork, record: _Record) -> None:
    session = AttachedSession(record["agent"], record["session"], record["turn"], time.time())
    session.is_active, work.sessions[session.key] = not record.get("paused"), session
    fresh = turns.new_turn(
        worktree, session.turn, worktree.head(), record["prompt"], session.agent, session.id
    )
    fresh = replace(fresh, agent=session.agent, workspace=record.get("workspace", ""))
    work.turns[session.turn] = replace(fresh, model=record.get("model") or session.agent)
    for call in (call for call in record.get("calls", ()) if call["files"]):
        files = msgspec.convert(call["files"], dict[str, FileState | None])
        worktree.journal.append(
            "", [FileWrite(path, state, state, call["time"]) for path, state in files.items()]
        )
        span = Span(call["id"], session.turn, "edit", call["time"], worktree.journal.last_sequence())
        work.spans.append(replace(span, session=session.key, paths=list(files), request=call.get("request")))


def _snapshot(worktree: Worktree, record: _Record) -> Snapshot:
    files = ScannedFiles(git_folders=record.get("git_folders", []))
    files.crlf, files.filtered = set(record.get("crlf", ())), set(record.get("filtered", ()))
    for path, state in msgspec.convert(record.get("states", {}), dict[str, FileState | None]).items():
        files.entries[path] = ScannedFile.of(state)
    copies: dict[str, Any] = {}
    with suppress(StoreDamaged):
        copies = json.loads(worktree.store.get(record["copies"])) if record.get("copies") else {}
    for path, large in record.get("held", {}).items():
        with suppress(OSError):
            worktree.store.large_files.take_in(
                worktree.store.folder / "leases" / record["lease"] / large["blob"], large["blob"]
            )
        copies[path] = large["mode"], large["blob"]
    folders = set(record.get("uncopied_folders", ()))
    for path, (inode, size, modified) in record.get("uncopied", {}).items():
        unkept = (0o40755, "") if path in folders else (0o100644, f"{inode}.{size}.{modified}")
        mode, blob = copies.get(path, unkept)[:2]
        files.entries[path] = ScannedFile(mode, blob, True, inode, size, modified)
    files.unlisted = (folders - copies.keys()).union(record.get("partly_seen", ()))
    earlier = [write.sequence for _, write in worktree.journal.changes() if write.time <= record["time"]]
    return Snapshot(
        record.get("head"),
        record.get("ref", "") if "branches" in record else "",
        record["time"],
        max(earlier, default=0),
        msgspec.convert(record.get("staged", {}), dict[str, GitEntry | None]),
        record.get("branches", {}),
        record.get("stashes", {}),
        record.get("fetched", 0),
        files=files,
    )
