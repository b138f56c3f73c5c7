"""OAuth, with the tokens in the system keyring."""

import asyncio
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from pathlib import Path

from mcp.client.oauth import (
    AuthorizationHandler,
    InMemoryOAuthStore,
    OAuthApp,
    OAuthError,
    StoreKey,
    UserAuth,
    authorize_in_browser,
)

from oxide_tui.config.folders import make_private, state_folder
from oxide_tui.errors import OxideError
from oxide_tui.llm import keys
from oxide_tui.system import locks
from oxide_tui.system.environment import command_environment
from oxide_tui.system.processes import start_detached
from oxide_tui.system.supervised import BARE_PYTHON

INSTEAD = "send a token in a header"


class _KeyringTokenStore(InMemoryOAuthStore):
    """Keeps OAuth tokens in the keyring.

    A marker file says which servers have tokens, so that the others never cause an unlock prompt.
    """

    async def get(self, key: StoreKey) -> str | None:
        if key.kind != "tokens":
            return await super().get(key)
        return await asyncio.wrap_future(keys.in_background(partial(_read, _marker(key))))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens":
            return await super().compare_and_set(key, expected, value, ttl)
        return await asyncio.wrap_future(keys.in_background(partial(_swap, _marker(key), expected, value)))


def _marker(key: StoreKey) -> Path:
    return state_folder() / "mcp" / f"mcp-{sha256(str(key).encode()).hexdigest()[:32]}"


def _read(marker: Path) -> str | None:
    return keys.stored_secret(marker.name, INSTEAD) if marker.exists() else None


def _swap(marker: Path, expected: str | None, value: str | None) -> bool:
    if not (lock := locks.acquire(make_private(marker.parent) / "lock", keys.KEYRING_TIMEOUT)):
        raise OxideError("Another oxide is waiting for the system keyring. Unlock it.")
    try:
        if _read(marker) != expected:
            return False
        keys.store_secret(marker.name, value, INSTEAD)
        if value is None:
            marker.unlink()
        else:
            marker.touch(0o600)
        return True
    finally:
        lock.release()


def auth_for(url: str, handler: AuthorizationHandler | None = None) -> UserAuth:
    """Return OAuth for a server. With no `handler` it uses and renews stored tokens, and opens no browser."""
    return OAuthApp("OpenOxide", store=_KeyringTokenStore(), authorization_handler=handler).auth(
        url, user_id="local"
    )


async def token_header(url: str) -> dict[str, str]:
    """Return the header that carries the stored token, or nothing if the user has not signed in."""
    try:
        return {"Authorization": f"Bearer {await auth_for(url).get_access_token()}"}
    except OAuthError:
        return {}


async def require_keyring() -> None:
    await asyncio.wrap_future(keys.in_background(partial(keys.stored_secret, "mcp", INSTEAD)))


async def forget(url: str) -> bool:
    """Revoke and remove the tokens, and say whether there were any."""
    auth = auth_for(url)
    try:
        if had_some := await auth.get_tokens() is not None:
            await auth.delete_tokens()
    except OAuthError as error:
        raise OxideError(f"The tokens were not removed. {error.__cause__ or error}") from error
    return had_some


def in_browser(url: str, tell: Callable[[str], object]) -> UserAuth:
    async def open_url(start: str) -> None:
        tell(f"Sign in with your browser. If none opens, go to {start}")
        # In a process with no terminal, since the choice may be a text browser. It is the user's to close.
        command = [*BARE_PYTHON, "-m", "webbrowser", start]
        opener = start_detached(command, environment=command_environment() | {"TERM": ""})
        keys.in_background(opener.wait)

    return auth_for(url, partial(authorize_in_browser, open_url=open_url))
