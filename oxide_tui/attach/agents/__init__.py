"""The agents that can be attached. Each is one module here, which names its adapter `ADAPTER`."""

import os

from oxide_tui.attach.adapter import AgentAdapter

AGENTS = tuple(
    sorted(name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py") and name[0].isalpha())
)


def adapter_of(agent: str) -> AgentAdapter:
    """Load one agent's adapter, and no other, since a hook pays for each import."""
    if agent not in AGENTS:
        raise ValueError(f"{agent} is not an agent that can be attached")
    adapter: AgentAdapter = __import__(f"{__name__}.{agent}", fromlist=["ADAPTER"]).ADAPTER
    return adapter
