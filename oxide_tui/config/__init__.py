"""Settings, where they come from, and where state is kept."""

from oxide_tui.config.layers import LayeredConfig
from oxide_tui.config.table import SETTINGS, Settings

__all__ = ["SETTINGS", "LayeredConfig", "Settings"]
