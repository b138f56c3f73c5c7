"""The files and folders that neither the model's tools nor its commands may see."""

import os
from pathlib import Path

from oxide_tui.config.folders import cache_folder, config_folder, state_folder
from oxide_tui.secrets import secret_patterns


def real_path(path: Path | str) -> Path:
    """`path` with symlinks resolved. Unlike `Path.resolve`, a loop does not raise."""
    return Path(os.path.realpath(path))


def user_config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def own_folders() -> list[Path]:
    return [real_path(folder) for folder in (config_folder(), state_folder(), cache_folder())]


def credential_paths() -> list[Path]:
    """The usual places of keys and tokens, whether or not they exist."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    places = [
        *(Path.home() / name for name in secret_patterns.PLACES_IN_HOME),
        *(user_config_home() / name for name in secret_patterns.PLACES_IN_CONFIG),
        *(data_home / name for name in secret_patterns.PLACES_IN_DATA),
        *(
            Path(part)
            for name in secret_patterns.PLACE_VARIABLES
            for part in os.environ.get(name, "").split(os.pathsep)
            if part
        ),
    ]
    return [real_path(place) for place in places]


def private_within(workspace: Path) -> list[Path]:
    """The private places inside `workspace`. Starting in a credential folder opens that one on purpose."""
    ours = [folder for folder in own_folders() if folder.is_relative_to(workspace)]
    return ours + [place for place in credential_paths() if workspace in place.parents]
