"""Models: the protocol that the rest codes against, litellm behind it, keys and commit subjects."""
