"""Conversations: the sequence of a turn, stored transcripts, and the commands that the app and CLI share."""
