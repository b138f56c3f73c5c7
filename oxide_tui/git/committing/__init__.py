"""From turns to commits."""
