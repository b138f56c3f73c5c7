"""The one table of actions, behind keys, footer, help, palette, slash commands and the key reference."""

from dataclasses import dataclass
from typing import Literal

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

Scope = Literal["app", "chat", "history", "diff"]
SCOPE_TITLES: dict[Scope, str] = {
    "app": "Everywhere",
    "chat": "In the chat",
    "history": "In the history",
    "diff": "In the diff",
}


@dataclass(frozen=True)
class Action:
    """Runs `action_<name>` of the pane that `scope` names, or for the app a function of `ui.commands`."""

    scope: Scope
    name: str
    title: str
    help: str
    keys: str = ""  # Textual's key names, with commas between
    footer: bool = False
    slash: tuple[str, ...] = ()  # the first is the command's name, the rest are aliases
    argument: str = ""  # what the slash command takes

    @property
    def key_label(self) -> str:
        return key_label(self.keys.partition(",")[0])

    @property
    def usage(self) -> str:
        return f"/{self.slash[0]} {self.argument}".rstrip() if self.slash else ""


def _command(name: str, title: str, help: str, slash: str, argument: str = "", keys: str = "") -> Action:
    return Action("app", name, title, help, keys, False, tuple(slash.split()), argument)


ACTIONS = (
    Action("app", "interrupt", "Stop", "Stop the turn that is running", "escape", True),
    Action("app", "back_to_input", "Chat", "With no turn running, go back to the input", "escape"),
    Action(
        "app",
        "fix_commit",
        "Fix commit",
        "Deal with a hook that stopped a commit",
        "ctrl+f",
        True,
        ("fix",),
    ),
    Action("app", "show_help", "Help", "Show the keys and commands", "f1", True, ("help",)),
    Action("app", "toggle_diff", "Diff", "Show or hide the diff", "f2", True),
    Action("app", "toggle_history", "History", "Show or hide the history", "f3", True),
    Action("app", "go_to_history", "Newest", "Go to the history, on its newest row", "ctrl+g"),
    Action("app", "next_pane", "Next pane", "Go to the next pane", "tab", True),
    Action("app", "previous_pane", "Previous pane", "Go to the previous pane", "shift+tab"),
    Action("app", "show_palette", "Actions", "Search every action", "ctrl+p", True),
    Action(
        "app",
        "manage_sessions",
        "Sessions",
        "Find, resume, fork or export a session",
        "ctrl+o",
        True,
        ("sessions",),
    ),
    Action(
        "app",
        "toggle_auto_commit",
        "Switch auto-commit",
        "Switch auto-commit for this session alone",
        "ctrl+t",
    ),
    _command(
        "auto_commit",
        "Auto-commit",
        "Open the auto-commit menu, or set it",
        "auto-commit autocommit",
        "[WORDS]",
        "f4",
    ),
    _command("undo", "Undo", "Preview undoing the newest turn", "undo"),
    _command("redo", "Redo", "Preview redoing what was last undone", "redo"),
    _command("revert", "Revert", "Preview reversing a turn, or the newest", "revert", "[TURN]"),
    _command("show_turn_diff", "Last diff", "Show a turn's diff, or the newest's", "diff", "[TURN]"),
    _command("ask", "Ask", "Take a turn that can only read", "ask", "QUESTION"),
    _command("commit", "Commit", "Commit your own work, staged or picked", "commit", "[MESSAGE]"),
    _command("branch", "Branch", "Put the next commit on a new branch", "branch", "[WORDS]"),
    _command("review_hooks", "Hooks", "Read and allow hooks the model changed", "hooks"),
    _command("choose_model", "Model", "Change the model, or pick from a list", "model", "[NAME]"),
    _command("set_up", "Set up", "Choose and save a provider and model", "setup"),
    _command("compact", "Compact", "Summarise older turns for the model", "compact"),
    _command("new_session", "New session", "Start a new session", "new"),
    _command("switch_theme", "Theme", "Switch between dark and light", "theme", "[NAME]"),
    Action("app", "leave", "Quit", "Quit; a running turn keeps its edits", "ctrl+q", True, ("quit", "exit")),
    Action("chat", "send", "Send", "Send the message, or queue it while a turn runs", "enter"),
    Action("chat", "new_line", "New line", "Add a line", "ctrl+j,shift+enter"),
    Action("chat", "earlier_prompt", "Earlier prompt", "On the first line, recall an earlier prompt", "up"),
    Action("chat", "later_prompt", "Later prompt", "On the last line, recall a later prompt", "down"),
    Action("chat", "page_up", "Scroll up", "Scroll the chat up, and load earlier turns", "pageup"),
    Action("chat", "page_down", "Scroll down", "Scroll the chat down", "pagedown"),
    Action("chat", "previous_turn", "Previous turn", "Select the turn before, in every pane", "ctrl+up"),
    Action("chat", "next_turn", "Next turn", "Select the turn after, in every pane", "ctrl+down"),
    Action(
        "chat", "unfold", "Unfold", "Unfold or fold the selected turn's tool calls and thoughts", "ctrl+r"
    ),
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
SLASH_COMMANDS = {name: action for action in ACTIONS for name in action.slash}
# What the input understands besides slash commands.
INPUT_SIGNS = (
    ("@PATH", "Complete a file's name"),
    ("!COMMAND", "Run a command of your own, in the terminal"),
)

_KEY_LABELS = {
    "slash": "/",
    "plus": "+",
    "minus": "-",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "up": "↑",
    "down": "↓",
}
# A pane may want these for itself, as to close a search or accept a completion.
_PANES_FIRST = ("escape", "tab", "shift+tab")


def key_label(key: str) -> str:
    """One of Textual's key names, as a keyboard shows it."""
    if "+" in key:
        return "+".join(
            key_label(part).upper() if len(part) == 1 else key_label(part) for part in key.split("+")
        )
    character = key_to_character(key) or ""
    return _KEY_LABELS.get(key) or (
        character if character.strip() and character.isprintable() else key.capitalize()
    )


def bindings(scope: Scope) -> list[BindingType]:
    return [
        Binding(
            action.keys,
            f"command('{action.name}')" if scope == "app" else action.name,
            action.title,
            show=action.footer,
            tooltip=action.help,
            priority=scope == "app" and action.keys not in _PANES_FIRST,
        )
        for action in ACTIONS
        if action.scope == scope and action.keys
    ]
