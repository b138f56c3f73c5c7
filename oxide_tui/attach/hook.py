"""`oxide hook AGENT`: one event on standard input. Whatever is wrong, the agent goes on."""

import _thread
import json
import os
import sys

from oxide_tui.attach.agents import AGENTS, adapter_of
from oxide_tui.attach.events import Event, answer, ask_the_user, parse
from oxide_tui.calls.spool import HOOK_PATIENCE, NoCopy, NotKept
from oxide_tui.places import heard_file, touch

PATIENCE = HOOK_PATIENCE
_LAST_WORD_SECONDS = 1.0  # to leave word that an event was missed
MOST_BYTES = 64 * 2**20


class Delivery:
    """One event on its way to the record."""

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.event: Event | None = None
        self.reply = 1  # where the agent listens

    def take(self, data: bytes, folder: str = "") -> str:
        """What to print. `folder` is the agent's own, where its events do not say."""
        try:
            if len(data) > MOST_BYTES:
                raise ValueError(f"the event is over {MOST_BYTES >> 20} MB")
            self.event = parse(self.agent, json.loads(data))
            if self.event is None:
                return ""
            self.event.folder = folder or self.event.folder
            from oxide_tui.attach import recording

            return answer(self.agent, self.event, recording.record(self.event))
        except NoCopy as error:
            return ask_the_user(self.agent, self.event, str(error))
        except BaseException as error:
            self.miss(str(error) or type(error).__name__)
            return ask_the_user(self.agent, self.event, str(error)) if isinstance(error, NotKept) else ""

    def miss(self, reason: str) -> None:
        try:
            from oxide_tui.attach import recording

            recording.missed(self.agent, self.event, reason)
        except BaseException:
            pass  # there is nowhere left to say it


def main(agent: str) -> int:
    if agent not in AGENTS:
        print(f"oxide hook: name one of {', '.join(AGENTS)}. See `oxide hook --help`.", file=sys.stderr)
        return 0
    delivery = Delivery(agent)
    busy = _thread.allocate_lock()
    with busy:
        try:
            _thread.start_new_thread(_give_up, (delivery, busy))
            _serve(delivery)
        except BaseException as error:
            delivery.miss(str(error) or type(error).__name__)
    return 0


def _serve(delivery: Delivery) -> None:
    # Neither we nor a child may print by chance, or keep the agent waiting on its pipes.
    reply = delivery.reply = os.dup(1)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    try:
        touch(heard_file(delivery.agent))
    except OSError:
        pass  # the record will meet the same trouble, and say so
    # Read even what we will not use: an agent reports a hook whose input it could not write.
    data = sys.stdin.buffer.read(MOST_BYTES + 1)
    if os.environ.get("OXIDE_TURN"):  # we host or wrap this agent, and record it there
        return
    printed = delivery.take(data, os.getcwd() if adapter_of(delivery.agent).hook_runs_in_its_folder else "")
    with open(reply, "wb") as output:
        output.write(printed.encode())
    if sessions := sys.modules.get("oxide_tui.attach.sessions"):
        from oxide_tui.attach import resident

        resident.stay(sessions.keep_warm)


def _give_up(delivery: Delivery, busy: _thread.LockType) -> None:
    """A thread, since a signal's handler would not run while SQLite waits for a lock."""
    if busy.acquire(timeout=PATIENCE):
        return
    telling = _thread.allocate_lock()
    telling.acquire()

    def tell() -> None:
        reason = f"keeping the files took over {PATIENCE:g} seconds"
        os.write(delivery.reply, ask_the_user(delivery.agent, delivery.event, reason).encode())
        delivery.miss(reason)
        telling.release()

    try:
        _thread.start_new_thread(tell, ())
        telling.acquire(timeout=_LAST_WORD_SECONDS)
    finally:
        os._exit(0)
