"""Running shell commands for an agent: approval, output and time limits."""
