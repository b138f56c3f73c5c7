"""`python -m oxide_tui.ui.reference` prints docs/keys.md."""

from importlib import import_module

from oxide_tui.ui.actions import sections


def as_markdown() -> str:
    for declaring in ("app", "panes.history.pane", "panes.diff.pane", "screens.review.screen"):
        import_module(f"oxide_tui.ui.{declaring}")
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
