"""Every action of the table, searchable."""

from collections.abc import Iterable

from oxide_tui.ui.actions import GLOBAL_SCOPES, Action
from oxide_tui.ui.screens.picker import Choice, Picker

_TITLE_WIDTH = 22


def _choice(action: Action) -> Choice[Action]:
    title = (
        action.title if action.scope in GLOBAL_SCOPES else f"{action.scope.title()}: {action.title.lower()}"
    )
    return Choice(action, title.ljust(_TITLE_WIDTH), action.help, action.key_label)


def palette(actions: Iterable[Action]) -> Picker[Action]:
    return Picker("Actions", "Run", [_choice(action) for action in actions])
