"""`oxide attach`, `oxide detach`, and their lines in `oxide doctor`."""

import difflib
from argparse import Namespace
from collections.abc import Iterator

from oxide_tui.attach import install
from oxide_tui.attach.agents import AGENTS, adapter_of
from oxide_tui.attach.status import Status, status
from oxide_tui.cli.output import errors, out
from oxide_tui.config import Config
from oxide_tui.errors import UsageError
from oxide_tui.git.types.views import Check
from oxide_tui.text import age


def attach(options: Namespace) -> int:
    agent = options.attached
    if agent is None:
        if options.dry_run:
            raise UsageError(f"--dry-run goes with an agent: {', '.join(AGENTS)}.")
        return _show_all()
    change, title = install.attaching(agent), adapter_of(agent).title
    if change.old == change.new:
        out.line(f"{title} is already attached, in {change.file}.")
    elif options.dry_run:
        return _show(change)
    else:
        install.check_command()
        change.make()
        out.line(f"Attached {title}, in {change.file}.")
        out.line("From its next start each prompt is a turn, which `oxide undo` takes back.")
    now = status(agent)
    if not now.installed:
        out.line(f"`{agent}` is not on your PATH. The hooks are there for when it is.", "dim")
    if now.step:
        out.line(now.step, "yellow")
    return 0


def detach(options: Namespace) -> int:
    change, title = install.detaching(options.attached), adapter_of(options.attached).title
    if change.old == change.new:
        out.line(f"{title} is not attached: there is no hook of ours in {change.file}.")
    elif options.dry_run:
        return _show(change)
    else:
        change.make()
        out.line(f"Detached {title}, from {change.file}. Its recorded turns can still be undone.")
    return 0


def hook(options: Namespace) -> int:
    """Run `oxide hook` when a flag comes before `hook`. Otherwise `main` runs it directly."""
    from oxide_tui.attach.hook import main

    return main(options.attached)


def agent_checks(config: Config) -> Iterator[Check]:
    for agent in AGENTS:
        now = status(agent)
        step = now.step
        if now.attached and not config.settings.attach.record:
            step = "Nothing is recorded here, because `attach.record` is false."
        if now.installed or now.attached:
            offer = "" if now.attached else f"`oxide attach {agent}` gives its prompts an undo."
            yield Check(agent, "warning" if step else "ok", _finding(now), step or offer)


def _show_all() -> int:
    found = {agent: status(agent) for agent in AGENTS}
    out.table([(agent, f"{_finding(now)}\n{now.step}".strip()) for agent, now in found.items()], ("bold", ""))
    if not any(now.attached for now in found.values()):
        errors.line("`oxide attach AGENT` gives each prompt in that agent's own app an undo.", "dim")
    return 0


def _finding(now: Status) -> str:
    words = ["installed" if now.installed else "not installed"]
    if now.attached:
        when = age(now.heard) if now.heard else None
        heard = "last heard from " + ("just now" if when == "now" else f"{when} ago")
        words += ["attached", heard if when else "not heard from yet"]
    elif now.installed:
        words.append("not attached")
    return ", ".join(words)


def _show(change: install.Change) -> int:
    old, new = ((text or "").splitlines() for text in (change.old, change.new))
    for line in difflib.unified_diff(old, new, str(change.file), str(change.file), lineterm=""):
        out.line(line, {"+": "green", "-": "red"}.get(line[0], ""))
    errors.line("Nothing was changed.", "dim")
    return 0
