"""Lines taken out of a diff: for the clipboard, a comment or an editor."""

from itertools import groupby
from pathlib import Path
from posixpath import relpath

from oxide_tui.base.text import visible, visible_name
from oxide_tui.ui.diff.sheet import DiffLayout, DiffRow

MOST_ROWS = 10_000
_MOST_QUOTED = 40
_LONGEST_QUOTED = 300


def _code_rows(sheet: DiffLayout, rows: range) -> list[DiffRow]:
    return [row for index in rows if (row := sheet[index]).is_code]


def _lines(sheet: DiffLayout, rows: list[DiffRow]) -> list[str]:
    places = sorted({(row.file, row.hunk, line) for row in rows for line in row.lines})
    return [sheet.diff.files[file].hunks[hunk].lines[line].removesuffix("\r") for file, hunk, line in places]


def copied(sheet: DiffLayout, rows: range) -> list[str]:
    """Return the rows' lines for the clipboard. They keep their signs only if they mix old and new lines."""
    lines = _lines(sheet, _code_rows(sheet, rows))
    return lines if {"-", "+"} <= {line[:1] for line in lines} else [line[1:] for line in lines]


def quoted(sheet: DiffLayout, rows: range, prefix: str) -> str:
    """Quote the rows' lines for the model, each group under its `path:line`.

    Paths are as the model knows them: relative to the workspace at `prefix`.
    """
    blocks = []
    for _, group in groupby(_code_rows(sheet, rows), key=lambda row: row.file):
        chosen = list(group)
        numbers = [row.new_number for row in chosen if not row.is_old_only]
        remark = "" if numbers else " (removed lines)"
        numbers = numbers or [row.old_number for row in chosen]
        span = str(numbers[0]) if numbers[0] == numbers[-1] else f"{numbers[0]}-{numbers[-1]}"
        path = relpath(sheet.file(chosen[0]).path, prefix or ".")
        lines = [visible(line[:_LONGEST_QUOTED]) for line in _lines(sheet, chosen)]
        if len(lines) > _MOST_QUOTED:
            lines[_MOST_QUOTED:] = [f"… and {len(lines) - _MOST_QUOTED:,} more"]
        blocks += [f"{visible_name(path)}:{span}{remark}", *(f"> {line}" for line in lines)]
    return "\n".join(blocks)


def line_now(file: Path, text: str, number: int) -> int:
    """Find where a line of an older diff is today: the same text nearest to its old place."""
    wanted = text.rstrip("\r").encode(errors="surrogateescape")
    with file.open("rb") as lines:
        same = [at for at, line in enumerate(lines, 1) if line.rstrip(b"\r\n") == wanted]
    return min(same, key=lambda at: abs(at - number)) if same and wanted.strip() else number
