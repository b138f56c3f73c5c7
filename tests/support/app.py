"""The whole app in this process, on a scripted model, driven by keys and read from its screen."""

import asyncio
import time
from contextlib import aclosing, asynccontextmanager, suppress

from textual import events
from textual._compositor import Compositor
from textual._context import visible_screen_stack
from textual.css.stylesheet import Stylesheet
from textual.keys import _character_to_key

from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.app import OxideApp
from oxide_tui.ui.terminal_input import InputParser

WIDE, TALL, SMALL = (120, 36), (80, 40), (80, 24)
MODEL = "scripted/main"
_PATIENCE = 60
_parse_rules, _parsed = Stylesheet._parse_rules, {}


def _parse_once(sheet, *source, **options):
    """Each app would parse the same styles anew."""
    key = (*source, *options.items(), *sheet._variables.items())
    if key not in _parsed:
        _parsed[key] = _parse_rules(sheet, *source, **options)
    return _parsed[key]


def _render_only_screenshots(compositor, full=False, **options):
    """With no terminal, each frame would be drawn and thrown away. `Driver.lines` draws what a test reads."""
    if full:
        return _render_update(compositor, full, **options)
    return compositor._dirty_regions.clear()


Stylesheet._parse_rules = _parse_once
_render_update, Compositor.render_update = Compositor.render_update, _render_only_screenshots


def writes(path, content="new\n", said="Done."):
    """The steps of a turn that creates a file."""
    return [ScriptedAnswer(calls=[("write_file", {"path": path, "content": content})]), ScriptedAnswer(said)]


def edits(path, old, new, said="Done."):
    change = {"path": path, "old_string": old, "new_string": new}
    return [
        ScriptedAnswer(calls=[("read_file", {"path": path}), ("edit_file", change)]),
        ScriptedAnswer(said),
    ]


def runs(command):
    return [ScriptedAnswer(calls=[("run_command", {"command": command})]), ScriptedAnswer("Done.")]


def key_event(key):
    character = key if len(key) == 1 else {"space": " "}.get(key)
    return events.Key(_character_to_key(key) if len(key) == 1 else key, character)


class Driver:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def main(self):
        return self.app.main

    @property
    def workspace(self):
        return self.app.workspace

    @property
    def typed(self):
        return self.main.chat.input.text

    @property
    def dialog(self):
        """The class name of the dialog in front, if any."""
        return "" if self.app.screen is self.main else type(self.app.screen).__name__

    def lines(self, widget=None):
        # Without this, a dialog would cache a blank in place of the screens behind it.
        visible_screen_stack.set(self.app._background_screens)
        strips = self.app.screen._compositor.render_strips()
        if widget is None:
            return [strip.text for strip in strips]
        area = widget.region
        return [strip.crop(area.x, area.right).text for strip in strips[area.y : area.bottom]]

    def shows(self, text, widget=None):
        """Whether `text` is in view, wherever its lines break."""
        if widget is None and self.dialog and (frames := self.app.screen.query("#frame")):
            widget = frames.first()
        seen = " ".join(line.strip(" │┃▁▂▃▄▅▆▇") for line in self.lines(widget))
        return " ".join(text.split()) in " ".join(seen.split())

    async def until(self, condition, what=None):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if self.app._exception:
                raise self.app._exception
            assert time.monotonic() < deadline, "\n".join(
                [f"Waited in vain for {what or condition}", *self.lines()]
            )
            await asyncio.sleep(0.02)

    async def see(self, *texts, within=None):
        for text in texts:
            await self.until(lambda text=text: self.shows(text, within), repr(text))

    async def read(self, *texts):
        """Wait for each text in the chat."""
        await self.see(*texts, within=self.main.chat)

    async def lose(self, text, within=None):
        await self.until(lambda: not self.shows(text, within), f"{text!r} to go")

    async def press(self, *keys):
        """One by one, as from someone who looks at the screen before each."""
        for key in keys:
            event = key_event(key)
            await self.until(
                lambda event=event: not self.app.key_queue.has_to_wait(event), "the app to be ready"
            )
            self.app.post_message(key_event(key))
            await self._settle()

    async def type(self, keys):
        """All at once, as from a fast typist."""
        for key in keys:
            self.app.post_message(key_event(key))
        await self._settle()

    async def paste(self, text):
        for event in InputParser().feed(f"\x1b[200~{text}\x1b[201~"):
            self.app.post_message(event)
        await self._settle()

    async def send(self, text):
        await self.type(text)
        await self.press("enter")

    async def idle(self):
        await self.until(lambda: not self.workspace.jobs.busy, "the turn to end")

    async def turn(self, prompt):
        before = self.main.session.transcript.turns
        self.main.chat.input.insert(prompt)
        await self.press("enter")
        await self.until(lambda: self.main.session.transcript.turns != before, "the turn to start")
        await self.idle()

    async def click(self, text):
        await self.until(lambda: any(text in line for line in self.lines()), repr(text))
        y, line = next((y, line) for y, line in enumerate(self.lines()) if text in line)
        await self.pilot.click(offset=(line.index(text), y))

    async def approval(self):
        await self.until(lambda: getattr(self.app.screen, "armed", False) and self.app.focused, "a question")

    async def back_in_main(self):
        await self.until(lambda: not self.dialog, "the dialog to close")

    async def _settle(self):
        """Wait until the keys that were posted have taken effect."""
        queued = asyncio.Event()
        if self.app.call_later(queued.set):
            await self._reached(queued, self.app)
        while self.app.key_queue.busy and self.app.is_running and not self.app._exception:
            await asyncio.sleep(0.002)
        # The next key may need the layout that this one caused. None comes while the terminal is lent out.
        laid_out = asyncio.Event()
        if self.app.screen_stack and self.app.screen.call_after_refresh(laid_out.set):
            with suppress(TimeoutError):
                await asyncio.wait_for(laid_out.wait(), 0.2)

    async def _reached(self, event, node):
        while not (event.is_set() or self.app._exception) and node.is_running:
            with suppress(TimeoutError):
                await asyncio.wait_for(event.wait(), 0.02)


async def take_turns(folder, model, *prompts):
    """With no screen, which is several times faster. Returns the session's id."""
    async with aclosing(OpenWorkspace(folder, {"model": MODEL}, ScriptedModels(model))) as workspace:
        session = workspace.open()
        for prompt in prompts:
            await session.run_turn(StopSignal(), prompt)
    return session.info.id


@asynccontextmanager
async def opened(folder, *steps, size=TALL, settings=None, models=None, after=(), watch=False, **options):
    """The app on `folder`, `after` some prompts. Its model takes `steps`, and is the driver's `model`."""
    model = ScriptedModel(MODEL, list(steps), context=100_000)
    if after:
        options["resume"] = await take_turns(folder, model, *after)
    flags = {"model": MODEL, **(settings or {})}
    app = OxideApp(OpenWorkspace(folder, flags, models or ScriptedModels(model)), **options)
    if watch:
        app.workspace.only_watch()
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(app, pilot)
        driver.model = model
        await driver.until(lambda: app.main.started, "the start")
        yield driver
