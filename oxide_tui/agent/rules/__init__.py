"""The user's `permissions`. A tool asks them through `permit`."""

from oxide_tui.agent.rules.approval import ToolDenied, require_permission
from oxide_tui.agent.rules.decisions import PermissionRules, ToolUse

__all__ = ["PermissionRules", "ToolDenied", "ToolUse", "require_permission"]
