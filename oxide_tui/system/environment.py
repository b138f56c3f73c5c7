"""The environment of the programs that run for an agent."""

import os

from oxide_tui.secrets.secret_patterns import secret_variables

# Set when the app was started from a hook or an alias; they would point git at the wrong repository.
_GIT_LOCATION = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
_NON_INTERACTIVE = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PYTHONUNBUFFERED": "1",
}


def user_environment() -> dict[str, str]:
    """Return the environment for a hosted agent, which needs the user's keys."""
    return {name: value for name, value in os.environ.items() if name not in _GIT_LOCATION}


def command_environment() -> dict[str, str]:
    """Return the environment for the model's commands: no provider keys, and no pager or prompt."""
    secret = secret_variables(os.environ)
    return {
        name: value for name, value in user_environment().items() if name not in secret
    } | _NON_INTERACTIVE
