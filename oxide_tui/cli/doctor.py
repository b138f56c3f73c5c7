"""`oxide doctor`."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator

from oxide_tui.agent.sandbox import sandbox_problem
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import context, with_git
from oxide_tui.config import Config
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.views import Check
from oxide_tui.llm import keys
from oxide_tui.llm.providers import provider_of
from oxide_tui.text import age, visible_name

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(options: Namespace) -> int:
    if options.file is not None and not options.restore:
        raise UsageError("--file goes with --restore ID. `oxide doctor --removed` lists the ids.")
    if options.removed or options.restore is not None:
        return _removed(options)
    try:
        git = context(options)
    except UsageError:
        raise
    except OxideError as error:
        checks = [Check("start", "problem", str(error))]
    else:
        checks = [*asyncio.run(_git_checks(git)), *_other_checks(git.config)]
    rows = [
        ((check.state, _COLOURS[check.state]), check.name, f"{check.finding}\n{check.remedy}".strip())
        for check in checks
    ]
    out.table(rows, ("", "bold", ""))
    return OxideError.exit_status if any(check.state == "problem" for check in checks) else 0


async def _git_checks(git: GitContext) -> list[Check]:
    try:
        notes = [Check("recovery", "warning", note) for note in await git.recover()]
    except OxideError as error:
        notes = [Check("recovery", "problem", str(error))]
    try:
        return [*await git.checks(), *notes]
    finally:
        await git.close()


def _other_checks(config: Config) -> Iterator[Check]:
    if not config.settings.sandbox.enabled:
        yield Check(
            "sandbox",
            "warning",
            "switched off",
            "Commands run with your rights. Set `sandbox.enabled = true`.",
        )
    elif problem := sandbox_problem():
        yield Check("sandbox", "warning", "not available, so every command asks", problem)
    else:
        yield Check("sandbox", "ok", "bubblewrap works")
    problem = keys.keyring_problem()
    yield (
        Check("keyring", "warning", "not available", problem)
        if problem
        else Check("keyring", "ok", "available")
    )
    yield from (Check("settings", "warning", warning) for warning in config.warnings)
    yield _agent(config) if config.settings.agent else _model("model", config.settings.model)
    if config.settings.weak_model not in ("", "none"):
        yield _model("weak model", config.settings.weak_model)


def _agent(config: Config) -> Check:
    from oxide_tui.agent.hosted.catalog import command_for

    try:
        return Check("agent", "ok", " ".join(command_for(config.settings.agent, config.settings)))
    except OxideError as error:
        return Check("agent", "problem", config.settings.agent, str(error))


def _model(label: str, name: str) -> Check:
    if not name:
        return Check(
            label, "warning", "not set", "Start `oxide` to choose one, or run `oxide config set model NAME`."
        )
    provider = provider_of(name)
    if provider is None or not provider.needs_key:
        return Check(label, "ok", f"{name} (not contacted)")
    if source := keys.key_sources().get(provider.name):
        return Check(label, "ok", f"{name}, with a key from the {source} (not contacted)")
    return Check(
        label,
        "problem",
        f"{name} has no key",
        f"Run `oxide auth set {provider.name}`, or set {provider.key_variable}.",
    )


@with_git
async def _removed(options: Namespace, git: GitContext) -> None:
    if options.restore is not None:
        only = git.location.from_root(options.file) if options.file else None
        for path in await git.restore(options.restore, only):
            out.line(f"Restored {visible_name(path)}")
        return
    removed = await git.removed()
    out.table(
        [(each.operation, age(each.time), visible_name(each.path)) for each in removed], ("bold", "dim", "")
    )
    hint = "`oxide doctor --restore ID [--file PATH]` writes them back, beside any file that is in the way."
    errors.line(hint if removed else "No undo has removed anything here.", "dim")
