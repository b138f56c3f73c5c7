"""The one table of actions. Keys, footer, help, palette, slash commands and the key reference come from it."""

from dataclasses import dataclass
from typing import Literal

from textual.binding import Binding, BindingType

Scope = Literal["app", "history", "diff"]


@dataclass(frozen=True)
class Action:
    """Runs `action_<name>` of the app or pane that `scope` names."""

    scope: Scope
    name: str
    title: str
    help: str
    keys: str = ""  # Textual's key names, with commas between
    footer: bool = False
    slash: tuple[str, ...] = ()  # the first is the command's name, the rest are aliases
    argument: str = ""  # what the slash command takes


ACTIONS = (
    Action("app", "show_help", "Help", "Show the keys and commands", "f1", True, ("help",)),
    Action("app", "toggle_diff", "Diff", "Show or hide the diff", "f2", True),
    Action("app", "toggle_history", "History", "Show or hide the history", "f3", True),
    Action("history", "undo", "Undo", "Preview undoing the newest turn", "u", True),
    Action("history", "redo", "Redo", "Preview redoing what was last undone", "U", True),
    Action(
        "history", "revert", "Revert", "Preview reversing the selected turn, keeping later work", "r", True
    ),
    Action(
        "history", "rewind", "Rewind", "Go back to before the selected turn: code, chat or both", "w", True
    ),
    Action("history", "squash", "Squash", "Make one commit of the turns from here to the newest", "s", True),
    Action("history", "filter", "Filter", "Filter by text, path:NAME or session:ID", "slash", True),
    Action("history", "cycle_author", "AI or you", "Show all rows, the AI's, or yours", "a"),
    Action("history", "this_session", "This session", "Show only this session's turns, or all", "t"),
    Action("history", "open_diff", "Open", "Go to the selected row's diff", "enter"),
    Action("history", "fork", "Fork", "Start a new session from the chat up to the selected turn", "f"),
    Action("diff", "next_hunk", "Next hunk", "Go to the next hunk", "right_square_bracket", True),
    Action("diff", "previous_hunk", "Previous hunk", "Go to the previous hunk", "left_square_bracket"),
    Action("diff", "next_file", "Next file", "Go to the next file", "n", True),
    Action("diff", "previous_file", "Previous file", "Go to the previous file", "p"),
    Action("diff", "toggle_files", "Files", "Show or hide the list of files", "f"),
    Action(
        "diff",
        "cycle_range",
        "Range",
        "Show the edit, its turn, the session, or all that is uncommitted",
        "m",
    ),
    Action("diff", "toggle_split", "Split", "Switch between unified and side by side", "s", True),
    Action("diff", "more_context", "More context", "Show more lines around each change", "plus,equals_sign"),
    Action("diff", "less_context", "Less context", "Show fewer lines around each change", "minus"),
    Action("diff", "search", "Search", "Search the diff; Enter goes to the next match", "slash"),
    Action("diff", "select_lines", "Select", "Start or end a selection of lines", "v"),
    Action("diff", "copy", "Copy", "Copy the selected lines, or else the hunk", "y"),
    Action(
        "diff", "comment", "Comment", "Put a comment on the selected lines into the next prompt", "c", True
    ),
    Action("diff", "edit", "Edit", "Open $EDITOR at this line", "e"),
    Action("diff", "why", "Why", "Show the turn or person behind this line", "question_mark", True),
    Action("diff", "revert_hunk", "Revert hunk", "Preview reversing this hunk", "r", True),
    Action("diff", "revert_file", "Revert file", "Preview reversing this file's changes", "R"),
)


def bindings(scope: Scope) -> list[BindingType]:
    return [
        Binding(action.keys, action.name, action.title, show=action.footer, tooltip=action.help)
        for action in ACTIONS
        if action.scope == scope and action.keys
    ]
