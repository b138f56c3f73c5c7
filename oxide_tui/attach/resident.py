"""A process that keeps the recorder's code loaded, so that a command's hook need not import it.

It holds no state: each event is recorded by a fork of it, in the hook's own folder and environment.
"""

import _socket
import json
import os

from oxide_tui import background
from oxide_tui.attach.events import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from socket import socket

_LONGEST_EVENT_SECONDS = 30


def ask(event: Event) -> str | None:
    """The note for the agent, or None where there is no such process."""
    if not (connection := background.connect(background.address("hooks"))):
        return None
    try:
        connection.sendall(json.dumps([vars(event), os.getcwd(), dict(os.environ)]).encode())
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(65536), b"")).decode()
    finally:
        connection.close()
    if not reply.startswith("+"):
        raise ValueError(reply[1:] or "the recorder was stopped")
    return reply[1:]


def stay(idle_seconds: float) -> None:
    """Leave a fork of this process behind, which has the code loaded already."""
    background.stay(background.address("hooks"), idle_seconds, _serve, lambda: None)


def _serve(connection: "socket") -> None:
    import signal

    signal.alarm(_LONGEST_EVENT_SECONDS)
    connection.sendall(_answer(connection.makefile("rb").read()).encode(errors="replace"))
    connection.shutdown(_socket.SHUT_RDWR)


def _answer(request: bytes) -> str:
    from oxide_tui.attach import sessions

    try:
        fields, folder, environment = json.loads(request)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        event = Event("", "", "", "")
        vars(event).update(fields)
        note = sessions.record(event)
        background.keep_for(sessions.keep_warm)
        return f"+{note}"
    except Exception as error:
        return f"-{str(error) or type(error).__name__}"
    finally:
        os.chdir("/")  # or a task there would seem to be in use
