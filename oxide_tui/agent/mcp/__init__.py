"""The built-in agent's connections to MCP servers, and their tools."""
