"""OpenOxide: code with a language model, one commit per turn, with an exact way back."""

__version__ = "0.1.0"
