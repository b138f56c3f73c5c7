"""Reading commits with all that is needed to make them again."""

from collections.abc import Sequence

from msgspec import Struct

from oxide_tui.git.plumbing.trees import Sides, sides_of
from oxide_tui.git.program.runner import as_lines, in_background, nul_fields
from oxide_tui.git.worktree import Worktree

_LAYOUT = "--date=raw", "--format=%H%x00%an%x00%ae%x00%ad%x00%B%x00"


class OriginalCommit(Struct, frozen=True):
    id: str
    author: tuple[str, str, str]  # name, address and date
    message: str
    files: dict[str, Sides]  # those that it changes


def read_commits(worktree: Worktree, commits: Sequence[str]) -> list[OriginalCommit]:
    """Read commits that are not merges, in the order given."""
    if not commits:
        return []
    git, names = worktree.git, as_lines(commits)
    comparing = "diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", "--ignore-submodules=none"
    compared = in_background(lambda: nul_fields(git.run(*comparing, input=names).output))
    listed = git.run("rev-list", "--no-commit-header", "--no-walk=unsorted", *_LAYOUT, "--stdin", input=names)
    fields, found = [each.strip() for each in listed.output.decode(errors="replace").split("\0")], {}
    for at in range(0, len(fields) - 1, 5):
        id, name, address, date, message = fields[at : at + 5]
        found[id] = OriginalCommit(id, (name, address, date), message, {})
    items = iter(compared.result())
    for item in items:
        if item.startswith(":"):
            found[id].files[next(items)] = sides_of(item)
        else:
            id = item
    return list(found.values())
