"""The git program itself: running it, and asking it where a repository is."""
