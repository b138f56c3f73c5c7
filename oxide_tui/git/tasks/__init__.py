"""Tasks: linked worktrees that are started, landed, synced, dropped and restored with nothing lost."""
