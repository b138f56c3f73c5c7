"""The built-in agent: its loop, its prompts, and the conversation that its model sees."""
