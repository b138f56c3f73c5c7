"""Provider keys: the environment first, then memory or the system keyring, and never a file.

The keyring may wait on an unlock prompt, so call whatever touches it off the event loop.
"""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from oxide_tui.base.text import did_you_mean, sentences
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.llm.providers import PROVIDERS, ModelProvider
from oxide_tui.secrets.secret_patterns import keys_from_keyring

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

SERVICE = "openoxide"
KEYRING_TIMEOUT = 30.0  # long enough to type a password into an unlock prompt

_Result = TypeVar("_Result")
_held: dict[str, str] = {}  # by provider, the keys that no keyring could take


def set_key(provider: str, key: str) -> None:
    known = provider_named(provider)
    key = _checked(key, "That key")
    _with_keyring(lambda ring: ring.set_password(SERVICE, known.name, key), known.key_variable)
    _held.pop(known.name, None)


def hold_key(provider: str, key: str) -> None:
    """Use a key until the program ends. It stays out of the environment, so no child inherits it."""
    _held[provider_named(provider).name] = key = _checked(key, "That key")
    keys_from_keyring.add(key)


def remove_key(provider: str) -> bool:
    """Remove the stored key, and say whether there was one."""
    known = provider_named(provider)

    def remove(ring: "KeyringBackend") -> bool:
        if stored := ring.get_password(SERVICE, known.name) is not None:
            ring.delete_password(SERVICE, known.name)
        return stored

    return _with_keyring(remove, known.key_variable)


def find_key(provider: ModelProvider) -> str | None:
    """Find the provider's key. Raises if the environment has none and the keyring cannot be read."""
    if variable := provider.variable_in_use():
        return _checked(os.environ[variable], variable)
    if provider.name in _held:
        return _held[provider.name]
    key = _with_keyring(lambda ring: ring.get_password(SERVICE, provider.name), provider.key_variable)
    keys_from_keyring.add(key or "")
    return key


def stored_secret(name: str, instead: str) -> str | None:
    """Read a secret other than a provider's key from the keyring.

    `instead` is the remedy to suggest where there is no keyring.
    """
    return _with_keyring(lambda ring: ring.get_password(SERVICE, name), instead=instead)


def store_secret(name: str, value: str | None, instead: str) -> None:
    """Store a secret in the keyring, or remove it if `value` is None."""
    _with_keyring(
        lambda ring: (
            ring.set_password(SERVICE, name, value) if value else ring.delete_password(SERVICE, name)
        ),
        instead=instead,
    )


def key_sources() -> dict[str, str]:
    """Where each provider's key comes from. An unusable keyring counts as empty: see `keyring_problem`."""
    try:
        stored = _with_keyring(lambda ring: {name for name in PROVIDERS if ring.get_password(SERVICE, name)})
    except OxideError:
        stored = set()
    return {
        name: f"environment ({variable})" if variable else "memory" if name in _held else "keyring"
        for name, provider in PROVIDERS.items()
        if (variable := provider.variable_in_use()) or name in stored or name in _held
    }


def keyring_problem() -> str | None:
    """Return why keys cannot be stored, with the remedy, or None if they can."""
    try:
        _with_keyring(lambda ring: ring.get_password(SERVICE, next(iter(PROVIDERS))))
    except OxideError as error:
        return str(error)
    return None


def in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Run `work` on a daemon thread. Unlike an executor's, it cannot hold up the program's exit."""
    future: Future[_Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="keyring", daemon=True).start()
    return future


def provider_named(name: str) -> ModelProvider:
    if name.lower() not in PROVIDERS:
        # What was typed is not repeated: it may well be a key.
        raise UsageError(
            sentences(
                "That is not a provider's name.",
                did_you_mean(name, PROVIDERS),
                f"Keys can be stored for {', '.join(PROVIDERS)}; any other is read from its usual variable.",
            )
        )
    return PROVIDERS[name.lower()]


def _checked(key: str, what: str) -> str:
    if not re.fullmatch("[!-~]+", key := key.strip()):
        raise UsageError(f"{what} is empty, or holds spaces or characters that no key has. Copy it again.")
    return key


def _secure_backend() -> "KeyringBackend":
    import keyring
    from keyring.backends.chainer import ChainerBackend
    from keyring.errors import NoKeyringError

    chosen = keyring.get_keyring()
    # Below priority 1 are the backends that keep keys in a file, or keep nothing.
    for backend in chosen.backends if isinstance(chosen, ChainerBackend) else [chosen]:
        if backend.priority >= 1:
            return backend
    raise NoKeyringError


def _with_keyring(
    action: Callable[["KeyringBackend"], _Result],
    variable: str = "the provider's key variable",
    instead: str = "",
) -> _Result:
    from keyring.errors import KeyringLocked, NoKeyringError

    instead = f"or {instead or f'set {variable} in the environment'}."
    try:
        return in_background(lambda: action(_secure_backend())).result(KEYRING_TIMEOUT)
    except NoKeyringError:
        problem = f"There is no system keyring. Start one, such as GNOME Keyring or KWallet, {instead}"
    except (KeyringLocked, TimeoutError):
        problem = f"The system keyring is locked or does not answer. Unlock it, {instead}"
    except Exception as error:  # each backend raises its own kinds, whose text may quote the key
        problem = f"The system keyring failed ({type(error).__name__}). Check that it is running, {instead}"
    raise OxideError(problem)
