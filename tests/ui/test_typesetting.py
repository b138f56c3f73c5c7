import pytest
from rich.cells import cell_len

from oxide_tui.ui.themes import themes_for
from oxide_tui.ui.widgets.typesetting import MarkdownTypesetter

REPLY = """\
# Title

Some *words*
#2 is no heading.

1. one

2. two
   - inner

```python
def f():

    return 1
```
> quoted

| a | b |
|---|---|
| 1 | 2 |

The end.
"""


def texts(lines):
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def test_a_reply_set_as_it_arrives_equals_one_set_at_once():
    growing = MarkdownTypesetter(40, themes_for("truecolor")["dark"], markdown=True)
    for end in range(len(REPLY)):
        growing.lines(REPLY[:end])
    whole = texts(MarkdownTypesetter(40, themes_for("truecolor")["dark"], markdown=True).lines(REPLY))
    assert texts(growing.lines(REPLY)) == whole
    assert whole[:3] == ["Title", "", "Some words #2 is no heading."]


@pytest.mark.parametrize("markdown", [True, False])
def test_no_character_of_a_long_line_is_lost_or_past_the_edge(markdown):
    text = "wide字" * 9000
    lines = MarkdownTypesetter(37, themes_for("truecolor")["dark"], markdown).lines(text)
    assert "".join(texts(lines)) == text
    assert max(map(cell_len, texts(lines))) <= 37


@pytest.mark.parametrize(
    "source, shown",
    [
        ("Edit __init__.py and __main__.py", ["Edit __init__.py and __main__.py"]),
        ("See src/*.py and tests/*.py", ["See src/*.py and tests/*.py"]),
        ("**.gitignore** is __very much__ *it*", [".gitignore is very much it"]),
        ("9. nine\n10. ten", ["  9. nine", " 10. ten"]),
    ],
)
def test_names_and_numbers_are_shown_as_written(source, shown):
    assert (
        texts(MarkdownTypesetter(60, themes_for("truecolor")["dark"], markdown=True).lines(source)) == shown
    )
