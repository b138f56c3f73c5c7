"""Making one commit of several turns, with the user's work among them gathered ahead of it or taken in."""

from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.git.attribution.message import DIRTY_FALLBACK, ai_message, fallback_subject, trailers
from oxide_tui.git.plumbing import diffs, remote, status, trees
from oxide_tui.git.plumbing.merging import MergeConflict, describe, merge_entries
from oxide_tui.git.plumbing.trees import Tree
from oxide_tui.git.recording import turns
from oxide_tui.git.steps.overlay import Overlay
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import PlannedCommit
from oxide_tui.git.types.records import Entry, Head, NewCommit, Operation
from oxide_tui.git.types.views import Conflict, Plan, PlanRefused, SpansUsersWork
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import count, one_line, some

_MOST_LISTED = 4


def plan(worktree: Worktree, name: str, include_mine: bool) -> Plan:
    with audit.on_error(worktree.location, name):
        overlay = Overlay(worktree)
        base, commits = _commits_from(worktree, turns.named(worktree, name), overlay.head)
        ids = [made.commit for made in commits]
        if reason := status.obstacle(worktree):
            raise PlanRefused(reason)
        unreachable = remote.require_unpushed(worktree, ids, "squash")
        tree = Tree(worktree, base)
        dirty = [made.commit for made in commits if made.role == "dirty"]
        makers = worktree.journal.makers(ids)
        inside = dict.fromkeys(
            [*(t for made in commits for t in made.turns), *(m.id for m in makers.values())]
        )
        by_hand = {
            made.commit: "a commit made by hand" for made in commits if made.role in ("agent", "shared")
        }
        for commit in (made.commit for made in commits if made.role == "revert"):
            # Unless it cancels a turn in the squash, it may bring back the user's lines.
            if not makers[commit].targets or not inside.keys() >= {*makers[commit].targets}:
                by_hand[commit] = "your revert of other work"
        if by_hand and not include_mine:
            commit, what = next(iter(by_hand.items()))
            raise SpansUsersWork(f"{commit[:7]}, {what}, lies among those turns")
        taken_in = [commit for commit in ids if include_mine and commit in (*dirty, *by_hand)]
        mine = {} if taken_in else _gather_dirty(worktree, tree, dirty)
        final = {path: new for path, (_, new) in trees.changes(worktree, base, overlay.head.commit).items()}
        in_base = tree.files({*mine, *final})
        pairs = {path: (mine.get(path, entry), final.get(path, entry)) for path, entry in in_base.items()}
        pairs = {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
        if not pairs:
            raise PlanRefused("Those turns add up to no change. Rewind to before them instead.")
    held = sorted((op for op in worktree.journal.many(inside) if op.kind != "squash"), key=lambda op: op.time)
    infos = [turns.info(op) for op in held if op.kind == "turn"] or list(map(turns.info, held))
    title = f"Squash {count(len(infos), 'turn')}"

    held_ids = tuple(op.id for op in held)
    first = [PlannedCommit("dirty", mine, held_ids, _dirty_message(worktree, commits))] if mine else []
    overlay.save(*turns.without_redo(worktree, overlay.head.ref))
    step = replace(overlay.step("squash", title, held_ids), removes=tuple(ids), onto=base)
    step = replace(step, commits=(*first, PlannedCommit("shared" if taken_in else "ai", None, held_ids)))
    summary = fallback_subject(infos[0].prompt)
    offered = ai_message(
        worktree.config, worktree.location, summary, infos, sorted(pairs), overlay.head.branch
    )
    if taken_in:  # without the prompts and files, by which a commit claims to be the AI's alone
        credit = "\n".join(trailers(worktree.config, infos, co_author=True))
        offered = f"{summary.removeprefix('agent: ')}\n\n{credit}\n"
    notes = [
        f"Replaces {count(len(ids), 'commit')} with {2 if mine else 1}. No file changes.",
        *unreachable,
    ]
    notes += ["Your own work among them goes first, in one commit under your name."] if mine else []
    notes += _whose_work(worktree, taken_in) if taken_in else []
    diff = diffs.of_entries(worktree, pairs)
    return Plan("squash", title, tuple(infos[::-1]), diff, tuple(notes), message=offered, step=step)


def _whose_work(worktree: Worktree, commits: Sequence[str]) -> list[str]:
    logged = trees.log(worktree, "--no-walk=unsorted", *commits)
    authors = some(list(dict.fromkeys(one_line(each.author, 40) for each in logged)), 10)
    listed = [f"  {each.id[:7]} {one_line(each.subject, 60)}" for each in logged[:_MOST_LISTED]]
    more = [f"  and {len(logged) - _MOST_LISTED} more"] if logged[_MOST_LISTED:] else []
    return [
        f"Work by {authors} goes in too:",
        *listed,
        *more,
        "The commit is yours, with the AI as co-author.",
    ]


def _commits_from(worktree: Worktree, first: Operation, head: Head) -> tuple[str | None, list[NewCommit]]:
    """The commit under `first`'s, and all the commits above that, oldest first."""
    maker = worktree.journal.made(first.commit) if first.commit else None
    move = maker and next((git_change.head for git_change in maker.git_changes if git_change.head), None)
    if not move or not worktree.is_ancestor(first.commit or "", head.commit):
        raise PlanRefused(f"Turn {first.id} has no commit on this branch, so there is nothing to squash.")
    assert maker
    base = trees.parent_of(worktree, maker.commits[0].commit)
    span = head.commit or "", *([f"^{base}"] if base else [])
    rows = [row.split() for row in worktree.git.text("rev-list", "--reverse", "--parents", *span).split("\n")]
    if merges := [commit for commit, *parents in rows if parents[1:]]:
        raise PlanRefused(
            f"Cannot squash: the merge {merges[-1][:7]} lies among those turns. Squash from a later turn."
        )
    makers = worktree.journal.makers([row[0] for row in rows])
    known = {made.commit: made for op in makers.values() for made in op.commits}
    commits = [known.get(row[0]) or NewCommit(row[0], "shared") for row in rows]
    if sum(made.role != "dirty" for made in commits) < 2:
        raise PlanRefused(
            "That is the newest commit, so there is nothing to squash it with. Choose an older turn."
        )
    return base, commits


def _gather_dirty(worktree: Worktree, base: Tree, commits: Sequence[str]) -> dict[str, Entry | None]:
    files: dict[str, Entry | None] = {}
    for commit in commits:
        changed = trees.changes(worktree, trees.parent_of(worktree, commit), commit)
        files = base.files(changed) | files
        for path, (old, new) in changed.items():
            try:
                files[path] = merge_entries(worktree, old, files[path], new)
            except MergeConflict as conflict:
                raise SpansUsersWork(
                    f"your work in {commit[:7]} builds on the AI's in "
                    f"{describe(Conflict(path, conflict.lines))}, so it cannot go first"
                ) from None
    in_base = base.files(files)
    return {path: entry for path, entry in files.items() if entry != in_base[path]}


def _dirty_message(worktree: Worktree, commits: Sequence[NewCommit]) -> str:
    dirty = [made.commit for made in commits if made.role == "dirty"]
    subjects = [each.subject for each in trees.log(worktree, "--no-walk=unsorted", *dirty)]
    if len(set(subjects)) == 1:
        return subjects[0]
    return "\n".join((DIRTY_FALLBACK, "", *(f"- {one_line(subject, 200)}" for subject in subjects)))
