"""Recognising secrets: by a file's name, by a variable's name, and by their shape in text.

This is the only list of each. Commits, the sandbox, the logs and the masking all ask here.
"""

import os
import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cache

HIDDEN = "[hidden]"
_HIDDEN_KEY = "[provider key]"
keys_from_keyring: set[str] = set()  # those read so far: reading the others might prompt the user

# Variables that sign the user in to a provider or another service.
_KEY_VARIABLE = re.compile(
    r"(.*_)?(API_?KEY|(AUTH|ACCESS)?TOKEN|PAT|CLIENT_SECRET|(SECRET_)?ACCESS_KEY(_ID)?)"
    r"|AWS_BEARER_TOKEN_BEDROCK|AZURE_PASSWORD|TWINE_PASSWORD|UV_PUBLISH_PASSWORD|VERTEX(AI)?_CREDENTIALS"
)
# Variables that a project's own programs tend to need, such as the password of its database.
_PASSWORD_VARIABLE = re.compile(
    r".*(PASSWORD|PASSWD|PASSPHRASE|SECRET)|.*_(PASS|PWD)|(.*_)?(SECRET|PRIVATE|SIGNING|ENCRYPTION)_KEY(_BASE)?"
)

# Files of credentials that tools keep in the home folder. They are secret in any other folder too.
_CREDENTIAL_FILES = (
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token", ".Xauthority", ".claude.json"),
    *(".npmrc", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".terraform.d/credentials.tfrc.json", ".cache/huggingface/token"),
)
# Folders of the home folder, each with its files that hold keys. A project may have a folder of the same
# name, such as `.claude`, and there only those files are secret.
_CREDENTIAL_FOLDERS = {
    ".ssh": ("id_*",),
    ".gnupg": ("*",),
    ".password-store": (),  # encrypted, and usually kept in git
    ".pki": ("*",),
    ".aws": ("credentials", "sso/*"),
    ".azure": ("*token*",),
    ".kube": ("config",),
    ".docker": ("config.json",),
    ".oci": ("sessions/*",),
    ".claude": (".credentials.json",),
    ".codex": ("auth.json",),
    ".gemini": ("oauth_creds.json",),
    ".mozilla": ("*",),
    ".thunderbird": ("*",),
}
PLACES_IN_HOME = (*_CREDENTIAL_FILES, *_CREDENTIAL_FOLDERS, ".aider.conf.yml")
PLACES_IN_CONFIG = (
    *("gh", "hub", "glab-cli", "github-copilot", "git/credentials"),
    *("gcloud", "doctl", "rclone", "op", "sops", "containers/auth.json"),
    *("google-chrome", "chromium"),
)
PLACES_IN_DATA = ("keyrings", "kwalletd", "python_keyring", "uv/credentials", "opencode/auth.json")
PLACE_VARIABLES = (
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "XAUTHORITY", "NETRC", "KUBECONFIG", "DOCKER_CONFIG"),
    *("AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "GH_CONFIG_DIR"),
)
# Each is matched against the end of a path.
SECRET_FILE_PATTERNS = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".htpasswd"),
    *("id_rsa", "id_dsa", "id_ecdsa*", "id_ed25519*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore"),
    *("credentials", "credentials.json", "secrets.json", "secrets.y*ml", "secrets.toml"),
    *("*.tfstate", "*.tfstate.backup"),
    *_CREDENTIAL_FILES,
    *(f"{folder}/{name}" for folder, names in _CREDENTIAL_FOLDERS.items() for name in names),
    *(f".config/{place}{inside}" for place in PLACES_IN_CONFIG for inside in ("", "/*")),
    *(f".local/share/{place}{inside}" for place in PLACES_IN_DATA for inside in ("", "/*")),
)
_HARMLESS_WORDS = {"example", "sample", "template", "dist", "pub"}

# Only with some key material after it: code that parses keys names the first line too.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s+-]){1,9}[\w+/=:-]{4}"
    r"(?:(?!-----END )[\s\S]){0,8000}+(?:-----END [A-Z0-9 ]+-----)?"
)
_PROVIDER_KEYS = r"AIza[\w-]{35}|gsk_\w{40,}|xai-\w{40,}"
# After an escaped line break too, as in JSON.
_PROVIDER_KEY = re.compile(rf"(?:(?<![\w-])|(?<=\\[nt]))(?:sk-[\w-]{{32,}}|{_PROVIDER_KEYS})", re.ASCII)
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}|[sr]k_live_\w{16,}|xox[abeprs]-[\w-]{10,}|npm_[A-Za-z0-9]{30,}"
    r"|pypi-[\w-]{50,}|hf_[A-Za-z0-9]{30,}|SG\.[\w-]{20,}\.[\w-]{20,}|"
    rf"{_PROVIDER_KEYS}|eyJ[\w-]{{10,2000}}\.eyJ[\w-]{{10,4000}}\.[\w-]{{10,}})",
    re.ASCII,
)
_WORD = r"(?:password|passwd|passphrase|pwd|secret|token|api[ _-]?key|access[_-]?key|secret[_-]?key)"
# The first group of each is kept, and the rest hidden.
_LABELLED = (
    re.compile(r"(://[^\s:/@]{0,200}:)[^\s/]{1,200}(?=@)"),
    re.compile(
        rf"""({_WORD}["']? {{0,3}}(?:[:=]|\bis\b|\bto\b)? {{0,3}}(["'`]))[^\s"'`][^\n"'`]{{2,200}}(?=\2)""",
        re.I,
    ),
    re.compile(rf"""({_WORD}(?:=|: ?))[^\s"'`=][^\s"'`]{{3,200}}""", re.I),
    # In prose a value is told from an ordinary word by its digits or signs.
    re.compile(rf"({_WORD}(?: =| is| to)? )(?=\S{{0,200}}[\d!@#$%^&*])\S{{6,200}}", re.I),
    re.compile(r"(\b(?:Bearer|Authorization: Basic) )[\w.~+/=-]{12,}", re.I),
)


def has_secret_name(path: str) -> bool:
    """Whether a file of this name or path usually holds secrets. `.env` does, and `.env.example` does not."""
    parts = path.lower().split("/")
    if not _HARMLESS_WORDS.isdisjoint(parts[-1].split(".")):
        return False
    names, paths = _secret_files()
    return bool(names.match(parts[-1])) or any(
        paths.match("/".join(parts[at:])) for at in range(len(parts) - 1)
    )


@cache
def _secret_files() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The patterns for one name, and those with a folder. Compiled on first use, to keep the start quick."""
    names = "|".join(translate(each.lower()) for each in SECRET_FILE_PATTERNS if "/" not in each)
    paths = "|".join(translate(each.lower()) for each in SECRET_FILE_PATTERNS if "/" in each)
    return re.compile(names), re.compile(paths)


def holds_private_key(content: bytes) -> bool:
    return b"PRIVATE KEY" in content and bool(_PRIVATE_KEY.search(content.decode("latin-1")))


def find_known_secrets(content: bytes) -> set[str]:
    """Find the private keys, and the tokens of a well-known shape, in a file's content."""
    text = content.decode("latin-1")
    return {*_TOKEN.findall(text), *(key[:200] for key in _PRIVATE_KEY.findall(text))}


def secret_variables(names: Iterable[str]) -> set[str]:
    """The variables that hold the user's key or token for a provider or another service."""
    return {name for name in names if _KEY_VARIABLE.fullmatch(name.upper())}


def names_a_secret(variable: str) -> bool:
    """Whether a variable of this name holds a key, a token or a password."""
    return bool(_KEY_VARIABLE.fullmatch(variable.upper()) or _PASSWORD_VARIABLE.fullmatch(variable.upper()))


def without_keys(text: str, *, shortest: int = 12) -> str:
    """Mask the provider keys in `text`, both known ones and those of a known shape.

    A known key under `shortest` characters stays: it is a placeholder, such as "lm-studio".
    """
    keys = {os.environ.get(name, "").strip() for name in secret_variables(os.environ)} | keys_from_keyring
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= shortest:
            text = text.replace(key, _HIDDEN_KEY)
    return _PROVIDER_KEY.sub(_HIDDEN_KEY, text)


def mask(text: str) -> str:
    """Mask whatever looks like a password, a token or a private key in `text`."""
    text = _TOKEN.sub(HIDDEN, _PRIVATE_KEY.sub(HIDDEN, text))
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
