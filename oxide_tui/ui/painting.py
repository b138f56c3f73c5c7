"""Painting only the widgets that changed.

Textual asks every widget on the screen for its lines in each frame, and cuts up those that lie behind others.
"""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual._compositor import ChopsUpdate, Compositor
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget


class SparingCompositor(Compositor):
    _changed: tuple[Region, ...] = ()

    def render_partial_update(self) -> ChopsUpdate | None:
        self._changed = tuple(self._dirty_regions)
        try:
            return super().render_partial_update()
        finally:
            self._changed = ()

    def _get_renders(self, crop: Region | None = None) -> Iterable[tuple[Region, Region, list[Strip]]]:
        if not self._changed:
            yield from super()._get_renders(crop)
            return
        unpainted = list(self._changed)
        for widget, (region, clip) in self.visible_widgets.items():  # from front to back
            seen = region.intersection(clip)
            if parts := [part for each in unpainted if (part := each.intersection(seen))]:
                rows = Region.from_union(parts)
                rows = Region(seen.x, rows.y, seen.width, rows.height)
                yield rows, clip, widget.render_lines(rows.translate(-region.offset))
                unpainted = [each for each in unpainted if not seen.contains_region(each)]


class Backdrop(Widget):
    """A container with no border: one line does for all. Textual's own `BLANK` would ignore NO_COLOR."""

    def render_lines(self, crop: Region) -> list[Strip]:
        line = Strip.blank(crop.width, self.visual_style.rich_style)
        for each in self.get_line_filters():
            line = line.apply_filter(each, self.background_colors[1])
        return [line] * crop.height


class OwnLines(Widget):
    """A widget with a `render_line`. Its style and width, slow to look up, are fetched once a frame."""

    paper = Style()
    line_width = 0

    def render_lines(self, crop: Region) -> list[Strip]:
        self.paper, self.line_width = self.rich_style, self.size.width
        return super().render_lines(crop)

    def finish(self, line: Strip) -> Strip:
        return Strip(
            Segment.apply_style(line.adjust_cell_length(self.line_width), self.paper), self.line_width
        )
