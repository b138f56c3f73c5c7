"""Turns as they happen: writes, snapshots around commands, and the undo stack."""
