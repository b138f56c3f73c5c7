"""`oxide tidy`: proposing commits for a branch's work, and planning the step for those or any others."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import count, one_line, some
from oxide_tui.git.attribution import message, subjects
from oxide_tui.git.attribution.subjects import SubjectStyle
from oxide_tui.git.committing import keepout
from oxide_tui.git.committing.commit import unused_ref
from oxide_tui.git.plumbing import diffs, status
from oxide_tui.git.program.runner import in_background
from oxide_tui.git.recording import open_work
from oxide_tui.git.rewriting import authorship, grouping, planning, ranges
from oxide_tui.git.rewriting import work as reading
from oxide_tui.git.rewriting.building import BuiltCommit, file_summaries
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.grouping import ChangeGroup, GroupingRules
from oxide_tui.git.rewriting.placement import ChangePlacement
from oxide_tui.git.rewriting.ranges import CommitRange
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from oxide_tui.git.types.views import CommitSummary, NothingToTidy, PlanRefused, StalePlan, StepPlan, TurnInfo
from oxide_tui.git.worktree import Worktree


class ProposedCommit(Struct, frozen=True):
    outline: CommitOutline
    built: BuiltCommit
    turns: tuple[TurnInfo, ...]  # that wrote or rewrote its lines, oldest first
    is_by_ai: bool
    is_open: bool  # it may be joined with another, which a commit of the user's may not
    has_new_subject: bool  # nobody wrote its subject, so a model may write a better one


class TidyProposal(Struct, frozen=True):
    scope: TidyScope
    work: BranchWork
    commits: tuple[ProposedCommit, ...]
    style: SubjectStyle

    @property
    def outlines(self) -> list[CommitOutline]:
        return [commit.outline for commit in self.commits]


def read(worktree: Worktree, scope: TidyScope) -> BranchWork:
    """Read the work in scope, or refuse if it cannot be rewritten now."""
    with audit.on_error(worktree.location, None):
        open_work.catch_up(worktree)  # a turn that is still open may be the one that asks
        head = WorktreeOverlay(worktree).start
        if reason := status.commit_blocker(worktree):
            raise PlanRefused(reason)
        if scope.new_branch and not scope.as_automatic:
            ranges.new_branch_ref(worktree, scope.new_branch)
        if scope.as_automatic:
            found = CommitRange(head.commit, [])
        elif scope.base is not None:
            found = ranges.from_base(worktree, head, scope.base, may_be_pushed=bool(scope.new_branch))
        else:
            found = ranges.from_oldest_turn(worktree, head, scope.session)
        work = reading.read(
            worktree, found.base, found.commits, uncommitted=True, everywhere=not scope.as_automatic
        )
        work.notes[:0] = found.notes
        for source in work.changes.sources if scope.as_automatic else ():
            source.role = source.role if source.id else "dirty"
        return work


def propose(worktree: Worktree, scope: TidyScope) -> TidyProposal:
    style = in_background(lambda: subjects.read_style(worktree))
    work = read(worktree, scope)
    groups = grouping.propose(work.changes, _rules(worktree, work, scope))
    if not groups and scope.base is None:
        advice = "" if scope.as_automatic else " `--base REV` takes in commits of your own."
        said = (*work.notes, *keepout.lines(work.kept_out))
        raise NothingToTidy(" ".join((f"This branch has no unpushed turn to tidy.{advice}", *said)), said)
    return describe(worktree, scope, work, groups, style.result())


def describe(
    worktree: Worktree, scope: TidyScope, work: BranchWork, groups: Sequence[ChangeGroup], style: SubjectStyle
) -> TidyProposal:
    """Build some groups as commits, and give each a message."""
    placement = ChangePlacement.of_groups([group.changes for group in groups])
    placement.require_possible()
    built = work.build(placement)
    if any(commit.is_empty for commit in built):
        groups = _without_cancelled(groups, built)
        built = work.build(placement := ChangePlacement.of_groups([group.changes for group in groups]))
    commits = []
    for group, commit in zip(groups, built, strict=True):
        contributing, source = commit.contributing, group.origin
        infos = work.turns_of(contributing)
        words = authorship.own_words(source) if any(c.source is source for c in contributing) else ""
        is_copy = authorship.copied_commit(work, commit, placement) is source
        is_by_ai = authorship.is_by_ai(commit)
        if is_new := not (is_copy and not group.is_open) and (not words or subjects.is_placeholder(words)):
            words = subjects.subject_for(infos, file_summaries(commit), style)
            words = subject_line(worktree, work, words, infos, commit) if is_by_ai else words
            words = message.DIRTY_FALLBACK if scope.as_automatic and not (infos or source.id) else words
        outline = CommitOutline(words, tuple(change.id for change in commit.changes))
        commits.append(ProposedCommit(outline, commit, infos, is_by_ai, group.is_open, is_new))
    return TidyProposal(scope, work, tuple(commits), style)


def join(worktree: Worktree, proposal: TidyProposal, groups: Sequence[Sequence[int]]) -> TidyProposal:
    """Return the proposal with its commits joined and ordered as `groups` has their numbers.

    Raises `PlanRefused` unless each is there once, the user's stay alone, and the order can be built.
    """
    commits = proposal.commits
    if sorted(number for group in groups for number in group) != list(range(len(commits))):
        raise PlanRefused("The grouping does not name each commit once.")
    if not all(group and (not group[1:] or all(commits[n].is_open for n in group)) for group in groups):
        raise PlanRefused("The grouping joins a commit of yours with another.")
    joined = []
    for number, group in enumerate(groups):
        first, changes = commits[min(group)], [c for each in group for c in commits[each].built.changes]
        joined.append(ChangeGroup(first.built.contributing[0].source, number, first.is_open, changes))
    described = describe(worktree, proposal.scope, proposal.work, joined, proposal.style)
    alone = {commit.outline.changes: commit for commit in commits}
    found = (alone.get(c.outline.changes) or replace(c, has_new_subject=True) for c in described.commits)
    return replace(described, commits=tuple(found))


def subject_line(
    worktree: Worktree, work: BranchWork, summary: str, infos: Sequence[TurnInfo], commit: BuiltCommit
) -> str:
    return message.subject(
        worktree.config, worktree.location, summary, infos, len(commit.files), work.head.branch
    )


def diff(worktree: Worktree, work: BranchWork, commit: BuiltCommit) -> Diff:
    pairs = {
        path: (work.stored(worktree, old), work.stored(worktree, new))
        for path, (old, new) in commit.files.items()
    }
    return diffs.of_entries(worktree, pairs)


def plan(
    worktree: Worktree, scope: TidyScope, outlines: Sequence[CommitOutline], work: BranchWork | None
) -> StepPlan:
    """Plan the step. It has none where the branch is as the outlines ask already.

    `work` saves reading it again, if nothing has changed since.
    """
    overlay = WorktreeOverlay(worktree)
    if work and work.head != overlay.start:
        raise StalePlan
    if not work or work.seen != reading.version(worktree):
        work = read(worktree, scope)
    with audit.on_error(worktree.location, None):
        result = planning.rewrite(worktree, work, [_resolved(worktree, work, each) for each in outlines])
        notes = [*work.notes, *keepout.lines(work.kept_out)]
        summaries = tuple(
            CommitSummary(
                each.message.partition("\n")[0],
                tuple(sorted(result.built[number].files)),
                work.turns_of(result.built[number].standing),
                not each.is_copy and any(change.by_hand for change in result.built[number].visible),
            )
            for number, each in result.planned.items()
        )
        if not (result.new or result.removed or scope.new_branch):
            return StepPlan("tidy", "Nothing to tidy", (), Diff(), tuple(notes), commits=summaries)
        name = scope.new_branch
        ref = name and (unused_ref if scope.as_automatic else ranges.new_branch_ref)(worktree, name)
        title = f"Tidy into {count(len(result.planned), 'commit')}"
        step = planning.step(overlay, result, "tidy", title, ref)
    step = replace(step, pre_commit="in place" if scope.as_automatic else "on a copy")
    if scope.as_automatic and (held := worktree.journal.many(each.operation for each in step.reassigned)):
        step = replace(step, joins=max(held, key=lambda op: op.position).id)
    notes += [] if scope.as_automatic else _notes(worktree, result, ref)
    infos = tuple({turn.id: turn for each in summaries[len(result.kept) :] for turn in each.turns}.values())
    return StepPlan("tidy", title, infos[::-1], Diff(), tuple(notes), step=step, commits=summaries)


def _notes(worktree: Worktree, result: planning.RewritePlan, new_ref: str) -> list[str]:
    head, notes = result.work.head, []
    if new_ref:
        notes.append(f"Starts the branch {new_ref.removeprefix('refs/heads/')}.")
    elif result.removed:
        removed = count(len(result.removed), "commit")
        notes.append(f"Replaces {removed} with {len(result.new)}." if result.new else f"Removes {removed}.")
        notes += [f"Keeps the {count(len(result.kept), 'commit')} below unchanged."] if result.kept else []
        notes += ranges.other_holders(worktree, head, result.removed)
    if cancelled := len(result.built) - len(result.planned):
        notes.append(f"Leaves out {count(cancelled, 'commit')} whose changes cancel out.")
    left = result.left
    if paths := sorted({change.path for change in left if change.source.is_commit}):
        notes.append(f"Committed until now, and uncommitted after this: changes in {some(paths)}.")
    if paths := sorted({change.path for change in left if not change.source.is_commit}):
        notes.append(f"Stays uncommitted: changes in {some(paths)}.")
    return notes


def _resolved(worktree: Worktree, work: BranchWork, outline: CommitOutline) -> CommitOutline:
    """Put a commit's id for any other name of it, such as `HEAD~2`."""

    def resolve(name: str) -> str:
        is_known = name.partition(":")[0] in work.changes.by_id or name in work.operations
        found = None if is_known else worktree.commit_named(name)
        return found if found and any(source.id == found for source in work.commits) else name

    return replace(outline, changes=tuple(map(resolve, outline.changes)))


def _rules(worktree: Worktree, work: BranchWork, scope: TidyScope) -> GroupingRules:
    operations = work.operations
    if scope.as_automatic:
        dirty = worktree.settings.commit.dirty
        ended = {id for id, op in operations.items() if op.state != "running"}
        last = {c.file: at for at, c in enumerate(work.changes) if c.source.id in ended}
        first = {c for at, c in enumerate(work.changes) if dirty == "touched" and at < last.get(c.file, -1)}
        is_all = dirty == "all" and bool(last)
        return GroupingRules(
            ended.__contains__, True, lambda change: is_all or change in first, dirty != "off"
        )
    if not scope.session:
        return GroupingRules(lambda _: True)
    sessions = sorted({op.session for op in operations.values() if op.session.startswith(scope.session)})
    if len(sessions) != 1:
        problem = f"could mean {some(sessions)}" if sessions else "has no unpushed or uncommitted work here"
        raise PlanRefused(
            f"The session `{one_line(scope.session, 60)}` {problem}. `oxide log --json` lists them."
        )
    own = {id for id, op in operations.items() if op.session == sessions[0]}
    own |= {id for id, op in operations.items() if op.kind == "revert" and own.intersection(op.targets)}
    return GroupingRules(own.__contains__)


def _without_cancelled(groups: Sequence[ChangeGroup], built: Sequence[BuiltCommit]) -> list[ChangeGroup]:
    """Drop the groups that cancel out. Later work may build on their changes, and then takes them in."""
    kept: list[ChangeGroup] = []
    for group, commit in zip(reversed(groups), reversed(built), strict=True):
        if not commit.is_empty:
            kept.insert(0, group)
        elif heir := next((later for later in kept if _builds_on(later.changes, group.changes)), None):
            heir.changes += group.changes
    return kept


def _builds_on(later: Sequence[MovableChange], earlier: Sequence[MovableChange]) -> bool:
    files = {change.file for change in earlier}
    return any(each.file in files for change in later for each in (change, *change.needs))
