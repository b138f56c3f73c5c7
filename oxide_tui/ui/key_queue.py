"""Making keys that arrive together act as if they were typed slowly.

Textual hands each key to the focused widget on arrival, and runs its binding only later. The keys right
behind one that opens or closes an input would thus go to the widget that had the focus before.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widget import Widget
from textual.worker import Worker

Keystroke = events.Key | events.Paste
PATIENCE_SECONDS = 2.0  # after which slow work no longer keeps keys waiting
_POLL_SECONDS = 0.005
_MOVES = ("up", "down", "pageup", "pagedown", "j", "k")


class KeyQueue:
    """Passes keys to `deliver` one at a time, each when the one before it has taken effect.

    A key also waits for a command that may be about to open a dialog, and while the focused widget or one
    around it has a true `delays_keys`, which means that it is still loading what the key would act on.
    """

    def __init__(self, app: App[Any], deliver: Callable[[Keystroke], Awaitable[None]]) -> None:
        self.waiting: deque[Keystroke] = deque()
        self.busy = False
        self.typed_at = 0.0  # of the key that was delivered last
        self._app, self._deliver = app, deliver
        self._commands: dict[Worker[Any], Screen[Any]] = {}
        self._out_of_patience = False

    @staticmethod
    def of(node: DOMNode) -> "KeyQueue":
        queue: KeyQueue = node.app.key_queue  # type: ignore[attr-defined]
        return queue

    def add(self, event: Keystroke, *, first: bool = False) -> None:
        (self.waiting.appendleft if first else self.waiting.append)(event)
        if not self.busy:
            self.busy = True
            self._app.run_worker(self._deliver_all, group="keys")  # type: ignore[arg-type]

    def wait_for(self, command: Worker[Any]) -> None:
        """Keep keys waiting while the command runs, except when it has a dialog open."""
        self._commands[command] = self._app.screen

    async def _deliver_all(self) -> None:
        try:
            while self.waiting:
                await self._until_ready()
                if self.waiting:
                    self._app.call_later(self._deliver, event := self.waiting.popleft())
                    self.typed_at = event.time
                    if not (self.waiting and self._form_a_run(event, self.waiting[0])):
                        await self._catch_up()
        finally:
            self.busy = False

    async def _until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.waiting:
            if ended := [command for command in self._commands if command.is_finished]:
                for command in ended:
                    del self._commands[command]
            elif not self.has_to_wait(self.waiting[0]):
                self._out_of_patience = False
                return
            elif self._out_of_patience or time.monotonic() > deadline:
                self._out_of_patience = True
                return
            else:
                await asyncio.sleep(_POLL_SECONDS)
            await self._catch_up()

    def has_to_wait(self, event: Keystroke) -> bool:
        """Say whether work is under way that may change what the key does."""
        if any(screen.is_active and not command.is_finished for command, screen in self._commands.items()):
            return True
        if self._is_text(event) or (isinstance(event, events.Key) and event.key in ("escape", "ctrl+c")):
            return False
        return any(getattr(node, "delays_keys", False) for node in self._path())

    def _form_a_run(self, event: Keystroke, following: Keystroke) -> bool:
        """Say whether both keys are text, or the same move.

        Those open and close nothing. With a wait after each, a held key would go on after its release.
        """
        key = getattr(event, "key", "")
        is_held = key in _MOVES and key == getattr(following, "key", "")
        return is_held or (self._is_text(event) and self._is_text(following))

    def _is_text(self, event: Keystroke) -> bool:
        """Say whether the key only edits the text of the focused field."""
        field = self._path()[0]
        if not (isinstance(event, events.Key) and isinstance(field, Widget)):
            return False
        character = " " if event.key == "backspace" else event.character
        return bool(character and character.isprintable()) and field.check_consume_key(event.key, character)

    def _path(self) -> list[DOMNode]:
        """Return the way of a key, from the focused widget up to the app."""
        app = self._app
        return (app.screen.focused or app.screen).ancestors_with_self if app.screen_stack else [app]

    async def _catch_up(self) -> None:
        """Wait until the messages along the key's way are handled, and the focus has come to rest."""
        followed = None
        while followed != (path := self._path()):
            # Twice: a key rises to the app, which runs its binding, and that action's messages rise in turn.
            for node in (self._app, *path, *path):
                reached = asyncio.get_running_loop().create_future()
                if node.call_later(reached.set_result, None):
                    await asyncio.wait([reached], timeout=PATIENCE_SECONDS)
            followed = path
