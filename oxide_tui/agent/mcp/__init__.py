"""MCP servers. The library is slow to import, so `entries` and `files` do without it."""
