"""Moving through history: undo, redo, rewind, revert, squash, and recovery after a crash."""
