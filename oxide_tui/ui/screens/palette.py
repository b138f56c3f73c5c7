"""Every action of the table, searchable."""

from oxide_tui.ui.actions import ACTIONS, Action
from oxide_tui.ui.screens.picker import Choice, Picker

_TITLE_WIDTH = 22


def _choice(action: Action) -> Choice[Action]:
    title = action.title if action.scope == "app" else f"{action.scope.title()}: {action.title.lower()}"
    way = action.key_label if action.keys else f"/{action.slash[0]}"
    return Choice(action, title.ljust(_TITLE_WIDTH), action.help, way)


def palette(*, with_fix: bool) -> Picker[Action]:
    left_out = {"show_palette", "interrupt", "back_to_input", "" if with_fix else "fix_commit"}
    listed = sorted((each for each in ACTIONS if each.name not in left_out), key=lambda each: not each.slash)
    return Picker("Actions", "Run", [_choice(action) for action in listed])
