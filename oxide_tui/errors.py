"""Errors that a person is meant to read. Each message names the cause and the next step."""


class OxideError(Exception):
    """The base of all errors whose message is shown to the user."""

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


class RecordingFailed(OxideError):
    """Work was done but could not be recorded. The next command that can write records it."""


class Interrupted(OxideError):
    """The user stopped it."""

    exit_status = 130

    def __init__(self) -> None:
        super().__init__("Interrupted.")


def cause_of(error: Exception) -> str:
    return f"{error.filename or 'A write'}: {error.strerror}." if isinstance(error, OSError) else str(error)
