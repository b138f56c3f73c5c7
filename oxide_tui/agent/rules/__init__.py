"""The user's `permissions`. A tool asks them through `permit`."""

from oxide_tui.agent.rules.asking import Denied, permit
from oxide_tui.agent.rules.judging import Rules, Use

__all__ = ["Denied", "Rules", "Use", "permit"]
