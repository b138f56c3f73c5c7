"""Agents: the built-in loop with its tools and sandbox, and hosted agents behind the same protocol."""
