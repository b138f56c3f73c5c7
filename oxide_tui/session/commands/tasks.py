"""Working in a task: starting it with its setup command, and opening a workspace there."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from oxide_tui.errors import OxideError
from oxide_tui.git.types.tasks import OpenedTask
from oxide_tui.session.control.stop import StopSignal, run_to_completion
from oxide_tui.session.workspace import OpenWorkspace

_SETUP = "tasks.setup"


async def start(workspace: OpenWorkspace, stop: StopSignal, name: str, *, clean: bool = False) -> OpenedTask:
    """Start a task and run its setup command. If the setup fails, the task stays.

    `workspace` is the user's, and shows the setup's questions and output.
    """
    task = await run_to_completion(workspace.git.tasks.start(name, clean=clean))
    if needs_setup(workspace):
        return replace(task, notes=(*task.notes, *await stop.cancels(set_up(workspace, task, workspace))))
    return task


def needs_setup(workspace: OpenWorkspace) -> bool:
    return bool(workspace.config.settings.tasks.setup) or _SETUP in workspace.config.proposed


def folder_in(workspace: OpenWorkspace, task: OpenedTask) -> Path:
    """Return the task's folder that matches the one that the user is in."""
    folder = task.path / workspace.location.prefix
    return folder if folder.is_dir() and folder.resolve() == folder else task.path


def flags_in_task(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings for a task: commit each turn on the task's own branch, and do not push."""
    return {"commit.auto": True, "push.auto": False, **flags, "commit.branch": False}


async def open_in(workspace: OpenWorkspace, task: OpenedTask) -> OpenWorkspace:
    """Open a workspace in a task, with the same flags and model process.

    The caller closes it, and must do so before the task is dropped.
    """
    folder, flags = folder_in(workspace, task), flags_in_task(workspace.config.flags)
    opened = await asyncio.to_thread(OpenWorkspace, folder, flags)
    opened.share_models_of(workspace)
    return opened


def session_of(workspace: OpenWorkspace) -> str | None:
    """Return the id of the newest conversation that was held in this task, if any."""
    from oxide_tui.session.storage.catalog import SessionCatalog

    try:
        catalog = SessionCatalog(workspace.location.repository)
        info = catalog.get(catalog.to_continue(workspace.location.root))
    except OxideError:
        return None
    return info.id if Path(info.workspace).is_relative_to(workspace.location.root) else None


async def set_up(workspace: OpenWorkspace, task: OpenedTask, shown_in: OpenWorkspace) -> tuple[str, ...]:
    from oxide_tui.agent.commands.shell import MAX_SECONDS, ShellCommand
    from oxide_tui.agent.events import Notice
    from oxide_tui.agent.protocol import AgentHost
    from oxide_tui.session.control.approvals import ApprovalGate
    from oxide_tui.session.control.unrecorded_host import UnrecordedHost

    approvals = ApprovalGate(shown_in.questions, workspace.config)
    await approvals.ask_about_proposed(_SETUP, "to run in each new task")
    if not (line := workspace.config.settings.tasks.setup):
        return ()

    settings, common = workspace.config.settings, workspace.location.common_folder
    assert common
    host = UnrecordedHost(task.path, task.path, settings, shown_in.updates.tell, approvals.ask, [common])
    command = ShellCommand(cast(AgentHost, host), "setup", line, task.path, MAX_SECONDS)
    shown_in.updates.tell(Notice(f"Setting up task {task.name}: {line}"))
    try:
        if reach := await command.reach_for_users_command():
            await command.run(reach)
    except OxideError as error:
        command.remark = str(error).partition("\n")[0]
    finally:
        notes = await run_to_completion(workspace.git.tasks.adopt_setup(task.name))
    if command.status != 0:
        why = f"exited with status {command.status}" if command.status else "did not run to its end"
        raise OxideError(
            f"Task {task.name} is started, but `{_SETUP}` {why}. {command.remark}".rstrip()
            + f"\nFinish the setup by hand in {task.path}, or drop the task."
        )
    return notes
