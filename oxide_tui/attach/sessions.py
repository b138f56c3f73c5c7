"""An attached agent's session: its prompt, the worktrees that it has reached, and its commands."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui.attach import watching
from oxide_tui.attach.events import HookEvent
from oxide_tui.attach.routing import (
    SessionMap,
    admission,
    facts,
    session_file,
    starting_folder,
    starting_root,
)
from oxide_tui.base import stored_json
from oxide_tui.calls import processes, spool, worktrees
from oxide_tui.calls.worktrees import root_around
from oxide_tui.config import LayeredConfig
from oxide_tui.config.folders import make_private, open_private, write_private
from oxide_tui.config.layers import SWITCH
from oxide_tui.errors import OxideError, cause_of
from oxide_tui.git import hook_api
from oxide_tui.git.opening import open_folder
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.recording.hook_events import UNHEARD_PROMPT
from oxide_tui.git.storage.per_worktree import WorktreeBusy
from oxide_tui.git.types.records import new_id
from oxide_tui.secrets.secret_patterns import without_keys
from oxide_tui.system import background
from oxide_tui.system.processes import start_own_module

T = TypeVar("T")
_KEPT_SECONDS = 30 * 86400
_LINKS_KEPT_SECONDS = 400 * 86400  # undo needs a session's list of worktrees for as long as it has its turns
_MOST_AT_ONCE = 8
_MOST_WATCHED = 4  # worktrees of one prompt, since each watcher is a process
_COMMIT_SECONDS = 3.5  # the agent waits this long, and a slower commit goes on without it
_BRIEF_PATIENCE = 3.0  # for an event that can wait in the spool
keep_warm = 0.0  # seconds, by the settings that were last read


class _SessionFile(Struct):
    prompt: str = UNHEARD_PROMPT
    model: str = ""
    folder: str = ""  # where the agent was started
    time: float = 0.0
    roots: list[str] = field(default_factory=list)  # those that this prompt has reached
    prompt_id: str = ""
    prompt_key: str = ""  # ours, which links the prompt's turns in several worktrees
    # `routing.SessionMap` reads these:
    start: str = ""  # the worktree in which the prompt began
    began: float = 0.0  # the session
    inner: list[str] = field(default_factory=list)
    made: list[str] = field(default_factory=list)


def record(event: HookEvent) -> str:
    """Record any event but a file tool's, and return a note for the agent."""
    session = _load(event)
    for root in SessionMap(event).admitted() if event.kind in ("after", "stop", "abort", "end") else ():
        if not os.path.lexists(root):  # a command removed or moved it, so the event waits until it is opened
            spool.put(root, facts(event))
    if event.kind == "start":
        _start(event, session)
    elif event.kind == "prompt" and event.prompt_id and event.prompt_id == session.prompt_id:
        for root in SessionMap(event).admitted():  # it was sent in mid-turn, and steers the work under way
            spool.put(root, _about(event, "message") | {"prompt": without_keys(event.prompt)})
    elif event.kind == "prompt":
        return _begin(event, session)
    elif event.kind == "before":
        _before_command(event)
    elif event.kind == "after":
        roots = [root for root in SessionMap(event).admitted() if hook_api.awaits_end(root, event.call)]
        _start_last(session, partial(_deliver_call, event, {}), roots)
    else:
        if event.kind != "resume" and session.prompt_id:
            _save(event, replace(session, prompt_id=""))  # so that no later prompt is taken for a message
        _start_last(session, partial(_deliver_stop, event, session), session.roots)
    return ""


def _before_command(event: HookEvent) -> None:
    """Keep what a command could destroy, in each worktree that it may change."""
    from oxide_tui.attach import command_routing  # it loads the grammar of bash

    session, effects = SessionMap(event), command_routing.effects_of_call(event)
    named = command_routing.named_roots(session, event, effects)

    def deliver(root: str) -> str:
        if not os.path.exists(admission(event, root)):  # noqa: PTH110
            try:
                if not _admit(event, root):
                    return ""
            except (OxideError, ValueError):
                if root in named:
                    raise
                return ""  # a broken repository beside the work must not hold up every command
        others = [each for each in (*named, *session.inner) if each != root]
        place = {"other_roots": others, "keeps_outside": root == named[0]}
        return _deliver_call(event, place, root, effects.destroyed)

    # The starting worktree's scan goes first, since it finds the repositories inside it.
    first = [session.start] if session.start in named else []
    _note_reached(event, first)
    reasons = _in_each(deliver, first)
    session = _with_inner_worktrees(event)
    named = command_routing.named_roots(session, event, effects)
    rest = {*named, *command_routing.inner_roots(session, effects)} - {session.start}
    _note_reached(event, rest)
    if reason := next(filter(None, reasons + _in_each(deliver, sorted(rest))), ""):
        raise spool.NoCopy(reason)


def _in_each(job: Callable[[str], T], roots: Iterable[str]) -> list[T]:
    """Do a job in several worktrees side by side. A failure is raised once all have had their turn."""
    present = [root for root in roots if os.path.isdir(root)]  # noqa: PTH112
    if len(present) < 2:
        return list(map(job, present))
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        jobs = [pool.submit(job, root) for root in present]
    return [each.result() for each in jobs]


def _start_last(session: _SessionFile, job: Callable[[str], object], roots: list[str]) -> None:
    """Do a job in each worktree, and last in the starting one, whose turn lists the others that changed."""
    try:
        _in_each(job, [root for root in roots if root != session.start])
    finally:
        _in_each(job, [root for root in roots if root == session.start])


def _with_inner_worktrees(event: HookEvent) -> SessionMap:
    """Pass on to later hooks what the newest scan found inside the starting worktree."""
    session = _load(event)
    inner, made = hook_api.inner_worktrees(session.start)
    if (inner, made) != (session.inner, session.made):
        _save(event, replace(session, inner=inner, made=made))
    return SessionMap(event)


def _deliver_call(
    event: HookEvent, place: dict[str, object], root: str, destroyed: Iterable[str] = ()
) -> str:
    """Wait until the event is in the record, since a command must not start before its files are kept.

    Returns why some of the `destroyed` paths have no copy, if so.
    """
    began = time.time()
    spool.put(root, facts(event) | place)
    try:
        no_copy = hook_api.deliver(*_open(root), spool.HOOK_PATIENCE, list(destroyed))
    except (OSError, OxideError) as error:
        raise spool.NotKept(cause_of(error)) from error
    if reason := spool.missed_since(root, began):
        raise spool.NotKept(reason)
    if event.kind == "before":
        _keep_watching(event, root)
    return no_copy


def _deliver_stop(event: HookEvent, session: _SessionFile, root: str) -> None:
    is_admitted = Path(admission(event, root)).exists()
    if not is_admitted and not (Path(spool.folder(root)).is_dir() and _open(root)[1].settings.attach.record):
        return
    spool.put(root, facts(event))
    location, config = _open(root)
    with suppress(WorktreeBusy):
        hook_api.deliver(location, config, _BRIEF_PATIENCE)
        if event.kind == "stop" and config.source("commit.auto") == SWITCH and config.value("commit.auto"):
            for turn in hook_api.turns_to_commit(location, config, event.session):
                _commit(event, session, root, turn)


def admit(event: HookEvent, root: str) -> bool:
    """Begin this prompt's turn in a worktree, unless the settings forbid that."""
    _note_reached(event, [root])
    if not (opened := _admit(event, root)):
        return False
    with suppress(WorktreeBusy):
        hook_api.deliver(*opened, _BRIEF_PATIENCE)
    _keep_watching(event, root)
    return True


def _admit(event: HookEvent, root: str) -> tuple[RepositoryLocation, LayeredConfig] | None:
    """Leave the prompt in a worktree's spool."""
    (location, config), session = _open(root), _load(event)
    if not config.settings.attach.record:
        return None
    if location.root != Path(root):
        raise ValueError(f"git takes {root} for a part of {location.root}")
    make_private(Path(spool.folder(root)))
    start = Path(os.path.realpath(session.folder))
    workspace = start.relative_to(root).as_posix() if Path(root) in start.parents else ""
    prompt = {"prompt": session.prompt, "prompt_id": session.prompt_id, "model": session.model}
    link = {"prompt_key": session.prompt_key, "started_here": root == session.start}
    spool.put(root, _about(event, "prompt") | prompt | link | {"workspace": workspace, "call": event.call})
    Path(admission(event, root)).touch(0o600)
    return location, config


def _note_reached(event: HookEvent, roots: Iterable[str]) -> None:
    """List worktrees as the prompt's, before anything is recorded in them."""
    session = _load(event)
    if not (new := set(roots) - set(session.roots)):
        return
    _save(event, session, *new)
    listed = worktrees.reached_by(event.agent, event.session)
    if (unlisted := {session.start, *new} - set(listed)) and new != {session.start}:
        file = Path(worktrees.reach_file(event.agent, event.session))
        _remove_old_files(make_private(file.parent), _LINKS_KEPT_SECONDS)
        with open(file, "a", encoding="ascii", opener=open_private) as links:
            links.write("".join(f"{json.dumps(root)}\n" for root in sorted(unlisted)))


def _remove_old_files(folder: Path, seconds: float) -> None:
    for file in folder.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > seconds:
                file.unlink()


def _about(event: HookEvent, kind: str) -> dict[str, object]:
    known = {
        "agent": event.agent,
        "session": event.session,
        "transcript": event.transcript * (not event.subagent),
    }
    return {"kind": kind, "process": processes.agent_above(event.hook_parent), **known}


def _start(event: HookEvent, session: _SessionFile) -> None:
    """Start the watcher, which copies the files while the user types the first prompt."""
    root = _worktree_around(event.folder)
    if _open(root)[1].settings.attach.record:
        _save(event, replace(session, model=event.model or session.model), root)
        make_private(Path(spool.folder(root)))
        spool.put(root, _about(event, "start"))
        _keep_watching(event, root)


def _keep_watching(event: HookEvent, root: str) -> None:
    if keep_warm and watching.address(root) not in background.running():
        session = _load(event)
        if root == session.start or len(session.roots) <= _MOST_WATCHED:
            start_own_module("oxide_tui.attach.watching", root)


def _begin(event: HookEvent, earlier: _SessionFile) -> str:
    # Claude Code's folder follows a command's `cd`, into the next prompt too.
    folder = earlier.folder if Path(event.folder).is_relative_to(earlier.folder) else event.folder
    now = _SessionFile(without_keys(event.prompt), event.model or earlier.model, folder, time.time())
    start = _worktree_around(starting_root(event, folder))
    _save(
        event,
        replace(now, prompt_id=event.prompt_id, prompt_key=new_id(16), start=start, began=earlier.began),
    )
    _remove_old_files(Path(session_file(event)).parent, _KEPT_SECONDS)
    roots = [root for root in earlier.roots if Path(spool.folder(root)).is_dir()]
    admitted = {root for root in roots if Path(admission(event, root)).exists()}
    for root in admitted:
        Path(admission(event, root)).unlink(missing_ok=True)

    def leave(root: str) -> None:
        spool.put(root, _about(event, "leave"))
        with suppress(OxideError):  # it waits in the spool
            hook_api.deliver(*_open(root), _BRIEF_PATIENCE)

    _in_each(leave, admitted - {start})
    admit(event, start)
    if (current := _with_inner_worktrees(event).current(event.folder)) != start:
        admit(event, current)

    def news(root: str) -> list[str]:
        with suppress(*([] if root == start else [OxideError])):
            return _news_for_the_agent(event, root, earlier.time if root in roots else time.time())
        return []

    return "\n".join(line for lines in _in_each(news, dict.fromkeys((current, *roots))) for line in lines)


def _worktree_around(folder: str) -> str:
    """Find a session's starting worktree, which may be one whose repository a turn has removed."""
    root = root_around(folder)
    return root if worktrees.is_worktree(root) or not Path(root).is_dir() else str(open_folder(root).root)


def _news_for_the_agent(event: HookEvent, root: str, since: float) -> list[str]:
    """Word what the user has undone or reviewed in a worktree since the last prompt."""
    location, config = _open(root)
    reversals = hook_api.reversals_since(location, config, since)
    notes = hook_api.take_review_notes(location, config, _BRIEF_PATIENCE)
    if not (reversals or notes):
        return []
    from oxide_tui.session.prompting.history import reversal_note, review_note

    folder = Path(os.path.realpath(event.folder))
    where = "" if folder.is_relative_to(root) else f"In {root}: "
    said = [where + reversal_note(each) for each in reversals]
    return [*said, review_note(notes, location.root, folder, config.settings)] if notes else said


def _commit(event: HookEvent, session: _SessionFile, root: str, turn: str) -> None:
    folder = session.folder if Path(os.path.realpath(session.folder)).is_relative_to(root) else root
    child = start_own_module("oxide_tui.attach.committing", folder, turn)
    with suppress(subprocess.TimeoutExpired):
        child.wait(max(0, event.tick + _COMMIT_SECONDS - time.monotonic()))


def _open(root: str) -> tuple[RepositoryLocation, LayeredConfig]:
    global keep_warm
    location = open_folder(root)
    config = LayeredConfig(location.root, location.repository)
    keep_warm = config.settings.worker.keep_warm * config.settings.attach.record
    return location, config


def _load(event: HookEvent) -> _SessionFile:
    with suppress(OSError, ValueError):
        session = stored_json.from_json(Path(session_file(event)).read_bytes(), _SessionFile)
        folder = session.folder or event.folder
        return replace(session, folder=folder, start=session.start or root_around(folder))
    folder = starting_folder(event)
    return _SessionFile(
        model=event.model,
        folder=folder,
        time=time.time(),
        began=time.time(),
        prompt_key=new_id(16),
        start=_worktree_around(starting_root(event, folder)),
    )


def _save(event: HookEvent, session: _SessionFile, *reached: str) -> None:
    write_private(
        Path(session_file(event)), stored_json.to_json(replace(session, roots=[*{*session.roots, *reached}]))
    )
