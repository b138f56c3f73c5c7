from textual.strip import Strip

from oxide_tui.ui.painting import SparingCompositor
from tests.support.app import WIDE, edits, opened

REPLY = "# Done\n\nSee `a` and [b](c).\n\n> A quote\n\n```python\nsize = 2\n```\n\n- a\n"


def _cells(line):
    return [(character, each.style.color, each.style.bgcolor) for each in line for character in each.text]


async def test_each_partial_frame_is_what_a_whole_one_would_show(repo, monkeypatch):
    spans, render = [], SparingCompositor.render_partial_update

    def compared(compositor):
        if update := render(compositor):
            whole = compositor.render_strips()
            for y, left, right in update.spans:
                pieces = zip(update.chops[y].items(), update.chop_ends[y], strict=True)
                line = Strip.join([strip or Strip.blank(end - start) for (start, strip), end in pieces])
                spans.append((line.crop(left, right), whole[y].crop(left, right)))
        return update

    monkeypatch.setattr(SparingCompositor, "render_partial_update", compared)
    async with opened(repo.path, *edits("util.py", "1", "2", REPLY * 4), size=WIDE) as ui:
        await ui.turn("Grow")
        await ui.read("A quote")
        await ui.press("pageup", "ctrl+g", "down", "tab", "/", "tab", "ctrl+u", "f2", "f2", "tab", "[")
        await ui.see("There is no earlier hunk.")
    assert len(spans) > WIDE[1]
    for painted, expected in spans:
        assert _cells(painted) == _cells(expected)
    # The app turns off the filter that would map a terminal's own colours to the theme's.
    colours = {colour for painted, _ in spans for _, *pair in _cells(painted) for colour in pair if colour}
    assert all(colour.triplet for colour in colours)
