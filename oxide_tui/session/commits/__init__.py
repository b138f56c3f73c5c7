"""From finished work to commits: their messages, their checks, tidying and pull requests."""
