"""Instructions, skills and commands, read from the files that other agents read."""
