"""The table of actions. Keys, the footer, help, the palette and slash commands all follow from it.

To add an action, put one of the decorators below on its function. That gives it a slash command, and the
same name in the `keys` setting. Give it a plain letter in a pane, or elsewhere `prefix` and a letter.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from textual.binding import Binding

from oxide_tui.ui.keys import DEFAULT_PREFIX_KEY, PREFIX, is_character, is_shortcut, plain_label

F = TypeVar("F", bound=Callable[..., object])


class ActionScope(NamedTuple):
    title: str
    module: str  # under `oxide_tui.ui`; importing it declares the scope's actions
    opened_by: str = ""  # for a screen of its own, the slash command that opens it


SCOPES = {
    "app": ActionScope("Everywhere", "commands.history"),
    "tasks": ActionScope("With tasks", "task_commands"),
    "chat": ActionScope("In the chat", "panes.chat.pane"),
    "history": ActionScope("In the history", "panes.history.pane"),
    "diff": ActionScope("In the diff", "panes.diff.pane"),
    "review": ActionScope("In a review", "screens.review.screen", opened_by="unread"),
    "tidy": ActionScope("While tidying", "screens.tidy.screen", opened_by="tidy"),
}
GLOBAL_SCOPES = ("app", "tasks")
# The keys that the `keys` setting has changed, by each action's command. `PREFIX` has the prefix key.
REBOUND: dict[str, tuple[str, ...]] = {}


@dataclass(frozen=True)
class KeyAction:
    scope: str
    run: Callable[..., object]
    title: str
    help: str
    default_keys: tuple[str, ...]
    footer: bool
    slash: list[str]  # the first is the command's name, the rest are aliases
    argument: str  # what the slash command takes
    in_watch: bool  # False for what needs a model or a chat of our own

    @property
    def name(self) -> str:
        return self.run.__name__.removeprefix("action_")

    @property
    def command(self) -> str:
        """Its name after a slash and in the `keys` setting."""
        return self.slash[0]

    @property
    def keys(self) -> tuple[str, ...]:
        return REBOUND.get(self.command, self.default_keys)

    @property
    def needs_argument(self) -> bool:
        return self.argument[:1].isalpha()

    @property
    def usage(self) -> str:
        return f"/{self.command} {self.argument}".rstrip()

    def best_key(self, *, typing: bool) -> str:
        """Return the key to suggest, if it has one. While `typing`, a letter will not do."""
        return next((key for key in self.keys if not (typing and is_character(key))), "")

    @property
    def key_label(self) -> str:
        """How to ask for it, for a message: its key, or else its slash command."""
        key = self.best_key(typing=self.scope in GLOBAL_SCOPES)
        return key_label(key) if key else f"/{self.command}"

    def bindings(self, keys: tuple[str, ...] | None = None) -> list[Binding]:
        """Return its Textual bindings, for `keys` or else its default ones.

        A global action has two. Its shortcuts go ahead of the focused widget, and its other keys behind it.
        """
        keys = self.default_keys if keys is None else keys

        def bound(id: str, keys: list[str], target: str, priority: bool = False) -> Binding:
            # Textual's keymap can only change a binding that exists, so one with no key gets a stand-in.
            names = ",".join(keys) or f"unbound-{id}"
            return Binding(names, target, self.title, show=False, priority=priority, id=id)

        if self.scope not in GLOBAL_SCOPES:
            return [bound(self.command, list(keys), self.name)]
        handler = "task" if self.scope == "tasks" else "command"
        shortcuts, plain = [key for key in keys if is_shortcut(key)], [k for k in keys if not is_shortcut(k)]
        return [
            bound(self.command, shortcuts, f"{handler}('{self.name}')", priority=True),
            bound(f"{self.command}:plain", plain, f"{handler}('{self.name}', True)"),
        ]


ACTIONS: list[KeyAction] = []
SLASH_COMMANDS: dict[str, KeyAction] = {}


def _declare(
    scope: str,
    keys: str,
    title: str,
    help: str,
    slash: str = "",
    *,
    footer: bool = False,
    in_watch: bool = True,
) -> Callable[[F], F]:
    """Return a decorator that adds its function to the table.

    `keys` has commas between them. `slash` is as in "/quit /exit" or "/revert [TURN]".
    Without `slash`, the method `action_next_hunk` of the diff gets the command `/diff-next-hunk`.
    """
    argument = " ".join(word for word in slash.split() if word[0] != "/")

    def declare(run: F) -> F:
        derived = f"{scope}-{run.__name__.removeprefix('action_')}".replace("_", "-")
        names = [word[1:] for word in slash.split() if word[0] == "/"] or [derived]
        default_keys = tuple(filter(None, keys.split(",")))
        ACTIONS.append(KeyAction(scope, run, title, help, default_keys, footer, names, argument, in_watch))
        SLASH_COMMANDS.update(dict.fromkeys(names, ACTIONS[-1]))
        return run

    return declare


# For a function that takes the view, one that takes the tabs, and the `action_` methods of a widget.
everywhere = partial(_declare, "app")
with_tasks = partial(_declare, "tasks")
in_chat = partial(_declare, "chat")
in_history = partial(_declare, "history")
in_diff = partial(_declare, "diff")
in_review = partial(_declare, "review")
in_tidy = partial(_declare, "tidy")


class DeclaresKeys:
    """As a widget's first base, it binds the keys that the widget's methods declare."""

    def __init_subclass__(cls, **options: Any) -> None:
        own = (action for action in ACTIONS if action.run in vars(cls).values())
        declared = [binding for action in own for binding in action.bindings()]
        cls.BINDINGS = [*declared, *vars(cls).get("BINDINGS", ())]  # type: ignore[attr-defined]
        super().__init_subclass__(**options)


def load_every_action() -> None:
    """Import the panes and screens that are otherwise loaded only when they are first shown."""
    for scope in SCOPES.values():
        import_module(f"oxide_tui.ui.{scope.module}")


def of_scope(scope: str, *, watching: bool = False) -> list[KeyAction]:
    """Return a scope's actions as they were declared, but with undo and its kin first."""
    found = (action for action in ACTIONS if action.scope == scope and (action.in_watch or not watching))
    if scope != "app":
        return list(found)
    return sorted(found, key=lambda action: not action.run.__module__.endswith(SCOPES[scope].module))


def bindings_like(command: str, target: str) -> list[Binding]:
    """Return bindings that run the action `target` with the keys of a global command, rebound or not."""
    import_module(f"oxide_tui.ui.{SCOPES['app'].module}")
    return [replace(binding, action=target) for binding in SLASH_COMMANDS[command].bindings()]


def action_of(binding: Binding) -> KeyAction | None:
    return SLASH_COMMANDS.get((binding.id or "").removesuffix(":plain"))


def prefix_key() -> str:
    return REBOUND.get(PREFIX, (DEFAULT_PREFIX_KEY,))[0]


def key_label(key: str) -> str:
    """Return one of our key names as a keyboard shows it."""
    return " ".join(plain_label(prefix_key() if part == PREFIX else part) for part in key.split())


def key_for(command: str) -> str:
    """Return what to press for a slash command's action, for use in a message."""
    return SLASH_COMMANDS[command].key_label


def hint_for(command: str, title: str = "") -> tuple[str, str]:
    """Return an action's key and title, for the foot of a screen."""
    action = SLASH_COMMANDS[command]
    return action.best_key(typing=False), title or action.title
