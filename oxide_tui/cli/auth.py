"""`oxide auth`."""

import getpass
import sys
from argparse import Namespace

from oxide_tui.cli.output import errors, out
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.llm import keys
from oxide_tui.llm.providers import PROVIDERS

_LONGEST_KEY = 10_000


def _provider(options: Namespace) -> str:
    name: str = options.provider.lower()
    if name not in PROVIDERS:
        # What was typed is not repeated: it may well be the key itself.
        raise UsageError(f"That is not a provider's name. Choose from: {', '.join(PROVIDERS)}.")
    return name


def show_list(options: Namespace) -> int:
    sources = keys.key_sources()
    rows = [
        (name, sources.get(name) or ("no key" if each.needs_key else "needs no key"))
        for name, each in PROVIDERS.items()
    ]
    out.table(rows, ("bold", ""))
    if problem := keys.keyring_problem():
        errors.line(problem, "yellow")
    return 0


def set_key(options: Namespace) -> int:
    name = _provider(options)
    if problem := keys.keyring_problem():
        raise OxideError(problem)
    keys.set_key(name, _read_key(PROVIDERS[name].title).lstrip("\ufeff").strip())
    out.line(f"Stored the {PROVIDERS[name].title} key in the system keyring.")
    if (source := keys.key_sources().get(name, "keyring")) != "keyring":
        errors.line(f"The {source} also has one, and that wins.", "yellow")
    return 0


def _read_key(title: str) -> str:
    if sys.stdin is None:
        return ""
    try:
        return getpass.getpass(f"{title} key: ") if sys.stdin.isatty() else sys.stdin.read(_LONGEST_KEY)
    except (EOFError, UnicodeDecodeError):
        return ""


def remove_key(options: Namespace) -> int:
    name = _provider(options)
    if not keys.remove_key(name):
        raise Refused(
            f"The keyring holds no {PROVIDERS[name].title} key. `oxide auth list` shows what is set."
        )
    out.line(f"Removed the {PROVIDERS[name].title} key from the system keyring.")
    return 0
