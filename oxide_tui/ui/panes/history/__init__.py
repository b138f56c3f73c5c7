"""The history pane."""

from oxide_tui.ui.panes.history.pane import HistoryPane

__all__ = ["HistoryPane"]
