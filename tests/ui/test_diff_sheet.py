"""Laying a diff out, with no screen."""

import difflib

from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from oxide_tui.git.types.patch import Diff, FileDiff, Hunk
from oxide_tui.ui.diff.sheet import PART, DiffLayout, DiffRowKind, shown
from oxide_tui.ui.diff.words import ABSENT, changed_words, pair_up
from oxide_tui.ui.widgets import syntax
from oxide_tui.ui.widgets.cells import cut_start, fold, wrap

briefly = settings(max_examples=60, deadline=None, derandomize=True, database=None)
files = st.lists(st.sampled_from(["a", "b c", "b d", "", "x" * 70]), max_size=12)


def sheet_of(old, new, width=60, **options):
    lines = [line for line in difflib.ndiff(old, new) if not line.startswith("?")]
    hunk = Hunk(
        min(1, len(old)), len(old), min(1, len(new)), len(new), "", tuple(e[0] + e[2:] for e in lines)
    )
    sheet = DiffLayout(Diff((FileDiff("f", "modified", "f", hunks=(hunk,)),)), width, **options)
    return sheet, list(sheet.build())


@briefly
@given(files, files, st.booleans())
def test_every_line_is_shown_once_under_its_own_number(old, new, split):
    sheet, rows = sheet_of(old, new, split=split)
    code = [row for row in rows if row.is_code]
    before = [(row.old_number, sheet.code(row, row.old)) for row in code if row.old in row.lines]
    after = [(row.new_number, sheet.code(row, row.new)) for row in code if row.new in row.lines]
    assert (before, after) == (list(enumerate(old, 1)), list(enumerate(new, 1)))
    assert [sheet.find(sheet.place_of(index)) for index in range(len(sheet))] == list(range(len(sheet)))


@briefly
@given(
    st.lists(st.sampled_from(["a", "bc", " ", "日", "e\u0301", "(", "👍"]), max_size=60), st.integers(4, 20)
)
def test_wrapping_loses_nothing_and_never_overflows_or_parts_an_accent(pieces, width):
    text = "".join(pieces)
    assert all(cell_len(line) <= width for line in wrap(text, width))
    assert "".join(wrap(text, width)).replace(" ", "") == text.replace(" ", "")
    assert all(text[start] != "\u0301" for start in fold(text, width)[1:])


def test_a_path_keeps_its_end():
    assert cut_start("very/long/folder/name.py", 12) == "…der/name.py"


def test_a_very_long_line_is_whole_across_its_rows():
    line = "0123456789" * 350
    sheet, rows = sheet_of([], [line])
    parts = [sheet.code(row, row.new) for row in rows if row.kind == DiffRowKind.ADDED]
    assert "".join(parts) == line
    assert max(map(len, parts)) == PART


def test_tabs_line_ends_and_control_characters():
    assert shown("+\tx\x1b[2J\x07\r") == "    x␛[2J␇"
    sheet, rows = sheet_of(["same\r", "line\r"], ["same\r", "line"])
    assert [sheet.code(row, row.lines[0]) for row in rows if row.is_code] == ["same", "line␍", "line"]


def test_a_changed_line_is_paired_with_the_one_that_it_resembles():
    lines = [
        "-total = price * count",
        "+if count < 0:",
        "+    raise Negative",
        "+total = price * count + tax",
    ]
    assert list(pair_up(lines, [0], [1, 2, 3])) == [(ABSENT, 1), (ABSENT, 2), (0, 3)]


def test_only_the_changed_words_are_marked_and_none_in_a_rewritten_line():
    assert changed_words("digest = md5(text)", "digest = sha256(text)") == ([(9, 12)], [(9, 15)])
    assert changed_words("import os", "return [each for each in rows]") == ([], [])


async def test_a_hunk_that_begins_inside_a_docstring_is_coloured_the_right_way_round():
    await syntax.load(["a.py"])
    inside = syntax.tokens("a.py", ["    for the most part.", '    """', "    return 1"], from_top=False)
    assert {role for *_, role in inside[0]} == {"comment"}
    assert inside[2] == [(4, 10, "keyword"), (11, 12, "constant")]
    opening = syntax.tokens("a.py", ["def f():", '    """', "    for ever"], from_top=False)
    assert opening[0][0] == (0, 3, "keyword")
