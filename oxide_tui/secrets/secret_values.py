"""Finds the values that no model or commit may get: those in files such as `.env`, and in the environment."""

import json
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from oxide_tui.base.litter import is_litter_folder
from oxide_tui.secrets import secret_patterns

_MOST_FOLDERS = 20_000
_LARGEST_FILE = 2_000_000
_MOST_SETTINGS = 500  # in a file with more values, such as Terraform's state, only the secret ones count
_SHORTEST_SECRET = 6  # a shorter value would be found by chance in other text
_SHORTEST_KEY = 12  # a provider's key that is shorter is a placeholder, such as "lm-studio"
# One pattern reads dotenv, shell, INI, TOML, YAML and JSON alike, and lines that are commented out.
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<before>(?P<name>\w[\w.-]{0,99})["']?(?:[ \t]*=|:(?=[ \t"]))[ \t]*)"""
    r"""(?:(?P<quote>["'`])(?P<quoted>(?:\\.|(?!(?P=quote))[^\\]){0,20000}+)(?P=quote)(?=[\s,;}#]|\Z)"""
    r'|(?P<plain>(?:(?<=":)|(?<=": ))[\w.+-]+(?=[,}])'
    r"|(?!=\s)[^\s{\[][^\r\n]*|[{\[][^\s\"{\[]+))",
    re.DOTALL,
)
_NETRC_PASSWORD = re.compile(r"(?<!\S)(password[ \t]+)([^\s=:]\S*)")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,200}:)([^\s/]{1,200})(?=@)")
_KEY_LINE = re.compile(r"^[ \t]*(?![A-Z\d]+=)([A-Za-z\d+/]{16,}={0,2})\r?$", re.MULTILINE)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,20000})", re.DOTALL)
_PRINTED_VARIABLE = re.compile(
    r"""\b([A-Z][A-Z\d_]{1,99})=(["']?)([^\s"'$(){}<>\[\]]{8,500})\2$""", re.MULTILINE
)
_REFERENCE = re.compile(r"\$\{?[A-Z_]+\}?[/:].*|\$\{\w+\}|\$\(.*\)")
_NO_VALUE = re.compile(r"(?:true|false|yes|no|on|off|null|none|[01|>]|-----[A-Z\d ]+-----|),?", re.IGNORECASE)
_SECRET_WORD = re.compile(
    r"pass(?:word|wd|phrase)|secret|token|(?:\b|_)(?:key|pass|pwd|pin|auth|salt)\d*\Z", re.I
)
# Text that turns up in code for reasons of its own: words, a path, a version, or a server on this machine.
_ORDINARY = re.compile(
    r"[A-Za-z_./ -]{,19}|[\d.]{,9}|(?:[\w+]+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?[/a-z_]*"
)
_STOCK_PASSWORDS = {"password", "secret", "postgres", "example", "changeme", "testing", "default", "database"}


class SecretValue(Struct, frozen=True):
    """A value to hide. One that is ordinary text elsewhere is hidden only where it follows `after`."""

    name: str
    text: str
    after: str = ""


class SecretFileFinder:
    """Lists the secret files under a folder, ignored ones too. It reads a folder again once that changes."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._listed: dict[str, tuple[int, list[str], list[str]]] = {}

    def find(self) -> list[str]:
        """Return the paths of the secret files, and of examples such as `.env.example`. Blocks."""
        found, waiting = [], deque([self._root])
        for _ in range(_MOST_FOLDERS):
            if not waiting:
                break
            with suppress(OSError):
                files, folders = self._list(waiting.popleft())
                found += files
                waiting += folders
        return found

    def _list(self, folder: str) -> tuple[list[str], list[str]]:
        changed = Path(folder).stat().st_ctime_ns
        if folder not in self._listed or self._listed[folder][0] != changed:
            is_skipped = folder != self._root and (folder.endswith("/.git") or is_litter_folder(folder))
            files, folders = [], []
            for entry in () if is_skipped else sorted(os.scandir(folder), key=lambda each: each.name):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif secret_patterns.has_secret_name(entry.path[len(self._root) :]) or is_example(entry.name):
                    files.append(entry.path)
            self._listed[folder] = changed, files, folders
        return self._listed[folder][1:]


def is_example(path: str) -> bool:
    """Whether a file shows what a `.env` should hold, as `.env.example` does."""
    name = path.rpartition("/")[2]
    return (name.startswith(".env.") or name.endswith(".env")) and not secret_patterns.has_secret_name(name)


def values_in_file(path: str) -> list[SecretValue]:
    """Read the values in a secret file: none if it is unreadable, too large or not a regular file. Blocks."""
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > _LARGEST_FILE:
            return []
        content = Path(path).read_bytes()
    except (OSError, ValueError):
        return []
    return values_in_content(path, content)


def values_in_content(path: str, content: bytes) -> list[SecretValue]:
    """The values in one version of the secret file `path`."""
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    if "\0" in text:
        return []
    values = [*_assigned(text)]
    if path.endswith("netrc"):
        values += [_classified("password", word, before) for before, word in _NETRC_PASSWORD.findall(text)]
    for line in map(str.strip, text.split("\n")):  # a key on a line of its own, or a row of `.pgpass`
        if re.fullmatch(r"[^\s=#\[\"'-][^\s=]{6,}[^\s=:,{\"']={0,2}", line) and not re.fullmatch(
            r"\w*_\w*=", line
        ):
            head, colon, last = line.rpartition(":") if "://" not in line else ("", "", line)
            values.append(_classified("key", last, head + colon))
    if len(values) > _MOST_SETTINGS:
        values = [each for each in values if each.name != "key" and _SECRET_WORD.search(each.name)]
    return [*values, *_url_passwords(text), *values_by_shape(text)]


def values_in_variables(variables: Mapping[str, str]) -> Iterator[SecretValue]:
    """The keys, tokens and passwords in an environment, or in an MCP server's headers."""
    keys = secret_patterns.secret_variables(variables)
    for name, value in variables.items():
        is_placeholder = name in keys and len(value.strip()) < _SHORTEST_KEY
        if name.lower() == "authorization":
            yield from _settings("token", value.rpartition(" ")[2], " ")
        elif secret_patterns.names_a_secret(name.replace("-", "_")) and not is_placeholder:
            yield from _settings(name, value, f"{name}=")
        yield from _url_passwords(value)
        yield from (SecretValue(name, each.text) for each in values_by_shape(value))


def values_in_environment() -> Iterator[SecretValue]:
    """Yield the secrets in our own environment, and the provider keys that were read from elsewhere."""
    yield from values_in_variables(os.environ)
    keys = [key for key in [*secret_patterns.keys_from_keyring] if len(key) >= _SHORTEST_KEY]
    yield from (SecretValue("provider key", key) for key in keys)


def values_by_shape(text: str) -> Iterator[SecretValue]:
    """The tokens of a well-known shape in any text, and the lines of its private keys."""
    for found in sorted(secret_patterns.find_known_secrets(text.encode(errors="replace"))):
        if "PRIVATE KEY" not in found:
            yield SecretValue("token", found)
    for body in _PRIVATE_KEY.findall(text):
        lines = _KEY_LINE.findall(body.replace("\\n", "\n").replace("\\r", ""))
        yield from (SecretValue("private key", line) for line in lines)


def values_printed(output: str) -> Iterator[SecretValue]:
    """Find lines such as `DB_PASSWORD=…` in a command's output, which may come from an old commit."""
    for name, _, value in _PRINTED_VARIABLE.findall(output):
        if secret_patterns.names_a_secret(name) and not _ORDINARY.fullmatch(value):
            yield SecretValue(name, value)


def spellings(value: str) -> list[str]:
    """The value, and how it looks once a program has read its escapes or put it in JSON, a URL or a shell."""
    read = re.sub(r"""\\([\\"'$`])""", r"\1", value)
    if "'\\''" in value:  # as a shell quotes a quote
        read = value.removeprefix("'").removesuffix("'").replace("'\\''", "'")
    shell = re.sub(r'[\\"$`]', r"\\\g<0>", read)
    encoded = json.dumps(read)[1:-1], repr(read)[1:-1], quote(read, safe="", errors="replace"), shell
    return [*dict.fromkeys((value, read, *encoded))]


def _assigned(text: str) -> Iterator[SecretValue]:
    for found in _ASSIGNMENT.finditer(text):
        line = text[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
        if (
            line.lstrip().startswith("#")
            and "=" not in found["before"]
            and not _SECRET_WORD.search(found["name"])
        ):
            continue  # prose, as in "# Note: …"
        value = found["quoted"] if found["quote"] else re.split(r"\s#", found["plain"])[0].rstrip()
        yield from _settings(found["name"], value, found["before"] + (found["quote"] or ""))


def _settings(name: str, value: str, before: str) -> Iterator[SecretValue]:
    """Yield the values to hide for one assignment.

    A value with several lines is hidden line by line, since tools show each line after its number.
    """
    lines = [line.strip() for line in re.split(r"\r?\n", value)]
    if "\\n" in value:
        lines += value.split("\\n")
    for line in lines:
        is_count = re.fullmatch(r"\d{1,5},?", line) and not _SECRET_WORD.search(name)
        if not (is_count or _NO_VALUE.fullmatch(line) or _REFERENCE.fullmatch(line)):
            yield _classified(name, line, before)


def _classified(name: str, value: str, before: str) -> SecretValue:
    if _SECRET_WORD.search(name):
        is_distinct = len(value) >= _SHORTEST_SECRET and value.lower() not in _STOCK_PASSWORDS
    else:
        is_distinct = len(value) >= 8 and not _ORDINARY.fullmatch(value)
    is_distinct &= not re.fullmatch(r"\$[A-Z_]+", value)  # more likely another variable's name
    is_path = value.startswith(("./", "~/")) or (value.startswith("/") and os.path.lexists(value))
    return SecretValue(name, value, "" if is_distinct and not is_path else before or "\n")


def _url_passwords(text: str) -> Iterator[SecretValue]:
    for before, password in _URL_PASSWORD.findall(text):
        if not _REFERENCE.fullmatch(password):
            yield _classified("password", password, before)
