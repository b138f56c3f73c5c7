"""`oxide auth`."""

import getpass
import sys
from argparse import Namespace

from oxide_tui.cli.output import errors, out
from oxide_tui.errors import OxideError, Refused
from oxide_tui.llm import keys
from oxide_tui.llm.providers import PROVIDERS

_LONGEST_KEY = 10_000


def show_list(options: Namespace) -> None:
    sources = keys.key_sources()
    rows = [
        (name, sources.get(name) or ("no key" if each.needs_key else "needs no key"))
        for name, each in PROVIDERS.items()
    ]
    out.table(rows, ("bold", ""))
    if problem := keys.keyring_problem():
        errors.line(problem, "yellow")


def set_key(options: Namespace) -> None:
    provider = keys.provider_named(options.provider)
    if problem := keys.keyring_problem():
        raise OxideError(problem)
    keys.set_key(provider.name, _read_key(provider.title).lstrip("\ufeff").strip())
    out.line(f"Stored the {provider.title} key in the system keyring.")
    if (source := keys.key_sources().get(provider.name, "keyring")) != "keyring":
        errors.line(f"The {source} also has a key, and that one is used.", "yellow")


def _read_key(title: str) -> str:
    if sys.stdin is None:
        return ""
    try:
        return getpass.getpass(f"{title} key: ") if sys.stdin.isatty() else sys.stdin.read(_LONGEST_KEY)
    except (EOFError, UnicodeDecodeError):
        return ""


def remove_key(options: Namespace) -> None:
    provider = keys.provider_named(options.provider)
    if not keys.remove_key(provider.name):
        raise Refused(f"The keyring holds no {provider.title} key. `oxide auth list` shows what is set.")
    out.line(f"Removed the {provider.title} key from the system keyring.")
