"""An attached agent's session: its prompt, the worktrees that it has reached, and its commands."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import asdict

from oxide_tui.attach.events import Event
from oxide_tui.attach.routing import admission, facts, root_of
from oxide_tui.calls import spool
from oxide_tui.calls.requests import digest
from oxide_tui.config import Config
from oxide_tui.config.folders import make_private, state_folder, write_private
from oxide_tui.config.layers import SWITCH
from oxide_tui.git import hooked
from oxide_tui.git.opening import open_folder
from oxide_tui.git.program.location import Location
from oxide_tui.secrets import without_keys

_KEPT_SECONDS = 30 * 86400
_COMMIT_SECONDS = 3.5  # the agent waits this long, and a slower commit goes on without it
keep_warm = 0.0  # seconds, by the settings that were last read


class _Session(Struct):
    prompt: str = "(a prompt that was not heard)"
    model: str = ""
    folder: str = ""
    time: float = 0.0
    roots: list[str] = field(default_factory=list)  # those that this prompt has reached


def record(event: Event) -> str:
    """A prompt, a stop, or a call that may write anywhere. Returns a note for the agent."""
    session = _load(event)
    if event.kind == "prompt":
        return _begin(event, session)
    if event.call:
        folders = event.workdir, session.folder or event.folder
        for root in dict.fromkeys(root_of(event, folder, repository=True) for folder in folders):
            if root and (os.path.exists(admission(event, root)) or admit(event, root)):  # noqa: PTH110
                hooked.deliver(*_open(root), facts(event))
        return ""
    for root in filter(os.path.isdir, session.roots):
        spool.put(root, facts(event))
        location, config = _open(root)
        turn = hooked.deliver(location, config).get((event.agent, event.session))
        if (
            turn
            and event.kind == "stop"
            and config.source("commit.auto") == SWITCH
            and config.value("commit.auto")
        ):
            _commit(event, session, root, turn)
    return ""


def admit(event: Event, root: str) -> bool:
    """Begin this prompt's turn in a worktree, unless the settings forbid that."""
    (location, config), session = _open(root), _load(event)
    if not config.settings.attach.record:
        return False
    if location.root != Path(root):
        raise ValueError(f"git takes {root} for a part of {location.root}")
    make_private(Path(spool.folder(root)))
    _save(event, session, root)
    start = Path(os.path.realpath(session.folder or event.folder))
    workspace = start.relative_to(root).as_posix() if Path(root) in start.parents else ""
    prompt = {"kind": "prompt", "prompt": session.prompt, "model": session.model, "workspace": workspace}
    spool.put(root, {"agent": event.agent, "session": event.session, **prompt})
    Path(admission(event, root)).touch(0o600)
    if event.kind == "prompt" or event.paths:  # to note the git hooks as they are before the call
        hooked.deliver(location, config, patient=False)
    return True


def _begin(event: Event, earlier: _Session) -> str:
    _save(event, _Session(without_keys(event.prompt), event.model, event.folder, time.time()))
    for file in _file(event).parent.iterdir():
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                file.unlink()
    roots = [root for root in earlier.roots if Path(spool.folder(root)).is_dir() and Path(root).is_dir()]
    for root in roots:
        Path(admission(event, root)).unlink(missing_ok=True)
        spool.put(root, {"kind": "leave", "agent": event.agent, "session": event.session})
    own = root_of(event, event.folder)
    admit(event, own)
    for root in set(roots) - {own}:
        hooked.deliver(*_open(root), patient=False)
    reversals = [each for root in roots for each in hooked.reversals_since(*_open(root), earlier.time)]
    if not reversals:
        return ""
    from oxide_tui.session.memory import reversal_note

    return "\n".join(map(reversal_note, reversals))


def _commit(event: Event, session: _Session, root: str, turn: str) -> None:
    folder = session.folder if Path(os.path.realpath(session.folder)).is_relative_to(root) else root
    command = sys.executable, "-P", "-E", "-m", "oxide_tui.attach.committing", folder or root, turn
    nowhere = subprocess.DEVNULL
    child = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)
    with suppress(subprocess.TimeoutExpired):
        child.wait(max(0, event.time + _COMMIT_SECONDS - time.time()))


def _open(root: str) -> tuple[Location, Config]:
    global keep_warm
    location = open_folder(root)
    config = Config(location.root, location.repository)
    keep_warm = config.settings.worker.keep_warm * config.settings.attach.record
    return location, config


def _file(event: Event) -> Path:
    return state_folder() / "attached/sessions" / f"{event.agent}-{digest(event.session)}.json"


def _load(event: Event) -> _Session:
    try:
        return _Session(**json.loads(_file(event).read_bytes()))
    except (OSError, ValueError, TypeError):
        return _Session(model=event.model, folder=event.folder, time=time.time())


def _save(event: Event, session: _Session, *reached: str) -> None:
    write_private(_file(event), json.dumps({**asdict(session), "roots": [*{*session.roots, *reached}]}))
