"""Low-level access to the user's repository: its trees, index, hooks and remotes, and changing them."""
