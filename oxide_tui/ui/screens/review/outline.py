"""A review's hunks arranged for the screen: as one diff, and as the entries of a tree beside it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from oxide_tui.base.text import count, one_line, visible_name
from oxide_tui.git.types.patch import Diff, FileDiff
from oxide_tui.git.types.review import NO_LINES, ReviewFile, ReviewHunk
from oxide_tui.ui.diff.files import TreeEntry, folder_entries

Section = tuple[ReviewHunk, ...]  # what stands under one heading: a hunk, or all those of a folded file


class ReviewOutline:
    def __init__(
        self, files: Sequence[ReviewFile] = (), *, by_prompt: bool = False, toggled: Collection[str] = ()
    ) -> None:
        """Generated files are folded, and `toggled` has the paths for which the user wants the opposite."""
        shown = list(_by_prompt(files) if by_prompt else files)
        self.folded = [file.generated != (file.path in toggled) for file in shown]
        self.hunks_of_file = [tuple(hunk for hunk in file.hunks if hunk.turn) for file in shown]
        parts = [
            [file.hunks] if folded else [(hunk,) for hunk in file.hunks]
            for file, folded in zip(shown, self.folded, strict=True)
        ]
        self.diff = Diff(tuple(map(_as_diff, shown, parts, self.folded)))
        self.sections: list[Section] = [section for each in parts for section in each]
        self.first_section = [0, *accumulate(map(len, parts))]  # of each file
        self.hunks = [hunk for each in self.hunks_of_file for hunk in each]
        self.entries = list(
            _prompt_entries(shown) if by_prompt else folder_entries([file.path for file in shown])
        )

    def hunks_in(self, files: range) -> list[ReviewHunk]:
        return [hunk for number in files for hunk in self.hunks_of_file[number]]


def _by_prompt(files: Sequence[ReviewFile]) -> Iterator[ReviewFile]:
    """Split each file among the turns that changed it, oldest turn first and others' changes last."""
    groups: dict[tuple[bool, float, str], dict[str, list[ReviewHunk]]] = {}
    for file in files:
        for hunk in file.hunks:
            groups.setdefault((not hunk.turn, hunk.time, hunk.turn), {}).setdefault(file.path, []).append(
                hunk
            )
    by_path = {file.path: file for file in files}
    for _, group in sorted(groups.items()):
        yield from (replace(by_path[path], hunks=tuple(hunks)) for path, hunks in group.items())


def _as_diff(file: ReviewFile, sections: Sequence[Section], folded: bool) -> FileDiff:
    signs = "".join(line[0] for hunk in file.hunks if hunk.turn for line in hunk.hunk.lines)
    hunks = [replace(section[0].hunk, heading=_heading(section[0])) for section in sections]
    if folded:
        why = "Generated" if file.generated else "Folded"
        said = f"{why}: z shows {count(len(file.hunks), 'hunk')}"
        hunks = [replace(NO_LINES, heading=f"{said} · {_heading(replace(file.hunks[-1], note=''))}")]
    return FileDiff(file.path, file.status, file.old_path, signs.count("+"), signs.count("-"), tuple(hunks))


def _heading(hunk: ReviewHunk) -> str:
    if not hunk.turn:
        return "Not by an agent"
    who = hunk.prompt and f"{hunk.author}: {one_line(hunk.prompt[:1000], 200)}"
    return " · ".join(filter(None, (hunk.note, who))) or hunk.hunk.heading


def _prompt_entries(files: Sequence[ReviewFile]) -> list[TreeEntry]:
    entries: list[TreeEntry] = []
    groups: dict[str, TreeEntry] = {}
    for number, file in enumerate(files):
        first = file.hunks[0]
        if first.turn not in groups:
            label = one_line(first.prompt[:1000], 200) if first.turn else _heading(first)
            groups[first.turn] = TreeEntry(label, 0, range(number, number))
            entries.append(groups[first.turn])
        groups[first.turn].files = range(groups[first.turn].files.start, number + 1)
        entries.append(TreeEntry(visible_name(file.path), 1, range(number, number + 1), is_file=True))
    return entries
