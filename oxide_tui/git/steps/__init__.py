"""Moving through history: undo, redo, rewind, revert, and recovery after a crash."""
