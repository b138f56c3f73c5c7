"""A process that keeps the recorder's code loaded, so that a command's hook need not import it.

It holds no state: each event is recorded by a fork of it, in the hook's own folder and environment.
"""

import _socket
import json
import os

from oxide_tui.attach.events import HookEvent
from oxide_tui.calls.spool import NoCopy, NotKept
from oxide_tui.system import background

TYPE_CHECKING = False
if TYPE_CHECKING:
    from socket import socket

_LONGEST_EVENT_SECONDS = 900  # it goes on copying after the hook has given up, so the next need not
_ANSWER_SECONDS = 3
_FAILURES = {"?": NoCopy, "!": NotKept, "-": ValueError}  # by the first sign of the answer


def ask(event: HookEvent) -> str | None:
    """Have the event recorded, and return the note for the agent. None where no such process answers."""
    if not (connection := background.connect(address := background.address("hooks"))):
        return None
    try:
        connection.settimeout(_ANSWER_SECONDS)
        try:
            is_listening = bool(connection.recv(1))
        except OSError:
            is_listening = False
        if not is_listening:
            background.stop(address)  # it is frozen
            return None
        connection.settimeout(None)
        connection.sendall(json.dumps([vars(event), os.getcwd(), dict(os.environ)]).encode())
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(65536), b"")).decode()
    finally:
        connection.close()
    if not reply.startswith("+"):
        raise _FAILURES.get(reply[:1], NotKept)(reply[1:] or "the recorder was stopped")
    return reply[1:]


def stay(idle_seconds: float) -> None:
    """Leave a fork of this process behind, which has the code loaded already."""
    background.fork_warm_process(background.address("hooks"), idle_seconds, _serve, _prepare)


def _prepare() -> None:
    """Load what only some events need now, and not in each fork."""
    import oxide_tui.attach.command_routing  # noqa: F401
    from oxide_tui.calls.command_effects import effects_of
    from oxide_tui.git import hook_api

    effects_of("true", "/")
    hook_api.prepare()


def _serve(connection: "socket") -> None:
    import signal

    signal.alarm(_LONGEST_EVENT_SECONDS)
    connection.sendall(b".")
    connection.sendall(_answer(connection.makefile("rb").read()).encode(errors="replace"))
    connection.shutdown(_socket.SHUT_RDWR)


def _answer(request: bytes) -> str:
    from oxide_tui.attach import sessions

    try:
        fields, folder, environment = json.loads(request)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        event = HookEvent("", "", "", "")
        vars(event).update(fields)
        note = sessions.record(event)
        background.keep_for(sessions.keep_warm)
        return f"+{note}"
    except Exception as error:
        sign = next((sign for sign, kind in _FAILURES.items() if isinstance(error, kind)), "-")
        return f"{sign}{str(error) or type(error).__name__}"
    finally:
        os.chdir("/")  # or a task there would seem to be in use
