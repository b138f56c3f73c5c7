"""What the diff pane can show, and the words for each."""

from dataclasses import dataclass

from oxide_tui.git.types.patch import (
    Diff,
    OfBranch,
    OfCommit,
    OfEdit,
    OfOwnEdits,
    OfSession,
    OfTurn,
    OfUncommitted,
    Target,
)


@dataclass
class DiffRanges:
    """The ranges: an edit, the selected turn or commit, the session, what is uncommitted, and the branch."""

    edit: OfEdit | None = None
    selected: Target | None = None
    chosen: str = "selected"  # the one that live edits are shown in

    def available(self, session: str) -> dict[str, Target]:
        every = {
            "edit": self.edit,
            "selected": self.selected,
            "session": OfSession(session) if session else None,
            "uncommitted": OfUncommitted(),
            "branch": OfBranch(),
        }
        return {name: target for name, target in every.items() if target}

    def note(self, target: Target | None) -> None:
        if isinstance(target, OfEdit):
            self.edit, self.selected = target, OfTurn(target.turn)
        elif not isinstance(target, OfSession | OfBranch) and target != OfUncommitted():
            self.selected = target

    def for_edit(self, edit: OfEdit, session: str) -> Target:
        self.note(edit)
        return self.available(session).get(self.chosen, OfTurn(edit.turn))

    def after(self, target: Target | None, session: str) -> Target:
        """Choose the range that follows `target`."""
        ranges = self.available(session)
        targets = list(ranges.values())
        position = (targets.index(target) + 1) % len(targets) if target in targets else 0
        self.chosen = list(ranges)[position]
        return targets[position]


def name_of(target: Target) -> str:
    match target:
        case OfEdit():
            return f"one edit of turn {target.turn}"
        case OfTurn():
            return f"turn {target.turn}"
        case OfCommit():
            return f"commit {target.commit[:7]}"
        case OfSession():
            return "this session"
        case OfUncommitted():
            return "your changes" if target.mine else "all uncommitted"
        case OfBranch():
            return "this branch"
        case OfOwnEdits():
            return "your edits"


def when_empty(target: Target | None) -> tuple[str, str]:
    match target:
        case None:
            return "Nothing to show yet", "Each edit appears here as it is made."
        case OfSession():
            return "No changes in this session", "The combined changes of its turns appear here."
        case OfUncommitted():
            return "Nothing uncommitted", ""
        case _:
            return "No changes", f"No file differs in {name_of(target)}."


def first_change(diff: Diff) -> tuple[str, int] | None:
    """Return the path of the diff's first change, and its line in the new file."""
    if not diff.files:
        return None
    file = diff.files[0]
    if not file.hunks:
        return file.path, -1
    hunk = file.hunks[0]
    context = next((index for index, line in enumerate(hunk.lines) if not line.startswith(" ")), 0)
    return file.path, hunk.new_start + context
