"""The list of keys and commands. `python -m oxide_tui.ui.reference` prints it as docs/keys.md."""

from typing import NamedTuple

from oxide_tui.ui.actions import SCOPES, key_label, load_every_action, of_scope

_INTRODUCTION = """\
# Keys and commands

Every action has a key and a slash command. `?` shows this list in the app, or `Ctrl+X ?` in the input.

`Ctrl+X u` means: press Ctrl+X, let go, and press `u`. After Ctrl+X, a menu shows what each next key does.
Use these keys where a Mac, VS Code or tmux takes a function key or a Ctrl key for itself. A key that types
a character, such as `z`, works outside the input.

## Changing a key

```toml
# config.toml
[keys]
undo = "ctrl+y"
diff-next-hunk = "J, ctrl+down"
zoom = "prefix space"
sessions = ""
prefix = "ctrl+a"
```

An entry's name is the action's command without the slash. Its keys replace the default ones, and an empty
entry leaves none. A key that you give to one action is taken from any other that had it. `prefix` replaces
Ctrl+X, and `comma` is the comma key. `oxide config set keys.undo ctrl+y` writes an entry for you.

The app uses a change at once, and warns of an entry that it cannot use. Ctrl+C, the keys that move a
cursor, and the answers to a dialog are fixed.

This page is generated: `python -m oxide_tui.ui.reference > docs/keys.md`."""


class ReferenceRow(NamedTuple):
    keys: list[str]
    command: str
    meaning: str


def sections(*, watching: bool = False) -> dict[str, list[ReferenceRow]]:
    """Return the rows under each heading, with the keys that are in force."""
    load_every_action()
    found = {
        scope.title: [
            ReferenceRow(
                [key_label(key) for key in action.keys],
                action.usage,
                action.help + "".join(f" (also /{alias})" for alias in action.slash[1:]),
            )
            for action in of_scope(name, watching=watching)
        ]
        for name, scope in SCOPES.items()
    }
    typed = [ReferenceRow([], "!COMMAND", "Run a command of your own; its output stays in the chat")]
    if not watching:
        typed += [
            ReferenceRow([], "!!COMMAND", "The same, but the output does not go to the model"),
            ReferenceRow([], "@PATH", "Attach a file or picture; @PATH:10-40 attaches those lines"),
            ReferenceRow([], "/NAME [WORDS]", "Use a skill or a command file; /context lists them"),
        ]
    return {title: rows for title, rows in (*found.items(), ("Typed in the input", typed)) if rows}


def as_markdown() -> str:
    lines = [_INTRODUCTION]
    for title, rows in sections().items():
        lines += ["", f"## {title}", "", "| Press | Or type | To |", "|---|---|---|"]
        for row in rows:
            keys = " or ".join(f"`{key}`" for key in row.keys).replace("|", r"\|")
            lines.append(f"| {keys} | `{row.command}` | {row.meaning} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(as_markdown())
