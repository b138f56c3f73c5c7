"""Diffs on the screen: the pane, and the parts that it shares with the chat and the previews."""
