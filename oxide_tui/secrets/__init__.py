"""Recognising secrets, by their name, their shape or their value."""
