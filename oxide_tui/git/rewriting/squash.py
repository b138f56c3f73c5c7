"""`oxide squash`: a plan with one commit of several turns, and the user's work ahead of it or in it."""

from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.base.text import count, one_line, some, visible_name
from oxide_tui.git.attribution import subjects
from oxide_tui.git.attribution.message import DIRTY_FALLBACK, with_subject
from oxide_tui.git.plumbing import remote, status, trees
from oxide_tui.git.recording import turns
from oxide_tui.git.rewriting import planning, ranges, tidy
from oxide_tui.git.rewriting import work as reading
from oxide_tui.git.rewriting.changes import WorkSource
from oxide_tui.git.rewriting.placement import ImpossibleOrder
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.patch import OfCommit
from oxide_tui.git.types.records import HeadState
from oxide_tui.git.types.rewrites import CommitOutline
from oxide_tui.git.types.views import PlanRefused, SpansUsersWork, StepPlan
from oxide_tui.git.worktree import Worktree

_MOST_LISTED = 4


def plan(worktree: Worktree, name: str, include_mine: bool) -> StepPlan:
    with audit.on_error(worktree.location, name):
        overlay = WorktreeOverlay(worktree)
        base = _base(worktree, name, overlay.head)
        commits = ranges.above(worktree, overlay.head, base, "squash", "Squash from a later turn.").commits
        if reason := status.commit_blocker(worktree):
            raise PlanRefused(reason)
        work = reading.read(worktree, base, commits, uncommitted=False)
        if sum(source.role != "dirty" for source in work.commits) < 2:
            raise PlanRefused(
                "That is the newest commit, so there is nothing to squash it with. Choose an older turn."
            )
        unreachable = remote.require_unpushed(worktree, commits, "squash")
        by_hand = {source: what for source in work.commits if (what := _as_users(work, source))}
        if by_hand and not include_mine:
            source, what = next(iter(by_hand.items()))
            raise SpansUsersWork(f"{source.id[:7]}, {what}, lies among those turns")
        taken_in = [s for s in work.commits if include_mine and (s.role == "dirty" or s in by_hand)]
        dirty = [] if taken_in else [source for source in work.commits if source.role == "dirty"]
        outlines = [CommitOutline(_dirty_message(dirty), tuple(source.id for source in dirty))] * bool(dirty)
        outlines.append(CommitOutline("Squash", tuple(s.id for s in work.commits if s not in dirty)))
        try:
            result = planning.rewrite(worktree, work, outlines)
        except ImpossibleOrder as order:
            raise SpansUsersWork(
                f"your work in {order.change.source.id[:7]} builds on the AI's in "
                f"{visible_name(order.change.path)} (line {order.change.start + 1}), so it cannot go first"
            ) from None
        if (last := result.built[-1]).is_empty:
            raise PlanRefused("Those turns add up to no change. Rewind to before them instead.")
        infos = work.turns_of(last.changes)
        title = f"Squash {count(len(infos), 'turn')}"
        step = planning.step(overlay, result, "squash", title)
    diff, made = tidy.diff(worktree, work, last), step.commits[-1]
    summary = subjects.subject_for(infos, subjects.summarize(diff), subjects.read_style(worktree))
    summary = tidy.subject_line(worktree, work, summary, infos, last) if made.role == "ai" else summary
    step = replace(step, commits=(*step.commits[:-1], replace(made, message="", author=None)))
    notes = [f"Replaces {count(len(commits), 'commit')} with {len(result.planned)}. No file changes."]
    notes += unreachable
    notes += ["Your own work among them goes first, in one commit under your name."] * (
        len(result.planned) - 1
    )
    notes += _whose_work(taken_in) if taken_in else []
    offered = with_subject(made.message, summary) + "\n"
    return StepPlan("squash", title, infos[::-1], diff, tuple(notes), message=offered, step=step)


def _base(worktree: Worktree, name: str, head: HeadState) -> str | None:
    """Return the commit under the named turn's, and under the dirty commit that was made for it."""
    first, target = turns.named(worktree, name), turns.resolve(worktree, name)
    commit = target.commit if isinstance(target, OfCommit) else first.commit
    maker = worktree.journal.made(commit) if commit else None
    if not (commit and maker and worktree.is_ancestor(commit, head.commit)):
        raise PlanRefused(f"Turn {first.id} has no commit on this branch, so there is nothing to squash.")
    made = maker.commits
    is_named = [m.commit == commit if isinstance(target, OfCommit) else first.id in m.turns for m in made]
    at = is_named.index(True) if any(is_named) else 0
    while at and made[at - 1].role == "dirty":
        at -= 1
    return trees.parent_of(worktree, made[at].commit)


def _as_users(work: BranchWork, source: WorkSource) -> str:
    """Say why a commit counts as the user's own work. Empty for the AI's, and for a dirty commit."""
    if source.role != "revert":
        return "" if source.role in ("ai", "dirty") else "a commit made by hand"
    # Unless it cancels a turn in the squash, it may bring back the user's lines.
    targets = {
        target for id in source.turns if id in work.operations for target in work.operations[id].targets
    }
    return "" if targets and targets <= work.operations.keys() else "your revert of other work"


def _whose_work(commits: Sequence[WorkSource]) -> list[str]:
    authors = some(list(dict.fromkeys(one_line(each.author[0], 40) for each in commits if each.author)), 10)
    listed = [f"  {each.id[:7]} {one_line(_subject(each), 60)}" for each in commits[:_MOST_LISTED]]
    more = [f"  and {len(commits) - _MOST_LISTED} more"] if commits[_MOST_LISTED:] else []
    return [
        f"Work by {authors} goes in too:",
        *listed,
        *more,
        "The commit is yours, with the AI as co-author.",
    ]


def _dirty_message(commits: Sequence[WorkSource]) -> str:
    if len(set(map(_subject, commits))) == 1:
        return _subject(commits[0])
    return "\n".join((DIRTY_FALLBACK, "", *(f"- {one_line(_subject(each), 200)}" for each in commits)))


def _subject(commit: WorkSource) -> str:
    return commit.message.partition("\n")[0]
