"""What the app's actions do. Each takes the main screen, and the text after its slash command if any."""

from collections.abc import Callable

from oxide_tui.ui.commands import commits, outside, sessions, timeline, turns, view


def named(name: str) -> Callable[..., object]:
    modules = commits, outside, sessions, timeline, turns, view
    function: Callable[..., object] = next(getattr(each, name) for each in modules if hasattr(each, name))
    return function
