"""Choosing the commits that a rewrite takes: one line of them, with no merge and none that is pushed."""

from collections.abc import Sequence

from msgspec import Struct, field

from oxide_tui.base.text import one_line, some
from oxide_tui.git.plumbing import refs, remote
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.types.records import HeadState
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree

MOST_COMMITS = 2000


class CommitRange(Struct, frozen=True):
    base: str | None  # None where it starts with the repository's first commit
    commits: list[str]  # oldest first, up to HEAD
    notes: list[str] = field(default_factory=list)


def above(worktree: Worktree, head: HeadState, base: str | None, verb: str, advice: str) -> CommitRange:
    """Return the commits from `base` to HEAD. `advice` goes with a refusal, and has a `{}` for a commit."""
    rows = _first_parents(worktree, head, *([f"^{base}"] if base else []))
    if merge := next((commit for commit, *parents in rows if parents[1:]), None):
        raise PlanRefused(
            f"Cannot {verb}: the merge {merge[:7]} lies among those commits, and a merge is never rewritten. "
            + advice.format(merge[:7])
        )
    if len(rows) > MOST_COMMITS:
        raise PlanRefused(
            f"Cannot {verb} more than {MOST_COMMITS:,} commits. {advice.format(rows[100][0][:7])}"
        )
    if rows and not base and _is_cut_off(worktree, rows[-1][0]):
        raise PlanRefused(f"Cannot {verb} the edge of a shallow clone. {advice.format(rows[-1][0][:7])}")
    return CommitRange(base, [commit for commit, *_ in reversed(rows)])


def from_base(worktree: Worktree, head: HeadState, name: str, *, may_be_pushed: bool) -> CommitRange:
    """Return the commits since this branch left the revision `name`."""
    commit = worktree.commit_named(name)
    if not commit:
        raise PlanRefused(f"`{one_line(name, 60)}` names no commit. Give --base a branch, a tag or a commit.")
    base = head.commit and worktree.git.text("merge-base", commit, head.commit, ok=(0, 1))
    if not base:
        raise PlanRefused(
            f"`{one_line(name, 60)}` shares no history with this branch. Choose another --base."
        )
    found = above(worktree, head, base, "tidy", "`--base {}` starts after it.")
    pushed = remote.PushedCommit() if may_be_pushed else remote.find(worktree, found.commits)
    if pushed.commit:
        raise PlanRefused(
            f"Cannot tidy: {pushed.commit[:7]} is on {pushed.remote}, and what was pushed is never "
            f"rewritten. `--base {pushed.commit[:7]}` starts after it, and --new-branch keeps this branch."
        )
    return CommitRange(base, found.commits, pushed.notes)


def from_oldest_turn(
    worktree: Worktree, head: HeadState, session: str, *, asks_remotes: bool = True
) -> CommitRange:
    """Return the commits from this branch's oldest turn on, as far down as they can be rewritten."""
    rows = _first_parents(worktree, head)
    line = [commit for commit, *_ in rows]  # newest first
    makers = worktree.journal.commits_of_branch(head.ref, session)
    begun = worktree.journal.starts_of_branch(head.ref, session)
    under = [parents[0] if parents else None for _, *parents in rows]
    wanted = max((at + 1 for at, id in enumerate(line) if id in makers or under[at] in begun), default=0)
    if not wanted:
        return CommitRange(head.commit, [])
    local, trunk = remote.unpushed(worktree, line[:1], wanted + 1), _trunk(worktree, head)
    own = (
        set(worktree.git.text("rev-list", "--first-parent", line[0], f"^{trunk}", "--").split())
        if trunk
        else None
    )
    notes = []
    for at, (commit, *parents) in enumerate(rows[:wanted]):
        if parents[1:]:
            notes.append(f"Starts after the merge {commit[:7]}, since a merge is never rewritten.")
        elif at == MOST_COMMITS:
            notes.append(f"Takes only the newest {MOST_COMMITS:,} commits.")
        elif commit in local and own is not None and commit not in own:
            notes.append(f"Starts after {commit[:7]}, which {HeadState(trunk).branch} has too.")
        elif commit in local and (parents or not _is_cut_off(worktree, commit)):
            continue
        wanted = at
        break
    commits = line[:wanted][::-1]
    pushed = remote.find(worktree, commits if asks_remotes else [])
    commits = commits[commits.index(pushed.commit) + 1 :] if pushed.commit else commits
    return CommitRange(under[len(commits) - 1] if commits else head.commit, commits, notes + pushed.notes)


def other_holders(worktree: Worktree, head: HeadState, removed: Sequence[str]) -> list[str]:
    """Say which other branches and tags keep commits that a rewrite takes off this branch."""
    if not removed:
        return []
    listing = "for-each-ref", "--format=%(refname)", f"--contains={removed[0]}", "refs/heads", "refs/tags"
    names = [ref.split("/", 2)[2] for ref in worktree.git.text(*listing).splitlines() if ref != head.ref]
    return [f"Not moved, and so still on the old commits: {some(names)}."] if names else []


def new_branch_ref(worktree: Worktree, name: str) -> str:
    """Return the full name for a branch that is to be made, or refuse the name."""
    ref = f"refs/heads/{name}"
    if (
        "\0" in name
        or name.startswith("-")
        or name == "HEAD"
        or not worktree.git.succeeds("check-ref-format", ref)
    ):
        raise PlanRefused(f"`{one_line(name, 60)}` cannot be a branch's name. Choose another.")
    taken = [*worktree.git.text("for-each-ref", "--format=%(refname)", "refs/heads").splitlines()]
    for other in (*taken, *refs.checked_out(worktree)):
        if f"{ref}/".startswith(f"{other}/") or other.startswith(f"{ref}/"):
            raise PlanRefused(f"There is a branch {HeadState(other).branch} already. Choose another name.")
    return ref


def _first_parents(worktree: Worktree, head: HeadState, *limits: str) -> list[list[str]]:
    """Return each commit with its parents, newest first."""
    if not head.commit:
        return []
    options = "--first-parent", "--parents", f"--max-count={MOST_COMMITS + 1}", "--stdin"
    listed = worktree.git.text("rev-list", *options, input=as_lines((head.commit, *limits)))
    return [row.split() for row in listed.splitlines()]


def _is_cut_off(worktree: Worktree, commit: str) -> bool:
    """Whether a commit that git shows with no parent has one, as at the edge of a shallow clone."""
    return "\nparent " in worktree.git.text("cat-file", "commit", commit).partition("\n\n")[0]


def _trunk(worktree: Worktree, head: HeadState) -> str:
    """Return the local main branch, unless HEAD is on it."""
    names = "refs/heads/main", "refs/heads/master"
    found = "" if head.ref in names else worktree.git.text("for-each-ref", "--format=%(refname)", *names)
    return next((ref for ref in names if ref in found.splitlines()), "")
