"""Opening the workspace that a command's arguments name, and running the command on it."""

import asyncio
import os
import signal
from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeVar

from oxide_tui.cli import event_loop
from oxide_tui.cli.output import errors
from oxide_tui.config import SETTINGS
from oxide_tui.config.values import from_text
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.opening import remake_if_removed
from oxide_tui.git.types.tasks import OpenedTask
from oxide_tui.session.commands import tasks
from oxide_tui.session.control.jobs import Work
from oxide_tui.session.control.signals import handling_signals
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace

T = TypeVar("T")
Status = Awaitable[int | None]
Handler = Callable[[Namespace], int | None]
_STARTS_A_TASK = ("run:run", "app:open_app", "wrap:wrap")  # the commands whose `--task` may name a new one


def settings_from_flags(options: Namespace) -> dict[str, Any]:
    found = {}
    for pair in options.settings:
        key, is_pair, text = pair.partition("=")
        if not is_pair:
            raise UsageError(f"-c takes KEY=VALUE, such as `-c commit.per=edit`, and not `{pair}`.")
        found[key.strip()] = from_text(key.strip(), text, "-c")
    found |= {key: value for key, value in vars(options).items() if key in SETTINGS}
    # Asking for a model by flag means the built-in agent, whatever config.toml says.
    return ({"agent": ""} if "model" in found else {}) | found


def workspace_for(options: Namespace, *, batch: bool = True) -> OpenWorkspace:
    if "task" in options:
        return _workspace_in_task(options, batch=batch)
    if options.handler.rpartition(":")[2] in ("undo", "rewind", "revert", "log"):
        remake_if_removed(options.folder)
    return OpenWorkspace(options.folder, settings_from_flags(options), batch=batch)


def _workspace_in_task(options: Namespace, *, batch: bool) -> OpenWorkspace:
    flags = settings_from_flags(options)
    home = OpenWorkspace(options.folder, flags, batch=True)

    async def find_task(stop: StopSignal) -> OpenedTask:
        ask = home.git.tasks.find if options.handler in _STARTS_A_TASK else home.git.tasks.get
        return await ask(options.task) or await start_task(home, stop, options.task, clean=False)

    folder = tasks.folder_in(home, run_on(home, find_task))
    return OpenWorkspace(folder, tasks.flags_in_task(flags), batch=batch)


async def start_task(workspace: OpenWorkspace, stop: StopSignal, name: str, clean: bool) -> OpenedTask:
    if workspace.config.settings.tasks.setup or workspace.config.proposed:
        from oxide_tui.cli.batch import BatchPrinter

        BatchPrinter(workspace)
    task = await tasks.start(workspace, stop, name, clean=clean)
    errors.line(f"Started task {task.name}, on the branch {task.branch}.", "bold")
    for note in task.notes:
        errors.line(note)
    return task


def pictures_given(options: Namespace) -> list[str]:
    """Return the paths given with `--image`, after checking that each can be sent."""
    paths = [os.path.realpath(Path(options.folder, each)) for each in getattr(options, "images", ())]
    for path in paths:
        from oxide_tui.agent.tools.pictures import read_picture

        try:
            read_picture(Path(path), path)
        except OxideError as error:
            raise UsageError(f"--image: {error}") from error
    return paths


def session_to_resume(options: Namespace, workspace: OpenWorkspace) -> str | None:
    if "resume" not in options and "newest" not in options:
        return None
    from oxide_tui.session.storage.catalog import SessionCatalog

    catalog = SessionCatalog(workspace.location.repository)
    wanted = options.resume if "resume" in options else catalog.to_continue(workspace.location.root)
    return catalog.resumable(wanted).id


def run_on(workspace: OpenWorkspace, work: Work[T], *, recover: bool = True) -> T:
    """Say what start-up found, do the work as the workspace's job, and close. A signal stops the job."""

    async def job(stop: StopSignal) -> T:
        found = await stop.cancels(workspace.git.recover()) if recover else ()
        for note in (*workspace.config.warnings, *found):
            errors.line(note, "yellow")
        return await work(stop)

    async def whole() -> T:
        soon = asyncio.get_running_loop().call_soon_threadsafe
        with handling_signals(
            lambda _: soon(workspace.jobs.interrupt), signal.SIGINT, signal.SIGTERM, signal.SIGHUP
        ):
            async with aclosing(workspace):
                return await workspace.jobs.run(job)

    return event_loop.run(whole())


def as_job(command: Callable[[Namespace, OpenWorkspace, StopSignal], Status]) -> Handler:
    """Make a handler of a command that runs as the workspace's job, and reacts to `stop` itself."""

    def handler(options: Namespace) -> int | None:
        workspace = workspace_for(options)
        return run_on(workspace, lambda stop: command(options, workspace, stop))

    return handler


def with_git(command: Callable[[Namespace, GitContext], Status]) -> Handler:
    """Make a handler of a command that needs only git, and that a signal may cancel at any point."""
    return as_job(lambda options, workspace, stop: stop.cancels(command(options, workspace.git)))
