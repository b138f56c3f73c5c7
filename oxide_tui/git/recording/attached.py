"""The turns of attached agents. Each hook is a new process, so their open calls live in the journal.

A closing event may never come. So a turn is only ever *paused*: its open calls are looked at, and it goes on
the stack. If the agent is heard from again before anything else has happened, the same turn goes on.
"""

import stat
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.calls import spool
from oxide_tui.calls.requests import fulfilled
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import status, trust
from oxide_tui.git.recording import brackets, following, snapshot, turns
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.attached import SITTING, Activity, Files, Heard, OpenCall, Sitting
from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import State, Write, differs, new_id, parents
from oxide_tui.git.types.snapshot import Snapshot, snapshot_note
from oxide_tui.git.types.views import Edit
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets import mask

MAY_RUN = "A call of this turn may still be running, and go on changing files."
NOT_LANDED = "a commit or push that failed"  # a note of the journal
_SILENT_SECONDS = 900  # longer than the agents let a command run
_FORGOTTEN_SECONDS = 86400


def sittings(worktree: Worktree) -> list[Sitting]:
    return worktree.journal.notes(SITTING, Sitting)


def take_spool(worktree: Worktree) -> None:
    for file in map(Path, spool.waiting(str(worktree.root))):
        try:
            record, found = spool.read(str(file))
            heard = Heard(**record)
        except (ValueError, TypeError, KeyError):
            spool.miss(str(worktree.root), "an agent", "what its hook had saved was damaged")
        else:
            put = worktree.store.put
            files = {
                p: State(m, "" if stat.S_ISDIR(m) else put(data)) if m else None
                for p, (m, data) in found.items()
            }
            take(worktree, replace(heard, files=files), file.name)
        file.unlink()


def take(worktree: Worktree, heard: Heard, entry: str = "") -> None:
    fresh = Sitting(heard.agent, heard.session, new_id(), heard.prompt, heard.model, heard.workspace)
    sitting, edit = worktree.journal.note(fresh.key, Sitting), None
    if sitting and entry and entry == sitting.entry:
        return  # a process was killed before it could remove the entry
    if heard.kind in ("prompt", "leave"):
        if sitting:
            _leave(worktree, sitting)
            fresh.cut = sitting.cut
        sitting = fresh if heard.kind == "prompt" else sitting
        if heard.kind == "prompt":
            _begin(worktree, fresh)
    if sitting is None:
        if heard.call:
            spool.miss(str(worktree.root), heard.agent, "its turn's record was lost")
        return
    if heard.kind == "before":
        _open(worktree, sitting, heard)
    elif heard.kind == "after":
        edit = _close(worktree, sitting, heard)
    elif heard.kind in ("stop", "abort") and not sitting.paused:
        pause(worktree, sitting, may_run=sitting.lingers or heard.lingers)
    sitting.heard, sitting.entry = heard.time, entry
    text = heard.prompt or mask(heard.subject[:2000])
    shown = Activity(
        heard.kind, sitting.turn, heard.time, heard.agent, text, heard.call, heard.verb, heard.failed
    )
    shown = replace(shown, edit=edit.target if edit.paths else None, notes=edit.notes) if edit else shown
    worktree.journal.save(notes={sitting.key: sitting}, activity=None if heard.kind == "leave" else shown)


def note_landing(worktree: Worktree, turn: str, text: str, failed: bool) -> None:
    """A failure is said by the next command too, since nobody may be watching."""
    worktree.journal.save(activity=Activity("landed", turn, time.time(), text=text, failed=failed))
    if failed:
        worktree.journal.save(notes={NOT_LANDED: f"Turn {turn}: {text}"})


def pause_all(worktree: Worktree) -> None:
    """So that the user can see and undo a turn that was interrupted."""
    for sitting in sittings(worktree):
        if not sitting.paused:
            pause(worktree, sitting, may_run=sitting.lingers or bool(sitting.calls))
        elif time.time() - sitting.heard > _FORGOTTEN_SECONDS:
            _leave(worktree, sitting)
            worktree.journal.save(notes={sitting.key: None})
            Path(spool.admission(str(worktree.root), sitting.agent, sitting.session)).unlink(missing_ok=True)
    following.catch_up(worktree)


def pause(worktree: Worktree, sitting: Sitting, *, may_run: bool) -> None:
    _look(worktree, sitting)
    if turn := worktree.journal.header(sitting.turn):
        if may_run:
            worktree.journal.append(
                turn.id, [], replace(turn, notes=tuple(dict.fromkeys((*turn.notes, MAY_RUN))))
            )
        turns.conclude(worktree, sitting.turn, keep_snapshot=True)
    sitting.paused = worktree.head()
    worktree.journal.save(notes={sitting.key: sitting, **trust.begin(worktree, sitting.turn)})


def _begin(worktree: Worktree, sitting: Sitting, notes: dict[str, object] | None = None) -> None:
    head = worktree.head()
    uncommitted.note_absorbed(worktree, head)
    turn = turns.new_turn(
        worktree, sitting.turn, head, sitting.prompt, sitting.model or sitting.agent, sitting.session
    )
    notes = trust.begin(worktree, turn.id) if notes is None else notes
    worktree.journal.save(
        replace(turn, agent=sitting.agent, workspace=sitting.workspace), notes={**notes, sitting.key: sitting}
    )


def _resume(worktree: Worktree, sitting: Sitting) -> None:
    if not (paused := sitting.paused):
        return
    journal, earlier, sitting.paused = worktree.journal, sitting.turn, None
    turn = journal.get(earlier)
    if (
        turn
        and (turn.state, turn.position, paused) == ("done", journal.top(), worktree.head())
        and not turn.pruned
    ):
        notes = tuple(note for note in turn.notes if note != MAY_RUN)
        journal.save(replace(turn, state="running", notes=notes), notes={sitting.key: sitting})
        return
    sitting.turn = new_id() if turn else earlier
    moved = {
        snapshot_note(earlier): None,
        snapshot_note(sitting.turn): journal.note(snapshot_note(earlier), Snapshot),
    }
    _begin(worktree, sitting, moved | trust.pass_on(worktree, earlier, sitting.turn))


def _leave(worktree: Worktree, sitting: Sitting) -> None:
    if not sitting.paused:
        pause(worktree, sitting, may_run=sitting.lingers)
    sitting.cut, sitting.calls = [call.id for call in sitting.calls] or sitting.cut, []
    if unclosed := worktree.journal.note(snapshot_note(sitting.turn), Snapshot):
        worktree.store.held.release(unclosed.lease)
    worktree.journal.save(
        notes={snapshot_note(sitting.turn): None, **trust.pass_on(worktree, sitting.turn, "")}
    )


def _open(worktree: Worktree, sitting: Sitting, heard: Heard) -> None:
    _resume(worktree, sitting)
    if heard.files:
        for call in sitting.calls:  # an earlier call on these files is over, whether we heard of that or not
            _look_at_files(worktree, sitting, call, heard.files, heard.time, ended=False)
    elif status.is_home_repository(worktree) or not worktree.has_repository:
        return
    else:
        for other in _rivals(worktree, sitting):
            _look(worktree, other)  # what has changed so far is not this command's
            worktree.journal.save(notes={other.key: other})
        _look(worktree, sitting)
        if not sitting.commands:
            taken = snapshot.take(worktree, worktree.journal.written_files(sitting.turn), sandboxed=False)
            worktree.journal.save(notes={snapshot_note(sitting.turn): taken})
    sitting.calls.append(OpenCall(heard.call, heard.time, heard.files, heard.request))


def _close(worktree: Worktree, sitting: Sitting, heard: Heard) -> Edit | None:
    call = next((call for call in reversed(sitting.calls) if call.id == heard.call), None)
    if call is None:
        if heard.call in sitting.cut:
            spool.miss(str(worktree.root), sitting.agent, "a call went on into the next prompt")
        return None
    _resume(worktree, sitting)
    sitting.lingers |= heard.lingers
    if call.files:
        now = heard.files or worktree.disk.read_all(call.files)
        edit = _look_at_files(worktree, sitting, call, now, heard.time, ended=not heard.failed)
    else:
        edit = _look(worktree, sitting, ending=call)
    if call.unsure and not (call.files and heard.failed):
        brackets.confirm(worktree, sitting.turn, set(call.unsure))
    sitting.calls.remove(call)
    return edit


def _look(worktree: Worktree, sitting: Sitting, ending: OpenCall | None = None) -> Edit | None:
    """Journal what the open calls have changed so far. Only one that ends proves that it ran."""
    for call in reversed(sitting.calls):
        _look_at_files(worktree, sitting, call, worktree.disk.read_all(call.files), time.time(), ended=False)
    before = worktree.journal.note(snapshot_note(sitting.turn), Snapshot) if sitting.commands else None
    if before is None:
        return None
    others = _others(worktree, sitting)
    contested = bool(_rivals(worktree, sitting)) or worktree.storage.is_locked("commands")
    closed = brackets.close(
        worktree,
        sitting.turn,
        brackets.usable(worktree, before),
        sandboxed=False,
        reopen=sitting.commands != [ending],
        uncertain=contested or not ending,
        foreign={
            path for other in others for call in other.calls for path in call.files if _is_asked(call, path)
        },
    )
    for call in sitting.commands if not (contested or ending) else ():
        call.unsure += closed.times
    return closed.edit


def _others(worktree: Worktree, sitting: Sitting) -> list[Sitting]:
    return [each for each in sittings(worktree) if each.key != sitting.key and not each.paused]


def _rivals(worktree: Worktree, sitting: Sitting) -> list[Sitting]:
    """Other sessions with a command running."""
    others = _others(worktree, sitting)
    return [each for each in others if each.commands and time.time() - each.heard < _SILENT_SECONDS]


def _is_asked(call: OpenCall, path: str) -> bool:
    """And is not only a folder above what is."""
    return not any(other.startswith(f"{path}/") for other in call.files)


def _look_at_files(
    worktree: Worktree, sitting: Sitting, call: OpenCall, now: Files, moment: float, *, ended: bool
) -> Edit | None:
    def content(state: State | None) -> bytes | None:
        return worktree.store.get(state.blob) if state and state.blob else None

    def is_own(write: Write) -> bool:
        with suppress(StoreDamaged):
            return fulfilled(
                call.request, f"{worktree.root}/{write.path}", content(write.before), content(write.after)
            )
        return False

    changed = [Write(p, old, now[p]) for p, old in call.files.items() if p in now and differs(old, now[p])]
    if not changed:
        return None
    journaled = worktree.journal.writes_since(call.time)
    later = {write.path for write in journaled if write.time > moment}  # a command's bracket was quicker
    found = brackets.without_journaled(
        [write for write in changed if write.path not in later], journaled, moment
    )
    own = [write for write in found if ended or (write.is_file and is_own(write))]
    is_sure = {write.path for write in own}.union(*(parents(write.path) for write in own))
    writes = [replace(write, uncertain=write.path not in is_sure) for write in found]
    call.files |= {write.path: write.after for write in changed}
    call.unsure += [write.time for write in writes if write.uncertain]
    call.time = moment if now.keys() >= call.files.keys() else call.time
    numbers = worktree.journal.append(sitting.turn, writes, notes={sitting.key: sitting})
    return Edit(OfEdit(sitting.turn, numbers.start, numbers.stop), tuple(w.path for w in writes if w.is_file))
