"""Whether each agent is installed, attached and heard from, and what it still needs."""

import shutil
from pathlib import Path

from msgspec import Struct

from oxide_tui.attach import install
from oxide_tui.attach.agents import adapter_of
from oxide_tui.errors import OxideError
from oxide_tui.places import heard_file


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
    settings = {} if install.has_own_file(agent) else install.read_settings(agent)
    return adapter_of(agent).missing_step(settings, list(install.our_hooks(settings)), heard)


def _time(file: Path) -> float | None:
    try:
        return file.stat().st_mtime
    except OSError:
        return None
