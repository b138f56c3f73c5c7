"""Errors that a person is meant to read. Each message names the cause and the next step."""


class OxideError(Exception):
    """Something failed."""

    exit_status = 1


class UsageError(OxideError):
    """A flag, argument or setting is wrong."""

    exit_status = 2


class Refused(OxideError):
    """The request was declined, and nothing changed."""

    exit_status = 3


class NotCommitted(OxideError):
    """The edits stand, but a commit or push that was asked for was not made."""

    exit_status = 4
