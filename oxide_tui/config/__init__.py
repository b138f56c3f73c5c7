"""Settings, where they come from, and where state is kept."""

from oxide_tui.config.layers import Config
from oxide_tui.config.table import SETTINGS, Settings

__all__ = ["SETTINGS", "Config", "Settings"]
