"""Signing an agent in with a key that the user has set, or saying how to sign in by hand."""

import os

from acp import schema

from oxide_tui.agent.hosted.known_agents import KeySignIn, KnownAgent
from oxide_tui.agent.last_words import quoted
from oxide_tui.agent.protocol import ApprovalRequest
from oxide_tui.errors import OxideError


class SignInNeeded(OxideError):
    """The agent needs a sign-in before it will go on, and is still running."""


def usable_key(known: KnownAgent | None, handshake: schema.InitializeResponse) -> KeySignIn | None:
    key = known.key if known else None
    offered = [method.id for method in handshake.auth_methods or ()]
    return key if key and key.method in offered and _variable(key) else None


def question(name: str, key: KeySignIn) -> ApprovalRequest:
    return ApprovalRequest("action", f"Sign {name} in with {_variable(key)}", key.effect, repeatable=False)


def advice(known: KnownAgent | None, handshake: schema.InitializeResponse) -> str:
    if known:
        return f"Run `{known.login}` in a terminal to sign in, then send the prompt again."
    ways = [
        f"{method.name} ({method.description})" if method.description else method.name
        for method in handshake.auth_methods or ()
    ]
    offer = f"It offers: {quoted('; '.join(ways), 600)}. " if ways else ""
    return f"{offer}Sign in with its own program in a terminal, then send the prompt again."


def _variable(key: KeySignIn) -> str:
    return next((name for name in key.variables if os.environ.get(name)), "")
