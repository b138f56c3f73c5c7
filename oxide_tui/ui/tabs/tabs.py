"""The tabs: which there are, which is in front, and opening and closing their workspaces.

A task has no workspace until it is used. A hidden tab takes events, but sets no text, reads nothing from git
for its panes, and watches no files.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

from oxide_tui.config.layers import SESSION
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.types.tasks import OpenedTask
from oxide_tui.session import events
from oxide_tui.session.commands import tasks
from oxide_tui.session.control import updates
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.session.workspace import OpenWorkspace
from oxide_tui.ui.actions import key_for
from oxide_tui.ui.commands import general
from oxide_tui.ui.main_screen import MainScreen
from oxide_tui.ui.tabs.bar import TabBar, TabLabel
from oxide_tui.ui.tabs.tab import TaskTab
from oxide_tui.ui.tabs.wording import clash_warning
from oxide_tui.ui.widgets.reloader import BackgroundReloader
from oxide_tui.ui.wording import for_the_app
from oxide_tui.ui.working import attempt

_INHERITED = ("model", "agent", "effort")
# Listing looks at every task's files, so it is followed by a rest this many times as long.
_REST = 5


class TabManager:
    """Keeps a tab for each task, and switches between them."""

    def __init__(
        self, first: MainScreen, home: OpenWorkspace, brought_forward: Callable[[MainScreen], None]
    ) -> None:
        self.app, self.home = first.app, home
        self._brought_forward = brought_forward
        self._demo = first.demo
        self._modes = (f"tab-{number}" for number in count())
        self._naming, self._listing = asyncio.Lock(), asyncio.Lock()
        self._lister = BackgroundReloader(self.app, self._list_or_warn, _REST)
        self._bars: dict[TaskTab, TabBar] = {}
        self._open: list[OpenWorkspace] = []  # of tasks
        self._branch = ""
        self.own = TaskTab("")
        self.front = self.own if first.workspace is home else TaskTab(first.task_name)
        self.all = list(dict.fromkeys((self.own, self.front)))
        self.front.mode = self.app.current_mode
        self.app.add_mode(self.front.mode, lambda: first)
        self._adopt(self.front, first)
        if self.front is self.own:
            self.own.was_shown = True
        else:
            self._open.append(first.workspace)
            self._wake(self.front, first)
        home.git.subscribe(self._lister.soon)
        home.config.changes.add(self._share_settings)
        self._lister.now()

    @property
    def view(self) -> MainScreen:
        assert self.front.view
        return self.front.view

    @property
    def can_switch(self) -> bool:
        """Whether the user may switch tabs now. A question may stay open in its tab, but no other dialog."""
        return len(self.app.screen_stack) - 1 <= min(self.view.questions, 1) and len(self.all) > 1

    async def named(self, name: str) -> TaskTab:
        """Return the named task's tab. Refuses a task that is missing or incomplete."""
        task = await self.home.git.tasks.get(name)
        if task.path == self.home.location.root:
            return self.own
        return self._tab_of(task.name)

    async def cycle(self, step: int) -> None:
        if len(self.all) < 2:
            raise Refused("There is no task yet. To start one, type /task and a prompt.")
        at = self.all.index(self.front)
        for tab in [*self.all[at + 1 :], *self.all[:at]][::step]:
            if tab.changing.locked():  # the keys would wait for it
                continue
            try:
                await self.show(tab)
                break
            except OxideError as error:  # it must not bar the way to those behind it
                self.view.tell(for_the_app(str(error)), "warning")

    async def show(self, tab: TaskTab) -> None:
        view = await self.open(tab)
        if tab is self.front or tab not in self.all:
            return
        self.view.in_front.clear()
        self.view.workers.cancel_group(self.view, "follow")
        self.app.clear_notifications()
        self.front, tab.failed = tab, False
        self.app.switch_mode(tab.mode)
        self._brought_forward(view)
        view.in_front.set()
        self._wake(tab, view)
        self._draw()

    async def open(self, tab: TaskTab) -> MainScreen:
        """Open a tab's workspace and screen if need be, without showing it."""
        if tab.view:
            return tab.view
        async with tab.changing:
            if tab.view is None:
                await self._mount(tab, await self.home.git.tasks.get(tab.name) if tab.name else None)
        assert tab.view
        return tab.view

    async def start(self, prompt: str, asker: TaskTab | None = None) -> None:
        """Start a task with `prompt` in a new tab, without switching: the user may be typing the next one."""
        source = (asker or self.own).view or self.view
        try:
            if self.home.watching:
                raise Refused("This window only watches. `oxide task start NAME` makes a task.")
            if not source.workspace.agent_name:
                raise Refused("No model is set, and a task needs one. /setup chooses it.")
            tab, task = await self._make(prompt)
        except (OxideError, OSError):
            source.chat.input.hand_back([prompt])
            raise
        view, config = await self.open(tab), source.workspace.config
        for key in _INHERITED:
            if config.source(key) == SESSION:
                view.workspace.config.set_for_session(key, config.value(key))
        for note in task.notes:
            view.tell(note)
        if tasks.needs_setup(self.home):
            view.jobs.add("tasks.setup", "Setting up", partial(self._set_up, view, task))
        view.workspace.planning = source.workspace.planning
        view.chat.show_planning(view.workspace.planning)
        general.say(view, prompt, steer=False)
        if asker:
            self.view.tell(f"Started task {task.name}. {key_for('next-tab')} goes to the next tab.")

    async def drop(self, tab: TaskTab) -> tuple[str, ...]:
        if tab.busy:
            raise Refused(f"Task {tab.name} is working. Wait for it, or stop it with Esc in its tab.")
        if was_in_front := tab is self.front:
            await self.show(self.own)
        try:
            async with tab.changing:
                await self._unmount(tab)
                notes = await run_to_completion(self.home.git.tasks.drop(tab.name))
                self.all = [each for each in self.all if each is not tab]
        except OxideError:
            if was_in_front:
                with suppress(OxideError):
                    await self.show(tab)
            raise
        self._draw()
        return notes

    async def list_again(self) -> None:
        async with self._listing:
            await self._list()

    async def _list(self) -> None:
        """Update the tabs from the list of tasks. A task that was made or dropped meanwhile is left alone."""
        known = list(self.all)
        settled = [tab for tab in known if tab.name and not tab.changing.locked()]
        ended = [tab for tab in known if tab.unlisted and not tab.busy]
        try:
            self._branch = (await self.home.git.status()).branch
            found = await self.home.git.tasks.list() if self.home.has_had_tasks else []
        finally:
            for tab in ended:
                tab.unlisted = False
        listed = {info.name: info for info in found if info.path != self.home.location.root}
        dropped = {tab.name for tab in known if tab not in self.all}
        for name, info in listed.items():
            if name not in dropped:
                self._tab_of(name).info = info
        gone = [tab for tab in settled if not (tab.name in listed or tab.view or tab.changing.locked())]
        self.all = [tab for tab in self.all if tab not in gone]
        self._draw()

    def at_work(self) -> list[str]:
        """The titles of the tabs in which work is under way."""
        return [self._title(tab) for tab in self.all if tab.busy]

    async def close(self) -> None:
        """Close all the tasks' workspaces at once. A failure in one leaves no other open."""
        self.home.jobs.interrupt()
        for outcome in await asyncio.gather(*(each.aclose() for each in self._open), return_exceptions=True):
            if outcome:
                raise outcome

    async def _make(self, prompt: str) -> tuple[TaskTab, OpenedTask]:
        async with self._naming, (tab := self._tab_of(await self.home.git.tasks.name_for(prompt))).changing:
            tab.starting = True
            self._draw()
            try:
                task = await run_to_completion(self.home.git.tasks.start(tab.name))
                await self._mount(tab, task)
            finally:
                tab.starting = False
                self._lister.now()
        return tab, task

    async def _set_up(self, view: MainScreen, task: OpenedTask, stop: StopSignal) -> None:
        for note in await stop.cancels(tasks.set_up(self.home, task, view.workspace)):
            view.tell(note)

    async def _mount(self, tab: TaskTab, task: OpenedTask | None) -> None:
        workspace, resume, welcome = self.home, None, ""
        if task:
            self._open.append(workspace := await tasks.open_in(self.home, task))
            if self.home.watching:
                workspace.only_watch()
                welcome = f"What an attached agent does in `{task.path}` shows here."
            else:
                resume = await asyncio.to_thread(tasks.session_of, workspace)
        view = MainScreen(workspace, resume, welcome, demo=self._demo, task_name=tab.name)
        view.in_front.clear()
        tab.mode = next(self._modes)
        self.app.add_mode(tab.mode, lambda: view)
        await self.app._init_mode(tab.mode)  # Textual would mount it only on switching to it
        await view.complete()
        self._adopt(tab, view)

    async def _unmount(self, tab: TaskTab) -> None:
        if view := tab.view:
            tab.view, tab.was_shown = None, False
            del self._bars[tab]
            await self.app.remove_mode(tab.mode)
            self._open.remove(view.workspace)
            await run_to_completion(view.workspace.aclose())

    def _adopt(self, tab: TaskTab, view: MainScreen) -> None:
        tab.view = view
        self._bars[tab] = TabBar(lambda at: attempt(self.app, self.show(self.all[at])))
        view.mount(self._bars[tab], after=view.status)
        view.asking.add(self._draw)
        view.workspace.updates.add(partial(self._hear, tab))
        if tab is not self.own:
            view.git.subscribe(lambda: None if tab.busy else self._lister.soon())
            view.workspace.config.changes.add(self.home.config.refresh)

    def _wake(self, tab: TaskTab, view: MainScreen) -> None:
        if not tab.was_shown:
            tab.was_shown = True
            attempt(view, view.start())
        if tab is not self.own:  # which is always followed
            attempt(view, view.workspace.follow(), replaces="follow")

    def _tab_of(self, name: str) -> TaskTab:
        if not (tab := next((tab for tab in self.all if tab.name == name), None)):
            self.all.append(tab := TaskTab(name))
        return tab

    def _hear(self, tab: TaskTab, update: events.Event | updates.Update) -> None:
        if isinstance(update, updates.JobFailed) or (isinstance(update, events.TurnEnded) and update.error):
            tab.failed = tab is not self.front
        elif isinstance(update, updates.JobRunning):
            if not update.doing:
                tab.unlisted = tab is not self.own
                self._lister.now()
            self._draw()

    def _share_settings(self) -> None:
        for workspace in self._open:
            workspace.config.refresh()

    async def _list_or_warn(self) -> None:
        try:
            await self.list_again()
        except (OxideError, OSError) as error:
            self.view.warn_once(str(error))
            self._draw()

    def _title(self, tab: TaskTab) -> str:
        return tab.name or self._branch or self.home.location.root.name

    def _draw(self) -> None:
        labels = [
            TabLabel(
                self._title(tab), tab.state, tab is self.front, tuple(tab.info.clashes if tab.info else ())
            )
            for tab in self.all
        ]
        self._bars[self.front].show(labels)
        if self.front.state == "clashing" and self.front.info:
            self.view.warn_once(clash_warning(self.front.info))
        self.view.refresh_bindings()
