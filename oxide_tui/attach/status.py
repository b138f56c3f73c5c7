"""Whether each agent is installed, attached and heard from, and what it still needs."""

import re
import shutil
import tomllib
from pathlib import Path

from msgspec import Struct

from oxide_tui.attach import install
from oxide_tui.errors import OxideError
from oxide_tui.places import heard_file

_TRUST_CODEX = (
    "Codex runs no hook until you trust it: start `codex`, type /hooks, and trust those of oxide_tui."
)
_TRUST_GEMINI = "Gemini CLI runs hooks only in folders that you have told it to trust."


class Status(Struct, frozen=True):
    installed: bool
    attached: bool
    heard: float | None
    step: str = ""  # what the user has yet to do


def status(agent: str) -> Status:
    installed, heard = bool(shutil.which(agent)), _time(Path(heard_file(agent)))
    try:
        change = install.detaching(agent)
        attached = change.old != change.new
        return Status(installed, attached, heard, _step(agent, heard) if attached else "")
    except OxideError as error:
        return Status(installed, False, heard, str(error))
    except OSError as error:
        return Status(installed, False, heard, f"Cannot read {error.filename}: {error.strerror}.")


def _step(agent: str, heard: float | None) -> str:
    change = install.attaching(agent)
    if change.old != change.new:
        return f"The hooks are not those that this copy of oxide writes. Run `oxide attach {agent}`."
    if agent == "opencode":
        return ""
    if agent == "codex":
        return _codex_step(change.file, heard)
    settings = install.read_settings(agent)
    if settings.get("disableAllHooks"):
        return f"Take `disableAllHooks` out of {change.file}."
    switches = settings.get("hooksConfig")
    if isinstance(switches, dict) and (
        switches.get("enabled") is False or "oxide" in str(switches.get("disabled"))
    ):
        return f"`hooksConfig` in {change.file} switches our hooks off."
    return _TRUST_GEMINI if agent == "gemini" and heard is None else ""


def _codex_step(hooks: Path, heard: float | None) -> str:
    """Codex keeps a hash of each trusted hook. We only read that it is there, and newer than the hook."""
    file = hooks.with_name("config.toml")
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        if settings.get("features", {}).get("hooks") is False:
            return f"Take `hooks = false` out of [features] in {file}."
        states = settings["hooks"]["state"]
        for event, number, place in install.our_hooks(install.read_settings("codex")):
            key = f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{number}:{place}"
            state = states.get(f"{hooks}:{key}") or states[f"{hooks.parent.resolve() / hooks.name}:{key}"]
            if not state["trusted_hash"] or state.get("enabled") is False:
                return _TRUST_CODEX
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return _TRUST_CODEX
    return "" if max(_time(file) or 0, heard or 0) >= (_time(hooks) or 0) else _TRUST_CODEX


def _time(file: Path) -> float | None:
    try:
        return file.stat().st_mtime
    except OSError:
        return None
