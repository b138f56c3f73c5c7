"""An attached agent's session: its prompt, the worktrees that it has reached, and its commands."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from oxide_tui import background, codec
from oxide_tui.attach import watching
from oxide_tui.attach.events import Event
from oxide_tui.attach.routing import admission, facts, reached_roots, root_of, session_file
from oxide_tui.calls import processes, spool
from oxide_tui.config import Config
from oxide_tui.config.folders import make_private, write_private
from oxide_tui.config.layers import SWITCH
from oxide_tui.errors import OxideError, cause_of
from oxide_tui.git import hooked
from oxide_tui.git.opening import open_folder
from oxide_tui.git.program.location import Location
from oxide_tui.git.recording.attached import UNHEARD_PROMPT
from oxide_tui.git.storage.per_worktree import Busy
from oxide_tui.secrets import without_keys

_KEPT_SECONDS = 30 * 86400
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


def record(event: Event) -> str:
    """Record any event but a file tool's, and return a note for the agent."""
    session = _load(event)
    if event.kind == "start":
        _start(event, session)
    elif event.kind == "prompt" and event.prompt_id and event.prompt_id == session.prompt_id:
        for root in reached_roots(event):  # it was sent in mid-turn, and steers the work that is under way
            spool.put(root, _about(event, "message") | {"prompt": without_keys(event.prompt)})
    elif event.kind == "prompt":
        return _begin(event, session)
    elif event.kind in ("before", "after"):
        for root in _roots_of_command(event, session):
            if os.path.exists(admission(event, root)) or admit(event, root):  # noqa: PTH110
                _deliver_call(event, root)
    else:
        if event.kind != "resume" and session.prompt_id:
            _save(event, replace(session, prompt_id=""))  # so that no later prompt is taken for a message
        for root in filter(os.path.isdir, session.roots):
            _deliver_stop(event, session, root)
    return ""


def _roots_of_command(event: Event, session: _SessionFile) -> list[str]:
    roots = root_of(event, event.workdir, repository=True), root_of(event, session.folder)
    return [root for root in dict.fromkeys(roots) if os.path.isdir(root)]  # noqa: PTH112


def _deliver_call(event: Event, root: str) -> None:
    """Wait until the event is in the record, since a command must not start before its files are kept."""
    began = time.time()
    spool.put(root, facts(event))
    try:
        hooked.deliver(*_open(root), spool.HOOK_PATIENCE)
    except (OSError, OxideError) as error:
        raise spool.NotKept(cause_of(error)) from error
    if reason := spool.missed_since(root, began):
        raise spool.NotKept(reason)
    if event.kind == "before":
        _keep_watching(root)


def _deliver_stop(event: Event, session: _SessionFile, root: str) -> None:
    spool.put(root, facts(event))
    location, config = _open(root)
    with suppress(Busy):
        hooked.deliver(location, config, _BRIEF_PATIENCE)
        if event.kind == "stop" and config.source("commit.auto") == SWITCH and config.value("commit.auto"):
            for turn in hooked.turns_to_commit(location, config, event.session):
                _commit(event, session, root, turn)


def admit(event: Event, root: str) -> bool:
    """Begin this prompt's turn in a worktree, unless the settings forbid that."""
    (location, config), session = _open(root), _load(event)
    if not config.settings.attach.record:
        return False
    if location.root != Path(root):
        raise ValueError(f"git takes {root} for a part of {location.root}")
    make_private(Path(spool.folder(root)))
    _save(event, session, root)
    start = Path(os.path.realpath(session.folder))
    workspace = start.relative_to(root).as_posix() if Path(root) in start.parents else ""
    prompt = {"prompt": session.prompt, "prompt_id": session.prompt_id, "model": session.model}
    spool.put(root, _about(event, "prompt") | prompt | {"workspace": workspace, "call": event.call})
    Path(admission(event, root)).touch(0o600)
    with suppress(Busy):
        hooked.deliver(location, config, _BRIEF_PATIENCE)
    _keep_watching(root)
    return True


def _about(event: Event, kind: str) -> dict[str, object]:
    known = {
        "agent": event.agent,
        "session": event.session,
        "transcript": event.transcript * (not event.subagent),
    }
    return {"kind": kind, "process": processes.agent_above(event.hook_parent), **known}


def _start(event: Event, session: _SessionFile) -> None:
    """Start the watcher, which copies the files while the user types the first prompt."""
    root = root_of(event, event.folder)
    if _open(root)[1].settings.attach.record:
        _save(event, replace(session, model=event.model or session.model), root)
        make_private(Path(spool.folder(root)))
        spool.put(root, _about(event, "start"))
        _keep_watching(root)


def _keep_watching(root: str) -> None:
    if keep_warm and watching.address(root) not in background.running():
        _start_process("oxide_tui.attach.watching", root)


def _begin(event: Event, earlier: _SessionFile) -> str:
    # Claude Code's folder follows a command's `cd`, into the next prompt too.
    folder = earlier.folder if Path(event.folder).is_relative_to(earlier.folder) else event.folder
    now = _SessionFile(without_keys(event.prompt), event.model or earlier.model, folder, time.time())
    _save(event, replace(now, prompt_id=event.prompt_id))
    for file in Path(session_file(event)).parent.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()
    roots = [root for root in earlier.roots if Path(spool.folder(root)).is_dir() and Path(root).is_dir()]
    own = root_of(event, event.folder, repository=True) or os.path.realpath(folder)
    for root in roots:
        Path(admission(event, root)).unlink(missing_ok=True)
    for root in set(roots) - {own}:
        spool.put(root, _about(event, "leave"))
        with suppress(Busy):
            hooked.deliver(*_open(root), _BRIEF_PATIENCE)
    admit(event, own)
    reversals = [each for root in roots for each in hooked.reversals_since(*_open(root), earlier.time)]
    opened = [_open(root) for root in dict.fromkeys((own, *roots))]
    reviewed = [
        (place, notes) for place in opened if (notes := hooked.take_review_notes(*place, _BRIEF_PATIENCE))
    ]
    if not (reversals or reviewed):
        return ""
    from oxide_tui.session.memory import reversal_note, review_note

    start = Path(os.path.realpath(event.folder))
    said = (
        review_note(notes, location.root, start, config.settings) for (location, config), notes in reviewed
    )
    return "\n".join((*map(reversal_note, reversals), *said))


def _commit(event: Event, session: _SessionFile, root: str, turn: str) -> None:
    folder = session.folder if Path(os.path.realpath(session.folder)).is_relative_to(root) else root
    child = _start_process("oxide_tui.attach.committing", folder, turn)
    with suppress(subprocess.TimeoutExpired):
        child.wait(max(0, event.tick + _COMMIT_SECONDS - time.monotonic()))


def _start_process(module: str, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start one of our modules in a process that can outlast the hook."""
    command, nowhere = (sys.executable, "-P", "-E", "-m", module, *arguments), subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


def _open(root: str) -> tuple[Location, Config]:
    global keep_warm
    location = open_folder(root)
    config = Config(location.root, location.repository)
    keep_warm = config.settings.worker.keep_warm * config.settings.attach.record
    return location, config


def _load(event: Event) -> _SessionFile:
    with suppress(OSError, ValueError):
        session = codec.from_json(Path(session_file(event)).read_bytes(), _SessionFile)
        return replace(session, folder=session.folder or event.folder)
    project = os.environ.get("CLAUDE_PROJECT_DIR", "") if event.agent == "claude" else ""
    folder = project if project and Path(event.folder).is_relative_to(project) else event.folder
    return _SessionFile(model=event.model, folder=folder, time=time.time())


def _save(event: Event, session: _SessionFile, *reached: str) -> None:
    write_private(
        Path(session_file(event)), codec.to_json(replace(session, roots=[*{*session.roots, *reached}]))
    )
