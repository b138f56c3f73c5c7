"""The dialogs, which open over a pane or a screen and know nothing of either."""
