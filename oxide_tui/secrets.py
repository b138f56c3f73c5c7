"""Recognising secrets: in file names, in the environment, in content, and in prompts."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatch

HIDDEN = "[hidden]"
_HIDDEN_KEY = "[provider key]"
keys_from_keyring: set[str] = set()  # those read so far: reading the others might prompt the user

_KEY_VARIABLE = re.compile(
    r"(.*_)?(API_?KEY|API_TOKEN|AUTH_TOKEN|OAUTH_TOKEN)"
    r"|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)"
    r"|AZURE_(AD_TOKEN|OPENAI_AD_TOKEN|CLIENT_SECRET|PASSWORD)"
    r"|VERTEX(AI)?_CREDENTIALS|HF_TOKEN|HUGGING_FACE_HUB_TOKEN|DATABRICKS_TOKEN|WATSONX_TOKEN"
)
_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pgpass", ".pypirc", ".git-credentials", ".htpasswd"),
    *("id_rsa", "id_dsa", "id_ecdsa*", "id_ed25519*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore"),
    *("credentials", "credentials.json", "secrets.json", "secrets.y*ml", "secrets.toml", "*.tfstate"),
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
    name = path.rpartition("/")[2].lower()
    return _HARMLESS_WORDS.isdisjoint(name.split(".")) and any(fnmatch(name, each) for each in _SECRET_NAMES)


def holds_private_key(content: bytes) -> bool:
    return b"PRIVATE KEY" in content and bool(_PRIVATE_KEY.search(content.decode("latin-1")))


def well_known(content: bytes) -> set[str]:
    """The private keys, and tokens of a well-known shape, in a file."""
    text = content.decode("latin-1")
    return {*_TOKEN.findall(text), *(key[:200] for key in _PRIVATE_KEY.findall(text))}


def secret_variables(names: Iterable[str]) -> set[str]:
    """The variables that hold a key of any provider, ours or another of litellm's."""
    return {name for name in names if _KEY_VARIABLE.fullmatch(name.upper())}


def without_keys(text: str, *, shortest: int = 12) -> str:
    """`text` less provider keys, known or by shape. A shorter one is a placeholder, such as "lm-studio"."""
    keys = {os.environ.get(name, "").strip() for name in secret_variables(os.environ)} | keys_from_keyring
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= shortest:
            text = text.replace(key, _HIDDEN_KEY)
    return _PROVIDER_KEY.sub(_HIDDEN_KEY, text)


def mask(text: str) -> str:
    """`text` less whatever looks like a password, a token or a private key."""
    text = _TOKEN.sub(HIDDEN, _PRIVATE_KEY.sub(HIDDEN, text))
    for pattern in _LABELLED:
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text
