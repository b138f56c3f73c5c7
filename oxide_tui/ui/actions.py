"""Actions, each declared on its function. Keys, footer, help, palette and slash commands follow from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from textual.binding import Binding
from textual.keys import key_to_character

F = TypeVar("F", bound=Callable[..., object])
SCOPE_TITLES = {
    "app": "Everywhere",
    "tasks": "With tasks",
    "chat": "In the chat",
    "history": "In the history",
    "diff": "In the diff",
    "review": "In a review",
}
_KEY_LABELS = {"escape": "Esc", "pageup": "PgUp", "pagedown": "PgDn", "up": "↑", "down": "↓"}
_KEY_LABELS |= {"slash": "/", "plus": "+", "minus": "-"}
# A pane may want these for itself, as to close a search or accept a completion.
_PANES_FIRST = ("escape", "tab", "shift+tab")


@dataclass(frozen=True)
class Action:
    scope: str
    run: Callable[..., object]
    title: str
    help: str
    keys: str  # Textual's key names, with commas between
    footer: bool
    slash: list[str]  # the first is the command's name, the rest are aliases
    argument: str  # what the slash command takes

    @property
    def name(self) -> str:
        return self.run.__name__.removeprefix("action_")

    @property
    def key_label(self) -> str:
        return key_label(self.keys.partition(",")[0])

    @property
    def usage(self) -> str:
        return f"/{self.slash[0]} {self.argument}".rstrip() if self.slash else ""

    @property
    def binding(self) -> Binding:
        if self.scope == "tasks":
            return Binding(self.keys, f"task('{self.name}')", self.title, show=self.footer, priority=True)
        of_app = self.scope == "app"
        target = f"command('{self.name}')" if of_app else self.name
        first = of_app and self.keys not in _PANES_FIRST
        return Binding(self.keys, target, self.title, show=self.footer, priority=first)


ACTIONS: list[Action] = []
SLASH_COMMANDS: dict[str, Action] = {}


def _declare(
    scope: str, keys: str, title: str, help: str, slash: str = "", *, footer: bool = False
) -> Callable[[F], F]:
    """`slash` is as in "/quit /exit" or "/revert [TURN]"."""
    names = [word[1:] for word in slash.split() if word[0] == "/"]
    argument = " ".join(word for word in slash.split() if word[0] != "/")

    def declare(run: F) -> F:
        ACTIONS.append(Action(scope, run, title, help, keys, footer, names, argument))
        SLASH_COMMANDS.update(dict.fromkeys(names, ACTIONS[-1]))
        return run

    return declare


# For a function of `ui.commands`, one of `ui.task_commands`, and a pane's `action_` method.
everywhere, with_tasks, in_chat, in_history, in_diff, in_review = (
    partial(_declare, scope) for scope in SCOPE_TITLES
)


class Keyed:
    """As a widget's first base, it binds the keys that the widget's methods declare."""

    def __init_subclass__(cls, **options: Any) -> None:
        declared = [action.binding for action in ACTIONS if action.run in vars(cls).values()]
        cls.BINDINGS = [*declared, *vars(cls).get("BINDINGS", ())]  # type: ignore[attr-defined]
        super().__init_subclass__(**options)


def of_scope(scope: str) -> list[Action]:
    return [action for action in ACTIONS if action.scope == scope]


def key_label(key: str) -> str:
    """One of Textual's key names, as a keyboard shows it."""
    if "+" in key:
        return "+".join(part.upper() if len(part) == 1 else key_label(part) for part in key.split("+"))
    character = key_to_character(key) or ""
    is_sign = character.strip() and character.isprintable()
    return _KEY_LABELS.get(key) or (character if is_sign else key.capitalize())


def sections() -> dict[str, list[tuple[str, str]]]:
    """Under each heading, what to press or type and what it does."""
    found = {
        title: [
            (" or ".join(map(key_label, one.keys.split(","))), one.help)
            for one in of_scope(scope)
            if one.keys
        ]
        for scope, title in SCOPE_TITLES.items()
        if of_scope(scope)
    }
    found["Commands"] = [
        *sorted(
            (action.usage, action.help + "".join(f" (also /{alias})" for alias in action.slash[1:]))
            for action in ACTIONS
            if action.slash
        ),
        ("/NAME [WORDS]", "Use a skill or a command file; /context lists them"),
        ("@PATH", "Attach a file or picture; @PATH:10-40 attaches those lines"),
        ("!COMMAND", "Run a command of your own, in the terminal"),
    ]
    return found
