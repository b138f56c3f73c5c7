"""Small things that every layer uses, and that depend on nothing but the errors."""
