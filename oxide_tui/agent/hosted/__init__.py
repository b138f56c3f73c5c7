"""Other people's agents, run as child processes over the Agent Client Protocol."""
