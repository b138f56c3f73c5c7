"""`oxide doctor`."""

from argparse import Namespace
from collections.abc import Iterator

from oxide_tui.agent.sandbox import sandbox_problem
from oxide_tui.base.text import age, did_you_mean, sentences, visible_name
from oxide_tui.cli import event_loop
from oxide_tui.cli.commands.attach import agent_checks
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.workspace import with_git, workspace_for
from oxide_tui.config import LayeredConfig, Settings
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.types.views import HealthCheck
from oxide_tui.llm import keys
from oxide_tui.llm.endpoint import find_endpoint
from oxide_tui.llm.providers import PROVIDERS, provider_of
from oxide_tui.system.log import log_file

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor(options: Namespace) -> int | None:
    if options.file is not None and not options.restore:
        raise UsageError("--file goes with --restore ID. `oxide doctor --removed` lists the ids.")
    if options.removed or options.restore is not None:
        return _removed(options)
    try:
        workspace = workspace_for(options)
    except UsageError:
        raise
    except OxideError as error:
        checks = [HealthCheck("start", "problem", str(error))]
    else:
        checks = event_loop.run(_git_checks(workspace.git, options.repair))
        checks += [*_other_checks(workspace.config), *agent_checks(workspace.config, repair=options.repair)]
    checks.append(HealthCheck("log", "ok", str(log_file())))
    rows = [
        ((check.state, _COLOURS[check.state]), check.name, f"{check.finding}\n{check.remedy}".strip())
        for check in checks
    ]
    out.table(rows, ("", "bold", ""))
    return OxideError.exit_status if any(check.state == "problem" for check in checks) else 0


async def _git_checks(git: GitContext, repair: bool) -> list[HealthCheck]:
    try:
        notes = [HealthCheck("recovery", "warning", note) for note in await git.recover()]
        notes += [HealthCheck("repair", "warning", line) for line in (await git.repair() if repair else ())]
    except OxideError as error:
        notes = [HealthCheck("recovery", "problem", str(error))]
    try:
        return [*await git.checks(), *notes]
    finally:
        await git.close()


def _other_checks(config: LayeredConfig) -> Iterator[HealthCheck]:
    if not config.settings.sandbox.enabled:
        remedy = "Commands can change anything that you can. Set `sandbox.enabled = true`."
        yield HealthCheck("sandbox", "warning", "switched off", remedy)
    elif problem := sandbox_problem():
        yield HealthCheck("sandbox", "warning", "not available, so every command asks", problem)
    else:
        yield HealthCheck("sandbox", "ok", "bubblewrap works")
    if problem := keys.keyring_problem():
        yield HealthCheck("keyring", "warning", "not available", problem)
    else:
        yield HealthCheck("keyring", "ok", "available")
    yield from (HealthCheck("settings", "warning", warning) for warning in config.warnings)
    yield from _addresses(config.settings)
    yield _agent(config) if config.settings.agent else _model("model", config.settings.model, config.settings)
    if config.settings.weak_model not in ("", "none"):
        yield _model("weak model", config.settings.weak_model, config.settings)


def _addresses(settings: Settings) -> Iterator[HealthCheck]:
    """Warn of each `api_bases` entry that no provider or model uses.

    Under a misspelt name an address does nothing, and code goes to the provider's own server.
    """
    in_use = {name.partition("/")[0] for name in (settings.model, settings.weak_model)}
    for name in settings.api_bases:
        if name not in in_use and not provider_of(f"{name}/"):
            remedy = sentences(did_you_mean(name, PROVIDERS, "`api_bases.{}`"), "It must name a provider.")
            yield HealthCheck("settings", "warning", f"no model that is set uses `api_bases.{name}`", remedy)


def _agent(config: LayeredConfig) -> HealthCheck:
    from oxide_tui.agent.hosted.known_agents import command_for

    try:
        return HealthCheck("agent", "ok", " ".join(command_for(config.settings.agent, config.settings)))
    except OxideError as error:
        return HealthCheck("agent", "problem", config.settings.agent, str(error))


def _model(label: str, name: str, settings: Settings) -> HealthCheck:
    if not name:
        return HealthCheck(
            label, "warning", "not set", "Start `oxide` to choose one, or run `oxide config set model NAME`."
        )
    if (provider := provider_of(name)) is None:
        remedy = f"litellm may still support it. The tested providers are {', '.join(PROVIDERS)}."
        return HealthCheck(label, "warning", f"{name} starts with no provider that oxide knows", remedy)
    try:
        endpoint = event_loop.run(find_endpoint(name, name, settings))
    except OxideError as error:
        return HealthCheck(label, "problem", name, str(error))
    source = keys.key_sources().get(provider.name)
    key = f", with a key from the {source}" if source else ""
    return HealthCheck(label, "ok", f"{name} on {endpoint.title}{key}; not contacted")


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
