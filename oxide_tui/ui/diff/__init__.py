"""Drawing a diff. The diff pane, the chat, the previews, the review and tidy all use this."""
