"""Whose each new commit is, and its whole message."""

import re
from collections.abc import Sequence

from oxide_tui.git.attribution import message
from oxide_tui.git.rewriting.building import BuiltCommit
from oxide_tui.git.rewriting.changes import WorkSource
from oxide_tui.git.rewriting.placement import ChangePlacement
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.types.drafts import PlannedCommit
from oxide_tui.git.types.records import Role
from oxide_tui.git.worktree import Worktree

_ADDED_BY_US = re.compile(
    r"^(?:Prompt: .*|Touched:(?:\n  .*)+|Oxide-Turn: \w+|(?:Assisted|Co-authored)-by: openoxide \(.*)$",
    re.MULTILINE,
)
_TRAILERS = re.compile(r"\n\n((?:[A-Za-z]+(?:-[A-Za-z]+)+: .*(?:\n|$))+)\Z")


def own_words(source: WorkSource) -> str:
    """Return a commit's message less the prompts, files and trailers that oxide would add again."""
    return source.message if source.role == "user" else without_attribution(source.message)


def without_attribution(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", _ADDED_BY_US.sub("", text)).strip()


def is_by_ai(commit: BuiltCommit) -> bool:
    """Whether all that shows in a commit is the AI's, and none of it comes from a commit of the user's."""
    return not any(
        each.by_hand or (each.source.is_commit and each.source.role == "user") for each in commit.visible
    )


def copied_commit(work: BranchWork, commit: BuiltCommit, placement: ChangePlacement) -> WorkSource | None:
    """Return the old commit that a new one makes exactly the change of, if there is one."""
    source, held = commit.visible[0].source, set(commit.changes)
    if not source.is_commit or any(change.source is not source for change in commit.visible):
        return None
    is_whole = all(c in held and len(placement.numbers(c)) == 1 for c in work.changes.by_source[source])
    return source if is_whole else None


def as_copy(source: WorkSource) -> PlannedCommit:
    # A commit that stays the user's must not pass later for one that a tidy has put together.
    role: Role = "user" if source.role == "shared" and not source.is_arranged else source.role
    text = source.message or "(no message)"
    return PlannedCommit(role, {}, source.turns, text, source.author, is_copy=True)


def as_new(worktree: Worktree, work: BranchWork, commit: BuiltCommit, words: str) -> PlannedCommit:
    """Credit a commit by the lines that show in it, and complete its message. Its files are left empty."""
    infos = work.turns_of(commit.contributing)
    ids = tuple(op.id for op in work.turns_of((*commit.contributing, *commit.standing)))
    if is_by_ai(commit):
        credit = message.attribution(worktree.config, infos, sorted(commit.files))
        return PlannedCommit("ai", {}, ids, _joined(words, credit))
    sources = list(dict.fromkeys(change.source for change in commit.visible))
    people = [s.author for s in sources if s.author and s.role in ("user", "shared")]
    others = dict.fromkeys(
        f"Co-authored-by: {name} <{mail}>" for name, mail, _ in people if mail != people[0][1]
    )
    lines = [*others, *message.trailers(worktree.config, infos, co_author=bool(infos))]
    is_users = not infos or all(source.is_commit and source.role == "user" for source in sources)
    role: Role = "dirty" if all(s.role == "dirty" for s in sources) else "user" if is_users else "shared"
    return PlannedCommit(role, {}, ids, _joined(words, ["\n".join(lines)]), next(iter(people), None))


def _joined(words: str, paragraphs: Sequence[str]) -> str:
    """Put our paragraphs after a message. Its own trailers stay in the last one, where git looks for them."""
    words = words.strip()
    if "\nOxide-Turn: " in words:
        return words
    own = _TRAILERS.search(words)
    words, theirs = (words[: own.start()], own[1].splitlines()) if own else (words, [])
    last = "\n".join(dict.fromkeys((*theirs, *paragraphs[-1].splitlines())))
    return "\n\n".join(filter(None, (words, *paragraphs[:-1], last)))
