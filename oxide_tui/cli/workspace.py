"""From parsed arguments to the settings and the `GitContext` that a command works on."""

import asyncio
import signal
from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

from oxide_tui.cli.output import errors
from oxide_tui.cli.signals import handling
from oxide_tui.config import SETTINGS, Config
from oxide_tui.config.values import from_text
from oxide_tui.errors import Interrupted, Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.program.location import locate

if TYPE_CHECKING:
    from oxide_tui.llm.model import Models


def flags(options: Namespace) -> dict[str, Any]:
    found = {}
    for pair in options.settings:
        key, is_pair, text = pair.partition("=")
        if not is_pair:
            raise UsageError(f"-c takes KEY=VALUE, such as `-c commit.per=edit`, and not `{pair}`.")
        found[key.strip()] = from_text(key.strip(), text, "-c")
    found |= {key: value for key, value in vars(options).items() if key in SETTINGS}
    # Asking for a model by flag means the built-in agent, whatever config.toml says.
    return ({"agent": ""} if "model" in found else {}) | found


def context(options: Namespace, *, batch: bool = True) -> GitContext:
    location = locate(options.folder)
    return GitContext(location, Config(location.root, location.repository, flags(options), batch=batch))


def models_for(git: GitContext) -> "Models":
    from oxide_tui.llm.litellm_models import LitellmModels

    return LitellmModels(lambda: git.config.settings)


def session_to_resume(options: Namespace, git: GitContext) -> str | None:
    if "resume" not in options and "newest" not in options:
        return None
    from oxide_tui.session.catalog import Catalog

    catalog = Catalog(git.location.repository)
    if "resume" in options:
        return catalog.resumable(options.resume).id
    if newest := catalog.list(limit=1):
        return catalog.resumable(newest[0].id).id
    raise Refused("There is no session to continue in this repository. Start without --continue.")


def run_on(git: GitContext, work: Callable[[], Awaitable[int | None]]) -> int:
    """Say what start-up found, do the work, and close. A signal to stop cancels the work, once."""

    async def started() -> int:
        for note in (*git.config.warnings, *await git.recover()):
            errors.line(note, "yellow")
        return await work() or 0

    async def whole() -> int:
        task = asyncio.create_task(started())

        def stop(_number: int) -> None:
            task.get_loop().call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        with handling(stop, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            try:
                return await task
            except asyncio.CancelledError:
                raise Interrupted from None
            finally:
                await git.close()

    return asyncio.run(whole())


def with_git(command: Callable[[Namespace, GitContext], Awaitable[int | None]]) -> Callable[[Namespace], int]:
    @wraps(command)
    def handler(options: Namespace) -> int:
        git = context(options)
        return run_on(git, lambda: command(options, git))

    return handler
