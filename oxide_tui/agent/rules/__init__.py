"""The user's `permissions`. A tool asks them through `permit`."""

from oxide_tui.agent.rules.asking import ToolDenied, permit
from oxide_tui.agent.rules.judging import PermissionRules, ToolUse

__all__ = ["PermissionRules", "ToolDenied", "ToolUse", "permit"]
