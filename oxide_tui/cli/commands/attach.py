"""`oxide attach`, `oxide detach`, and their lines in `oxide doctor`."""

import difflib
from argparse import Namespace
from collections.abc import Callable, Iterator

from oxide_tui.attach import attaching, install
from oxide_tui.attach.agents import AGENTS, adapter_of
from oxide_tui.attach.status import AgentStatus, is_attached, is_installed, status
from oxide_tui.base.text import age
from oxide_tui.cli.output import errors, out
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git.types.views import HealthCheck
from oxide_tui.system.log import explained


def attach(options: Namespace) -> int:
    if options.status_line and not (options.attached and adapter_of(options.attached).has_status_line):
        offered = (agent for agent in AGENTS if adapter_of(agent).has_status_line)
        raise UsageError(f"--status-line goes with {' or '.join(offered)}.")
    if options.all:
        agents = list(filter(is_installed, AGENTS))
        if not agents:
            raise Refused(f"No agent is on your PATH. Name one to attach it anyway: {', '.join(AGENTS)}.")
    elif options.attached:
        agents = [options.attached]
    elif options.dry_run:
        raise UsageError(f"--dry-run goes with --all or an agent: {', '.join(AGENTS)}.")
    else:
        return _show_all()
    if not options.dry_run:
        install.check_command()
    result = _for_each(agents, lambda agent: _attach(agent, options))
    if options.dry_run:
        errors.line("Nothing was changed.", "dim")
    elif any(map(is_attached, agents)):
        out.line("Restart the agent. From then on, `oxide undo` takes back its last prompt.")
    return result


def _attach(agent: str, options: Namespace) -> None:
    adapter, file = adapter_of(agent), install.settings_file(agent)
    changes = attaching.changes_to_attach(agent, status_line=options.status_line)
    if not changes:
        out.line(f"{adapter.title} is already attached, in {file}.")
    elif options.dry_run:
        return _show(changes)
    else:
        attaching.attach(agent, changes)
        out.line(f"Attached {adapter.title}, in {file}. In its chat, type `{adapter.typed_as}`.")
        if adapter.has_status_line and "statusLine" not in install.read_settings(agent):
            out.line(f"`oxide attach {agent} --status-line` shows what is unread below its input.", "dim")
    for own in attaching.files_in_the_way(agent):
        out.line(f"{own} was not written by oxide, so it was left alone.", "yellow")
    now = status(agent)
    if not now.installed:
        out.line(f"`{agent}` is not on your PATH. The hooks will work once you install it.", "dim")
    if now.step:
        out.line(now.step, "yellow")
    return None


def detach(options: Namespace) -> int:
    def detach_one(agent: str) -> None:
        title, file = adapter_of(agent).title, install.settings_file(agent)
        if not (changes := attaching.changes_to_detach(agent)):
            out.line(f"{title} is not attached: oxide has no hook in {file}.")
        elif options.dry_run:
            _show(changes)
        else:
            attaching.detach(agent, changes)
            out.line(f"Detached {title}, from {file}. Its recorded turns can still be undone.")

    agents = [options.attached]
    if options.all:
        agents = [agent for agent in AGENTS if is_attached(agent) or attaching.has_own_files(agent)]
    result = _for_each(agents, detach_one)
    if options.dry_run or not agents:
        errors.line("Nothing was changed." if agents else "No agent is attached.", "dim")
    return result


def _for_each(agents: list[str], act: Callable[[str], None]) -> int:
    """Go on after an agent whose settings cannot be changed, and return the exit status."""
    statuses = []
    for agent in agents:
        try:
            act(agent)
        except (OxideError, OSError) as error:
            errors.line(str(failure := explained(error)), "red")
            statuses.append(failure.exit_status)
    # A refusal's status says that nothing was changed.
    return max(statuses, default=0) if len(statuses) in (0, len(agents)) else OxideError.exit_status


def hook(options: Namespace) -> int:
    """Run `oxide hook` when a flag comes before `hook`. Otherwise `main` runs it directly."""
    from oxide_tui.attach.hook import main

    return main(options.attached)


def agent_checks(config: LayeredConfig, *, repair: bool) -> Iterator[HealthCheck]:
    for agent in AGENTS:
        now = status(agent)
        if repair and now.can_be_repaired:
            try:
                install.check_command()
                attaching.attach(agent, attaching.changes_to_attach(agent))
                yield HealthCheck(
                    "repair", "warning", f"{adapter_of(agent).title} was attached anew. Restart it."
                )
            except (OxideError, OSError) as error:
                yield HealthCheck("repair", "problem", str(explained(error)))
            now = status(agent)
        step = now.step
        if now.attached and not config.settings.attach.record:
            step = "Nothing is recorded here, because `attach.record` is false."
        if now.installed or now.attached or now.is_broken:
            offer = "" if now.attached else f"`oxide attach {agent}` records it, so you can undo its prompts."
            yield HealthCheck(
                agent,
                "problem" if now.is_broken else "warning" if step else "ok",
                _finding(now),
                step or offer,
            )


def _show_all() -> int:
    found = {agent: status(agent) for agent in AGENTS}
    out.table([(agent, f"{_finding(now)}\n{now.step}".strip()) for agent, now in found.items()], ("bold", ""))
    if not any(now.attached for now in found.values()):
        errors.line("`oxide attach --all` records your agents, so that you can undo any prompt.", "dim")
    return 0


def _finding(now: AgentStatus) -> str:
    words = ["installed" if now.installed else "not installed"]
    if now.attached:
        when = age(now.heard) if now.heard else None
        heard = "last heard from " + ("just now" if when == "now" else f"{when} ago")
        words += ["attached", heard if when else "not heard from yet"]
    elif now.installed:
        words.append("not attached")
    return ", ".join(words)


def _show(changes: list[install.SettingsChange]) -> None:
    for change in changes:
        old, new = ((text or "").splitlines() for text in (change.old, change.new))
        for line in difflib.unified_diff(old, new, str(change.file), str(change.file), lineterm=""):
            out.line(line, {"+": "green", "-": "red"}.get(line[0], ""))
