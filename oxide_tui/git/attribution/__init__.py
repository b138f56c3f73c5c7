"""Who wrote which line."""
