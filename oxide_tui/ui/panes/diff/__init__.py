"""Diffs on the screen: the pane, and the parts that it shares with the chat and the previews."""

from oxide_tui.ui.panes.diff.pane import DiffPane

__all__ = ["DiffPane"]
