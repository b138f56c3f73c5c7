"""Running programs for an agent: approval, output, time limits, and leaving no process behind."""
