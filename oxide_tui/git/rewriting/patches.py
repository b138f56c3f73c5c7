"""Showing a change: as a patch, and in a few words."""

from collections.abc import Collection

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.git.rewriting.changes import MovableChange


def remark(change: MovableChange) -> str:
    """Say what a change does that its lines cannot show. Empty for a plain hunk."""
    old, new = (entry.mode if entry else "" for entry in (change.old_entry, change.entry))
    whole = {"120000": "symbolic link", "160000": "submodule"}.get(new or old, "binary or large file")
    noun = "file" if change.lines and change.kind != "replace" else whole
    return {
        "create": f"new {noun}",
        "delete": f"removed {noun}",
        "replace": f"replaced {noun}",
        "rename": f"renamed from {visible_name(change.old_path)}",
        "mode": f"mode changed from {old} to {new}",
        "empty commit": "empty commit",
    }.get(change.kind, "")


def edited_lines(change: MovableChange) -> list[str]:
    """Return the lines that it removes and then those that it adds, each after its sign."""
    sides = ("-", change.removed), ("+", change.added)
    return [sign + _text(text) for sign, numbers in sides for text in change.texts(numbers)]


def context_lines(change: MovableChange) -> list[list[str]]:
    """Return the lines above it and the lines below it, each after a space."""
    return [[" " + _text(text) for text in change.texts(side)] for side in (change.above, change.below)]


def patch(change: MovableChange) -> str:
    """Return the change as a hunk of a unified diff, after a comment line where it needs one."""
    rows = [f"# {said}"] if (said := remark(change)) else []
    if change.size:
        above, below = context_lines(change)
        first, around = change.start - len(above), len(above) + len(below)
        old, new = around + len(change.removed), around + len(change.added)
        rows.append(f"@@ -{first + bool(old)},{old} +{first + bool(new)},{new} @@")
        rows += (*above, *edited_lines(change), *below)
    return "".join(f"{row}\n" for row in rows)


def gist(change: MovableChange, positions: Collection[int] | None = None) -> str:
    """Return the remark, or else the first line that says something, of the whole change or a part."""
    if positions is None and (said := remark(change)):
        return said
    lines = [line for at, line in enumerate(edited_lines(change)) if positions is None or at in positions]
    best = max(lines, key=lambda line: (any(map(str.isalnum, line[:200])), line[0] == "+"))
    return best[0] + one_line(best[1:400], 100)


def describe(change: MovableChange) -> str:
    """Name a change in a message, as in "kqxhrtzm (app.py:12, turn 7k2m9x)"."""
    source = change.source
    owner = f"commit {source.id[:7]}" if source.is_commit else "your own edit"
    place = f":{change.start + 1}" if change.kind == "lines" else f", {remark(change)}"
    owner = f"turn {change.turns[0]}" if change.turns else owner
    return f"{change.id} ({(visible_name(change.path) + place).removeprefix(', ')}, {owner})"


def _text(line: bytes) -> str:
    return line.removesuffix(b"\n").decode(errors="replace")
