"""Keeping the open spans true to the evidence, and the turns that they belong to on the stack."""

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from oxide_tui.calls import mentioned_paths, transcripts
from oxide_tui.calls.worktrees import holds_home, is_inside, is_worktree, root_around
from oxide_tui.git.plumbing import trust
from oxide_tui.git.recording import checkpoints, labelling, labels, turns
from oxide_tui.git.recording.differences import SnapshotDifference
from oxide_tui.git.recording.scratch_files import is_scratch
from oxide_tui.git.storage.large_files import large_file_id
from oxide_tui.git.types.records import FileState
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork, Span
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import mask

_LEFT_BEHIND_SECONDS = 900.0  # longer than the agents let a command run in the foreground
_SILENT_SECONDS = 86400.0
_BRIEF_BACKGROUND = 300.0
_STARTING_SECONDS = 30.0
_MOST_CAUSES = 50
_LONGEST_COMMAND = 500


@contextmanager
def editing(worktree: Worktree) -> Iterator[OpenWork]:
    """Load the open work, and store it again after the block. It needs the write lock."""
    work = worktree.storage.open_work()
    as_loaded = msgspec.to_builtins(work)
    yield work
    store(worktree, work, unless=as_loaded)


def store(worktree: Worktree, work: OpenWork, unless: object = None) -> None:
    """Put the turns that have stopped on the stack, drop what is over, and save the rest."""
    journal, notes = worktree.journal, dict[str, object]()
    for id in set(journal.running()).intersection(work.turns) - work.active_turns():
        turns.conclude(worktree, id)
        notes |= trust.begin(worktree, id)  # since it may go on
    _drop_what_is_over(work)
    reachable = {span.turn for span in work.spans} | {session.turn for session in work.sessions.values()}
    reachable.update(turn for session in work.sessions.values() for turn in session.causes.values())
    for id in work.turns.keys() - reachable:
        del work.turns[id]
        notes |= trust.hand_over_watch(worktree, id, "")
    if notes or msgspec.to_builtins(work) != unless:
        journal.save(notes=notes | {OPEN_WORK: None if work == OpenWork() else work})


def _drop_what_is_over(work: OpenWork) -> None:
    busy = {span.session for span in work.open_spans}
    for key, session in list(work.sessions.items()):
        session.causes = dict(list(session.causes.items())[-_MOST_CAUSES:])
        if abs(time.time() - session.heard) > _SILENT_SECONDS and key not in busy and not session.is_active:
            del work.sessions[key]
    labelling.drop_closed_spans(work)


def scan(
    worktree: Worktree, work: OpenWork, named: Collection[str] = (), *, skip_large: bool = False
) -> SnapshotDifference:
    """Take a checkpoint of the whole worktree, and close the spans that had ended before it."""
    learnt = observe(work)
    over = [span for span in work.open_spans if _is_over(work, span)]
    found = checkpoints.checkpoint(worktree, work, named, skip_large=skip_large)
    for span in over:
        span.through = worktree.journal.last_sequence()
    if changed := [*learnt, *over]:
        labelling.relabel(worktree, work, min(span.after for span in changed))
    return found


def log_files(worktree: Worktree, states: Mapping[str, FileState | None]) -> None:
    """Log what others have done to some files, just before a write of our own replaces these states."""
    with editing(worktree) as work:
        checkpoints.checkpoint_files(worktree, work, states)


def catch_up(worktree: Worktree, *, always: bool = False) -> None:
    """Take a checkpoint, where a span is open whose changes would otherwise be missed."""
    if worktree.store.unkept is not None:  # the job only looks
        return
    with editing(worktree) as work:
        if always or work.open_spans:
            scan(worktree, work)


def with_command(worktree: Worktree, span: Span, command: str, folder: str, since: float) -> Span:
    """Add to a span what its command line says that it will write.

    The agent's scratch files, made `since` it began, are left out: a turn that rewrote one would be noise.
    """
    from oxide_tui.calls.command_effects import effects_of  # it loads the grammar of bash

    effects, root = effects_of(command, folder), str(worktree.root)

    def from_root(paths: list[str]) -> list[str]:
        kept = (path for path in paths if not is_scratch(path, root, since))
        return [worktree.disk.spelling.of("" if p == root else p.removeprefix(f"{root}/")) for p in kept]

    endangered = from_root(effects.endangered)
    # Outside, naming a file is no sign of writing it, unless the line plainly does.
    paths = [path for path in from_root(effects.named) if path[:1] != "/" or path in endangered]
    uncopied = {}
    if not span.sandboxed:
        unscanned = (path for path in effects.mentioned if holds_home(root) or not is_inside(path, root))
        found = mentioned_paths.existing(path for path in unscanned if not is_scratch(path, root, since))
        apart = {path: status for path, status in found.items() if not is_inside(root, path)}
        kept = [*effects.endangered, *(copied := mentioned_paths.worth_keeping(apart))]
        endangered += from_root(copied)
        # A folder is noted as a file would be, so that its removal counts as a loss.
        states = {
            path: FileState(stat.S_IFREG | stat.S_IMODE(status.st_mode), large_file_id(status))
            for path, status in apart.items()
        }
        uncopied = {path: states[path] for path in apart if not any(is_inside(path, each) for each in kept)}
    if any(root.startswith(f"{path}/") for path in effects.endangered):
        endangered.append("")
    if effects.runs_chmod and not {"", ".git"}.isdisjoint(endangered):
        endangered += filter(os.path.isdir, sorted(worktree.disk.own_folders))
    if not span.session:  # our own turns have no record in another repository, so this one keeps that too
        others = map(root_around, (each for each in effects.folders if not is_inside(each, root)))
        endangered += from_root([each for each in others if is_worktree(each) and not is_inside(root, each)])
    span = replace(span, paths=paths, endangered=endangered, uncopied=uncopied, command=command_text(command))
    return replace(span, git_verbs=effects.git_verbs, only_moves=effects.only_moves)


def command_text(command: str) -> str:
    """Return as much of a command line as a span keeps."""
    return mask(command[:_LONGEST_COMMAND])


def observe(work: OpenWork, *, continuously: bool = False) -> list[Span]:
    """Look for the start and end of attached agents' calls that no event has closed. Return those with news.

    Only a caller that looks `continuously` knows when a process ended, and not merely that it has.
    """
    learnt = []
    # A process may fit several calls, as when a refused command is tried again. The closest fit gets it.
    for span in sorted(work.open_commands, key=lambda each: (len(each.command), each.opened), reverse=True):
        session, was = work.sessions.get(span.session), (span.began, span.ended, span.outcome, span.process)
        if not session or span.ended or span.outcome != "unknown":
            continue
        if session.process:
            _observe_process(work, span, session.process, continuously)
        # A background command's call has ended long before the command has.
        if not span.task and (ending := transcripts.ending_of(session.transcript, span.id)):
            apply_ending(span, ending)
        if (
            span.kind == "background"
            and span.began
            and span.ended
            and span.ended - span.began < _BRIEF_BACKGROUND
        ):
            span.kind = "command"
        learnt += [span] if was != (span.began, span.ended, span.outcome, span.process) else []
    return learnt


def apply_ending(span: Span, ending: transcripts.CallEnding) -> None:
    span.ended = ending.time
    if ending.denied:
        span.outcome = "denied"
    elif ending.seconds is not None:
        span.set_duration(ending.seconds)
    elif ending.has_run and not span.asked:
        span.began = span.began or span.opened
    elif ending.has_run:
        span.was_approved = True


def _observe_process(work: OpenWork, span: Span, agent: tuple[int, float], continuously: bool) -> None:
    from oxide_tui.calls import processes

    # Only a call that is waiting for its approval can begin late.
    may_begin = time.time() - span.opened < _STARTING_SECONDS or (
        span.kind == "command" and not span.left_behind
    )
    is_sought = span.process is None and (may_begin or not continuously)
    taken = {each.process[0] for each in work.open_commands if each.process}
    found = processes.running_command(agent, span.command, span.opened, taken) if is_sought else None
    ending = processes.last_part(span.command)
    later = (each for each in work.open_commands if each.opened > span.opened and not each.process)
    if is_sought and not found and ending != span.command:
        is_taken = any(processes.last_part(each.command) == ending for each in later)
        found = None if is_taken else processes.last_program(agent, span.command, span.opened, taken)
    if found:
        span.process = found
        if span.kind == "command":
            span.began = (
                max(span.opened, found[1]) if span.asked or found[1] > span.opened + 2 else span.opened
            )
    elif span.process and continuously and not processes.is_running(span.process):
        span.ended = time.time()


def _is_over(work: OpenWork, span: Span) -> bool:
    age, session = abs(time.time() - span.opened), work.sessions.get(span.session)
    if span.kind == "hooks":
        return span.outcome == "finished" or age > labels.HOOKS_LAST
    if span.ended or span.outcome != "unknown":
        return True
    if not span.session:
        return False  # the process that opened it closes it, or recovery does
    from oxide_tui.calls import processes

    if span.process:
        return not processes.is_running(span.process)
    if not session or (session.process and not processes.is_running(session.process)):
        return True
    is_forgotten = span.kind != "background" and span.left_behind is not None and age > _LEFT_BEHIND_SECONDS
    return is_forgotten or age > _SILENT_SECONDS
