"""The table of actions, arranged for reading. `python -m oxide_tui.ui.reference` prints docs/keys.md."""

from oxide_tui.ui.actions import ACTIONS, INPUT_SIGNS, SCOPE_TITLES, key_label


def sections() -> dict[str, list[tuple[str, str]]]:
    """Under each heading, what to press or type and what it does."""
    found = {
        title: [
            (" or ".join(map(key_label, action.keys.split(","))), action.help)
            for action in ACTIONS
            if action.scope == scope and action.keys
        ]
        for scope, title in SCOPE_TITLES.items()
    }
    found["Commands"] = [
        *sorted(
            (action.usage, action.help + "".join(f" (also /{alias})" for alias in action.slash[1:]))
            for action in ACTIONS
            if action.slash
        ),
        *INPUT_SIGNS,
    ]
    return found


def as_markdown() -> str:
    lines = [
        "# Keys and commands",
        "",
        "F1 shows these too. This page is generated: `python -m oxide_tui.ui.reference > docs/keys.md`.",
    ]
    for title, rows in sections().items():
        lines += ["", f"## {title}", "", "| Press or type | To |", "|---|---|"]
        lines += (f"| `{keys.replace(' or ', '` or `')}` | {meaning} |" for keys, meaning in rows)
    return "\n".join(lines)


if __name__ == "__main__":
    print(as_markdown())
