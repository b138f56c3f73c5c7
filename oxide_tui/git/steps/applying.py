"""Taking a plan: checking that it still holds, making its commits, and handing the rest on as one effect."""

import time
from dataclasses import replace

from oxide_tui.calls import spool
from oxide_tui.git.attribution.message import with_attribution
from oxide_tui.git.committing.commit_maker import CommitMaker, after_commit
from oxide_tui.git.plumbing import effects, refs, remote
from oxide_tui.git.plumbing.convert import put_in_repository, with_copies_of_sides
from oxide_tui.git.plumbing.trees import Tree
from oxide_tui.git.steps import undo
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import Step
from oxide_tui.git.types.records import Effect, GitChange, Handover, Head, HeadMove, NewCommit
from oxide_tui.git.types.views import CommitStopped, Plan, PlanRefused, Stale
from oxide_tui.git.worktree import Worktree


def take(worktree: Worktree, plan: Plan, message: str, restore_uncertain: bool) -> tuple[str, ...]:
    """Returns notes that the plan does not have."""
    turn, files = plan.turns[0].id if plan.turns else "", [file.path for file in plan.diff.files]
    with audit.on_error(worktree.location, turn, files):
        step = plan.step
        assert step
        if worktree.journal.top() != step.top or worktree.head() != step.start:
            raise Stale
        step = undo.with_uncertain(worktree, plan) if restore_uncertain and plan.uncertain else step
        if plan.action in ("undo", "rewind"):
            notes = undo.require_unpushed(worktree, step)
        else:
            notes = remote.require_unpushed(worktree, step.removes, plan.action)
        if step.commits:
            message = message or plan.message
            notes += _commit(
                worktree, step, with_attribution(message, plan.message) if step.removes else message
            )
        else:
            _apply(worktree, step)
    if plan.action in ("undo", "rewind"):
        spool.missed(str(worktree.root), forget=True)
    audit.record(worktree.location, plan.action, turn, files, plan.title)
    return tuple(note for note in notes if note not in plan.notes)


def _commit(worktree: Worktree, step: Step, message: str) -> list[str]:
    parent, base, made = step.onto, Tree(worktree, step.onto), []
    try:
        maker = CommitMaker(worktree)
        for each in step.commits:
            put_in_repository(worktree, (each.files or {}).values())
            tree = f"{step.start.commit}^{{tree}}" if each.files is None else base.changed(each.files)
            parent, _ = maker.commit(tree, parent, each.message or message, by_ai=each.role == "ai")
            made.append(NewCommit(parent, each.role, each.turns))
    except CommitStopped as stopped:
        raise PlanRefused(f"{stopped} {stopped.output}".strip()) from stopped
    commit, records, handovers = made[-1].commit, list(step.records), list(step.change.handovers)
    for op in worktree.journal.many(step.commits[-1].turns):
        for old in step.removes:
            if numbers := tuple(at for at, write in enumerate(op.writes) if write.held_by == old):
                handovers.append(Handover(op.id, numbers, old, commit))
                op = op.changing(numbers, held_by=commit)
        records.append(op)
    move = HeadMove(step.start, Head(step.start.ref, commit))
    change = replace(step.change, head=move, commits=tuple(made), handovers=tuple(handovers))
    _apply(worktree, replace(step, change=change, records=tuple(records)))
    noted = after_commit(worktree, *(each.commit for each in made))
    return [f"Made commit {commit[:7]}.", *noted, *maker.hooks.post_commit()]


def _apply(worktree: Worktree, step: Step) -> None:
    op, change = step.operation, replace(step.change, index=with_copies_of_sides(worktree, step.change.index))
    if op.kind in ("undo", "squash"):
        change = refs.with_pack(worktree, change, (change.head.after if change.head else step.start).commit)
    now, held_by = time.time(), change.commits[-1].commit if change.commits else ""
    writes = tuple(replace(write, time=now, held_by=held_by) for write in op.writes)
    op = replace(op, time=now, writes=writes, git_changes=(change,) if change != GitChange() else ())
    title = f"{op.kind} of {', '.join(op.targets) or 'a commit'}"
    effects.apply(worktree, Effect(title, (*step.records, op), writes, change))
