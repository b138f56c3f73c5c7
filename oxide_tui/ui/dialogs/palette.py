"""Every action of the table, searchable."""

from collections.abc import Iterable

from oxide_tui.ui.actions import GLOBAL_SCOPES, KeyAction
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog

_TITLE_WIDTH = 22


def _choice(action: KeyAction) -> PickerChoice[KeyAction]:
    title = (
        action.title if action.scope in GLOBAL_SCOPES else f"{action.scope.title()}: {action.title.lower()}"
    )
    return PickerChoice(action, title.ljust(_TITLE_WIDTH), action.help, action.key_label)


def palette(actions: Iterable[KeyAction]) -> PickerDialog[KeyAction]:
    return PickerDialog("Actions", "Run", [_choice(action) for action in actions])
