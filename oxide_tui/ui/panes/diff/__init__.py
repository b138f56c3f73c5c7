"""The diff pane: which diff it shows, and what can be done with its lines."""
