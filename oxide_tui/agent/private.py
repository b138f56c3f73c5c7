"""The files and folders that neither the model's tools nor its commands may see."""

import os
from pathlib import Path

from oxide_tui.config.folders import cache_folder, config_folder, state_folder

_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".pki", ".Xauthority"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token"),
    *(".aws", ".azure", ".kube", ".docker", ".oci", ".terraform.d/credentials.tfrc.json"),
    *(".npmrc", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".claude", ".claude.json", ".codex", ".gemini", ".aider.conf.yml", ".cache/huggingface/token"),
    *(".mozilla", ".thunderbird"),
)
_IN_CONFIG = (
    *("gh", "hub", "glab-cli", "github-copilot", "git/credentials"),
    *("gcloud", "doctl", "rclone", "op", "sops", "containers/auth.json"),
    *("google-chrome", "chromium"),
)
_IN_DATA = ("keyrings", "kwalletd", "python_keyring", "uv/credentials", "opencode/auth.json")
_NAMED_BY = (
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "XAUTHORITY", "NETRC", "KUBECONFIG", "DOCKER_CONFIG"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "GH_CONFIG_DIR"),
)


def real(path: Path | str) -> Path:
    """`path` with symlinks resolved. Unlike `Path.resolve`, a loop does not raise."""
    return Path(os.path.realpath(path))


def user_config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def own_folders() -> list[Path]:
    return [real(folder) for folder in (config_folder(), state_folder(), cache_folder())]


def credentials() -> list[Path]:
    """The usual places of keys and tokens, whether or not they exist."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    places = [
        *(Path.home() / name for name in _IN_HOME),
        *(user_config_home() / name for name in _IN_CONFIG),
        *(data_home / name for name in _IN_DATA),
        *(Path(part) for name in _NAMED_BY for part in os.environ.get(name, "").split(os.pathsep) if part),
    ]
    return [real(place) for place in places]


def private_within(workspace: Path) -> list[Path]:
    """The private places inside `workspace`. Starting in a credential folder opens that one on purpose."""
    ours = [folder for folder in own_folders() if folder.is_relative_to(workspace)]
    return ours + [place for place in credentials() if workspace in place.parents]
