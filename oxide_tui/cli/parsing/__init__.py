"""Declares the subcommands and their flags, and parses the command line."""
