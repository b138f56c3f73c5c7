"""`oxide hook AGENT`: one event on standard input. Whatever is wrong, the agent goes on."""

import _thread
import json
import os
import sys

from oxide_tui.attach.adapter import table_of
from oxide_tui.attach.agents import AGENTS, adapter_of, sender_of
from oxide_tui.attach.events import HookEvent, ask_the_user, parse
from oxide_tui.base.places import last_hook_file, touch
from oxide_tui.calls.spool import HOOK_PATIENCE, NoCopy, NotKept

PATIENCE = HOOK_PATIENCE
_LAST_WORD_SECONDS = 1.0  # to leave word that an event was missed
MOST_BYTES = 64 * 2**20


class HookDelivery:
    """One event on its way to the record."""

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.event: HookEvent | None = None
        self.reply = 1  # where the agent listens

    def handle(self, data: bytes, folder: str = "") -> str:
        """Record one event, and return what to print.

        `folder` is the agent's own, where its events do not say.
        """
        note = miss = ""
        try:
            if not (event := self._read(data, folder)):
                return ""
            if event.command is not None:
                return self._answer_in_chat(event, event.command)
            from oxide_tui.attach import recording

            note = recording.record(event)
        except NoCopy as error:
            return ask_the_user(self.agent, self.event, str(error)) or self.answer("", str(error))
        except BaseException as error:
            self.miss(miss := str(error) or type(error).__name__)
            if isinstance(error, NotKept) and (question := ask_the_user(self.agent, self.event, miss)):
                return question
        return self.answer(note, miss)

    def _read(self, data: bytes, folder: str) -> HookEvent | None:
        """Find who sent the event, and read it. None for one that is not ours to record."""
        hooked = self.agent
        try:
            if len(data) > MOST_BYTES:
                raise ValueError(f"the event is over {MOST_BYTES >> 20} MB")
            message = json.loads(data)
            self.agent = sender_of(hooked, table_of(message))
        finally:
            _note_heard(self.agent)
        if os.environ.get("OXIDE_TURN"):  # we host or wrap this agent, and record it there
            return None
        if self.agent != hooked and _has_own_hooks(self.agent):  # which bring the same event
            return None
        if event := parse(self.agent, message):
            event.folder, self.event = folder or event.folder, event
        return event

    def _answer_in_chat(self, event: HookEvent, typed: str) -> str:
        """Whatever goes wrong, the command is kept from the model, which might act on it."""
        if event.kind != "prompt":
            return json.dumps(
                adapter_of(self.agent).decide("deny", "Only the user can give an /oxide command.")
            )
        try:
            from oxide_tui.attach import chat

            text = chat.run(event, typed)
        except Exception as error:
            text = f"oxide could not be run: {error}. Try `oxide doctor` in a terminal."
        return json.dumps(adapter_of(self.agent).answer_in_chat(text))

    def answer(self, note: str, miss: str) -> str:
        """Word a note for the model, and whatever the user should be told."""
        if not (event := self.event):
            return ""
        from oxide_tui.attach import notices

        adapter, notice = adapter_of(self.agent), ""
        try:
            notice = notices.due(adapter, event, miss)
            if adapter.takes_notes_at != "prompt":
                note = notices.held_note(event, note, hand_over=event.kind == adapter.takes_notes_at)
        except OSError:
            pass  # the next command of ours says what was missed
        return adapter.answer(note if event.kind == adapter.takes_notes_at else "", notice)

    def miss(self, reason: str) -> None:
        try:
            from oxide_tui.attach import recording

            recording.missed(self.agent, self.event, reason)
        except BaseException:
            pass  # there is nowhere left to say it


def _note_heard(agent: str) -> None:
    try:
        touch(last_hook_file(agent))
    except OSError:
        pass  # the record will meet the same trouble, and say so


def _has_own_hooks(agent: str) -> bool:
    adapter = adapter_of(agent)
    try:
        with open(f"{adapter.folder()}/{adapter.hooks_file}", "rb") as file:
            return __name__.encode() in file.read()
    except OSError:
        return False


def main(agent: str) -> int:
    if agent not in AGENTS:
        print(f"oxide hook: name one of {', '.join(AGENTS)}. See `oxide hook --help`.", file=sys.stderr)
        return 0
    delivery = HookDelivery(agent)
    busy = _thread.allocate_lock()
    with busy:
        try:
            _thread.start_new_thread(_give_up, (delivery, busy))
            _serve(delivery)
        except BaseException as error:
            delivery.miss(str(error) or type(error).__name__)
    os._exit(0)  # all is written, and the agent would wait for Python to free every object


def _serve(delivery: HookDelivery) -> None:
    # Neither we nor a child may print by chance, or keep the agent waiting on its pipes.
    reply = delivery.reply = os.dup(1)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    # Read even what we will not use: an agent reports a hook whose input it could not write.
    data = sys.stdin.buffer.read(MOST_BYTES + 1)
    printed = delivery.handle(data, os.getcwd() if adapter_of(delivery.agent).hook_runs_in_its_folder else "")
    with open(reply, "wb") as output:
        output.write(printed.encode())
    if sessions := sys.modules.get("oxide_tui.attach.sessions"):
        from oxide_tui.attach import resident

        resident.stay(sessions.keep_warm)


def _give_up(delivery: HookDelivery, busy: _thread.LockType) -> None:
    """A thread, since a signal's handler would not run while SQLite waits for a lock."""
    if busy.acquire(timeout=PATIENCE):
        return
    telling = _thread.allocate_lock()
    telling.acquire()

    def tell() -> None:
        reason = f"keeping the files took over {PATIENCE:g} seconds"
        printed = ask_the_user(delivery.agent, delivery.event, reason) or delivery.answer("", reason)
        os.write(delivery.reply, printed.encode())
        delivery.miss(reason)
        telling.release()

    try:
        _thread.start_new_thread(tell, ())
        telling.acquire(timeout=_LAST_WORD_SECONDS)
    finally:
        os._exit(0)
