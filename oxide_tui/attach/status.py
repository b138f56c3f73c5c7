"""Whether each agent is installed, attached and heard from, and what it still needs."""

import glob
import shutil
from pathlib import Path

from msgspec import Struct

from oxide_tui.attach import attaching, install
from oxide_tui.attach.agents import adapter_of
from oxide_tui.base.places import last_hook_file
from oxide_tui.base.text import age
from oxide_tui.errors import OxideError

_SILENT_SECONDS = 3600  # an agent may read for long, or tidy its own files, with no hook


class AgentStatus(Struct, frozen=True):
    installed: bool
    attached: bool
    heard: float | None
    step: str = ""  # what the user has yet to do
    is_broken: bool = False  # it is meant to be recorded, and is not
    can_be_repaired: bool = False  # by attaching again


def is_installed(agent: str) -> bool:
    return any(map(shutil.which, adapter_of(agent).programs or [agent]))


def is_attached(agent: str) -> bool:
    try:
        change = install.detaching(agent)
    except (OxideError, OSError):
        return False
    return change.old != change.new


def status(agent: str) -> AgentStatus:
    facts = is_installed(agent), is_attached(agent), _time(last_hook_file(agent))
    try:
        return AgentStatus(*facts, *_trouble(agent, facts[2]))
    except OxideError as error:
        return AgentStatus(*facts, str(error))
    except OSError as error:
        return AgentStatus(*facts, f"Cannot read {error.filename}: {error.strerror}.")


def _trouble(agent: str, heard: float | None) -> tuple[str, bool, bool]:
    """Return the last three fields of an `AgentStatus`."""
    adapter, hooks = adapter_of(agent), install.detaching(agent)
    again = f"Run `oxide attach {agent}`, or `oxide doctor --repair`."
    if hooks.old == hooks.new:
        is_lost = attaching.has_own_files(agent)
        return f"Our hooks have gone from {hooks.file}. {again}" * is_lost, is_lost, is_lost
    if (python := install.hooked_python(agent)) and not shutil.which(python):
        return f"The hooks start {python}, which has moved, so nothing is recorded. {again}", True, True
    if attaching.changes_to_attach(agent):
        return f"The hooks or the skill are not those that this copy of oxide writes. {again}", False, True
    settings = {} if install.has_own_file(agent) else install.read_settings(agent)
    step = adapter.missing_step(settings, list(install.our_hooks(settings)), heard)
    used = max(filter(None, map(_time, glob.glob(adapter.usage_files()))), default=0)  # noqa: PTH207
    if used < (heard or _time(str(hooks.file)) or 0) + _SILENT_SECONDS:
        return step, False, False
    when = "just now" if age(used) == "now" else f"{age(used)} ago"
    advice = step or "Restart it, and check that no setting or flag switches its hooks off."
    return (
        f"Its hooks have gone silent: {adapter.title} was used {when}, and none ran. {advice}",
        False,
        False,
    )


def _time(file: str) -> float | None:
    try:
        return Path(file).stat().st_mtime
    except OSError:
        return None
