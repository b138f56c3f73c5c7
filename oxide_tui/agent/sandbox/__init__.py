"""The bubblewrap sandbox that the model's commands run in."""

from oxide_tui.agent.sandbox.bubblewrap import (
    SandboxPolicy,
    confine,
    sandbox_problem,
    stand_in_caveats,
    unconfined,
)
from oxide_tui.agent.sandbox.obstacles import obstacle_in

__all__ = ["SandboxPolicy", "confine", "obstacle_in", "sandbox_problem", "stand_in_caveats", "unconfined"]
