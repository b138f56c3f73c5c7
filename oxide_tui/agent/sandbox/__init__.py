"""The bubblewrap sandbox that the model's commands run in."""

from oxide_tui.agent.sandbox.bubblewrap import (
    SandboxPolicy,
    sandbox_problem,
    sandboxed_command,
    scratch_mount_caveats,
    unsandboxed_command,
)
from oxide_tui.agent.sandbox.obstacles import obstacle_in

__all__ = [
    "SandboxPolicy",
    "obstacle_in",
    "sandbox_problem",
    "sandboxed_command",
    "scratch_mount_caveats",
    "unsandboxed_command",
]
