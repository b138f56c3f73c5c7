"""Our record under another agent's own app, through its hooks. Every hook loads this file: keep it bare."""
