"""What the keys and slash commands do to a workspace's view."""
