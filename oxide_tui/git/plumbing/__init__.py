"""The user's repository: its trees, index, hooks and remotes, and the one piece that changes them."""
