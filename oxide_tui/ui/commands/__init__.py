"""What the app's actions do. Each takes the main screen, and the text after its slash command if any."""

from oxide_tui.ui.commands.commits import (
    auto_commit,
    branch,
    commit,
    fix_commit,
    review_hooks,
    toggle_auto_commit,
)
from oxide_tui.ui.commands.outside import open_editor, run_own_command
from oxide_tui.ui.commands.sessions import compact, fork, manage_sessions, new_session
from oxide_tui.ui.commands.timeline import redo, revert, show_turn_diff, step, undo
from oxide_tui.ui.commands.turns import ask, choose_model, interrupt, send, set_up
from oxide_tui.ui.commands.view import (
    back_to_input,
    go_to_history,
    leave,
    next_pane,
    previous_pane,
    show_help,
    show_palette,
    switch_theme,
    toggle_diff,
    toggle_history,
)

__all__ = [
    "ask",
    "auto_commit",
    "back_to_input",
    "branch",
    "choose_model",
    "commit",
    "compact",
    "fix_commit",
    "fork",
    "go_to_history",
    "interrupt",
    "leave",
    "manage_sessions",
    "new_session",
    "next_pane",
    "open_editor",
    "previous_pane",
    "redo",
    "revert",
    "review_hooks",
    "run_own_command",
    "send",
    "set_up",
    "show_help",
    "show_palette",
    "show_turn_diff",
    "step",
    "switch_theme",
    "toggle_auto_commit",
    "toggle_diff",
    "toggle_history",
    "undo",
]
