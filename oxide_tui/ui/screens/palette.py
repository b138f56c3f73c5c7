"""Every action of the table, searchable."""

from oxide_tui.ui.actions import SCOPE_TITLES, Action, of_scope
from oxide_tui.ui.screens.picker import Choice, Picker

_TITLE_WIDTH = 22


def _choice(action: Action) -> Choice[Action]:
    title = (
        action.title
        if action.scope in ("app", "tasks")
        else f"{action.scope.title()}: {action.title.lower()}"
    )
    way = action.key_label if action.keys else f"/{action.slash[0]}"
    return Choice(action, title.ljust(_TITLE_WIDTH), action.help, way)


def palette(*, with_fix: bool) -> Picker[Action]:
    left_out = {"show_palette", "interrupt", "back_to_input", "" if with_fix else "fix_commit"}
    scopes = [scope for scope in SCOPE_TITLES if scope != "review"]  # it is a screen of its own
    listed = [each for scope in scopes for each in of_scope(scope) if each.name not in left_out]
    listed.sort(key=lambda each: not each.slash)
    return Picker("Actions", "Run", [_choice(action) for action in listed])
