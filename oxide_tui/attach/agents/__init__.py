"""The agents that can be attached. Each is one module here, which names its adapter `ADAPTER`."""

import os

from oxide_tui.attach.adapter import AgentAdapter, Message

AGENTS = tuple(
    sorted(name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py") and name[0].isalpha())
)


def adapter_of(agent: str) -> AgentAdapter:
    """Load one agent's adapter, and no other, since a hook pays for each import."""
    if agent not in AGENTS:
        raise ValueError(f"{agent} is not an agent that can be attached")
    adapter: AgentAdapter = __import__(f"{__name__}.{agent}", fromlist=["ADAPTER"]).ADAPTER
    return adapter


def sender_of(agent: str, message: Message) -> str:
    """Name the program that sent a message to `agent`'s hook. Some run the hooks in another's settings."""
    if not adapter_of(agent).lends_hooks or adapter_of(agent).has_sent(message):
        return agent
    return next((other for other in AGENTS if adapter_of(other).has_sent(message)), agent)
