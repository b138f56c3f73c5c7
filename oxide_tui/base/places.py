"""Where state is kept. A hook asks at every tool call, so this loads neither pathlib nor platformdirs."""

import os
import sys


def oxide_home() -> str | None:
    home = os.path.expanduser(os.environ.get("OXIDE_HOME", ""))
    if not home or os.path.isabs(home):
        return home or None
    return os.path.join(os.getcwd(), home)


def _user_home() -> str:
    """Return the home folder. A relative HOME is ignored: it would put state in the current folder."""
    home = os.environ.get("HOME", "")
    if os.path.isabs(home):
        return home
    import pwd

    return pwd.getpwuid(os.getuid()).pw_dir


def state_folder() -> str:
    if home := oxide_home():
        return os.path.join(home, "state")
    states = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(states):
        usual = "Library/Application Support" if sys.platform == "darwin" else ".local/state"
        states = os.path.join(_user_home(), usual)
    return os.path.join(states, "oxide")


def is_read_only(folder: "str | os.PathLike[str]") -> bool:
    """Say whether a folder is there and cannot be written, as the state folder is in an agent's sandbox."""
    return not os.access(folder, os.W_OK) and os.path.isdir(folder)


def touch(file: str) -> None:
    """Create the file and its folders for the owner alone, or update its modification time."""
    if not os.path.exists(file):
        mask = os.umask(0o077)
        try:
            os.makedirs(os.path.dirname(file), exist_ok=True)
            open(file, "ab").close()
        finally:
            os.umask(mask)
    os.utime(file)


def last_hook_file(agent: str) -> str:
    """Return the file whose modification time says when a hook of `agent` last ran."""
    return os.path.join(state_folder(), "attached", agent)
