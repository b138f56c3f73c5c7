"""What the user should know about this folder and machine before the first turn."""

import asyncio

from oxide_tui.git import GitContext
from oxide_tui.session.switches import NO_REPOSITORY


def _sandbox_problem() -> str | None:
    from oxide_tui.agent.sandbox import sandbox_problem

    return sandbox_problem()


async def at_start(git: GitContext) -> list[str]:
    notes = [] if git.location.git_folder else [NO_REPOSITORY]
    if not git.config.settings.sandbox.enabled:
        notes.append("The sandbox is turned off, so the model's commands run with your rights.")
    elif problem := await asyncio.to_thread(_sandbox_problem):
        notes.append(f"{problem} Until then, each of the model's commands asks first.")
    if await git.untrusted_hooks():
        notes.append("A turn changed a git hook, so commits wait until you agree to run it. /hooks shows it.")
    return notes
