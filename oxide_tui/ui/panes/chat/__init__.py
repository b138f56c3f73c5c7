"""The chat pane: the conversation, what is being waited for, and the input."""
