"""Running one turn, and what an agent is handed for it."""
