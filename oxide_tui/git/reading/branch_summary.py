"""What a pull request says about a branch: its commits, the agents behind them, and the checks that ran."""

import time
from collections.abc import Sequence

from msgspec import Struct

from oxide_tui.base.text import one_line
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.attribution.message import claims
from oxide_tui.git.plumbing import diffs, trees
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.rewriting import ranges
from oxide_tui.git.rewriting import work as reading
from oxide_tui.git.rewriting.authorship import without_attribution
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.records import HeadState
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.git.worktree import Worktree

_CHECK_RUNS = "check runs"  # a note of the journal
_MOST_CHECK_RUNS = 300
_MOST_COMMITS = 250  # as many as GitHub lists
_TEMPLATE_FOLDERS = ".github", "", "docs"


class CheckRun(Struct, frozen=True):
    """A run of a command on one exact tree."""

    tree: str
    command: str
    passed: bool
    time: float


class DescribedCommit(Struct, frozen=True):
    id: str
    message: str  # less the prompts, files and trailers that oxide adds
    diff: Diff
    turns: tuple[TurnInfo, ...]
    agents: tuple[str, ...]  # each with its model
    checks: tuple[CheckRun, ...]  # the newest run of each command on its tree


class BranchSummary(Struct, frozen=True):
    branch: str
    commits: tuple[DescribedCommit, ...]  # oldest first
    diff: Diff
    template: str  # the repository's pull request template
    has_uncommitted_turns: bool


def note_check(worktree: Worktree, tree: str, command: str, passed: bool) -> None:
    runs = [
        *(worktree.journal.note(_CHECK_RUNS, list[CheckRun]) or []),
        CheckRun(tree, command, passed, time.time()),
    ]
    worktree.journal.save(notes={_CHECK_RUNS: runs[-_MOST_CHECK_RUNS:]})


def read(worktree: Worktree, base: str | None) -> BranchSummary:
    head = worktree.head()
    if not head.commit:
        raise Refused(
            "There is no commit here, so there is nothing for a pull request. `oxide tidy` makes some."
        )
    bases = _bases(worktree, head, base)
    revisions = as_lines((head.commit, *(f"^{each}" for each in bases)))
    listing = "--no-merges", "--reverse", f"--max-count={_MOST_COMMITS + 1}", "--stdin"
    logged = trees.log(worktree, *listing, input=revisions)
    if not logged or len(logged) > _MOST_COMMITS:
        problem = f"over {_MOST_COMMITS} commits" if logged else "no commit"
        raise Refused(
            f"This branch has {problem} of its own. `oxide tidy` commits the turns, and `--base REV` "
            "names the branch that the pull request is for."
        )
    ids = [commit.id for commit in logged]
    tree_of = worktree.git.text(
        "rev-list", "--no-commit-header", "--format=%T", *listing, input=revisions
    ).split()
    runs, commits = worktree.journal.note(_CHECK_RUNS, list[CheckRun]) or [], []
    writers = reading.turns_of_commits(worktree, ids)
    for commit, tree in zip(logged, tree_of, strict=True):
        turns = writers[commit.id]
        names = (
            ", ".join(dict.fromkeys((turn.agent or "OpenOxide", turn.model))).strip(", ") for turn in turns
        )
        agents = tuple(dict.fromkeys(names if turns else claims(commit.author, commit.message).models))
        checks = tuple({run.command: run for run in runs if run.tree in (tree, commit.id)}.values())
        diff = diffs.of_commit(worktree, commit.id, 0)
        commits.append(
            DescribedCommit(commit.id, without_attribution(commit.message), diff, turns, agents, checks)
        )
    fork = worktree.git.text("merge-base", head.commit, *bases, ok=(0, 1)) if bases else ""
    whole = diffs.of_entries(worktree, trees.changes(worktree, fork or None, head.commit))
    is_behind = any(op.branch == head.ref for op in uncommitted.pending(worktree, head))
    return BranchSummary(head.branch, tuple(commits), whole, _template(worktree, head.commit), is_behind)


def _bases(worktree: Worktree, head: HeadState, name: str | None) -> Sequence[str]:
    """Return the commits whose history is not the branch's own: `name`, or else every main branch."""
    if name is not None:
        if not (commit := worktree.commit_named(name)):
            raise Refused(f"`{one_line(name, 60)}` names no commit. Give --base a branch, a tag or a commit.")
        return [commit]
    patterns = [f"refs/{place}/{each}" for place in ("heads", "remotes/*") for each in ("main", "master")]
    listed = worktree.git.text(
        "for-each-ref", "--format=%(objectname) %(refname)", *patterns, "refs/remotes/*/HEAD"
    )
    found = [commit for commit, ref in map(str.split, listed.splitlines()) if ref != head.ref]
    return found or [*filter(None, [ranges.from_oldest_turn(worktree, head, "", asks_remotes=False).base])]


def _template(worktree: Worktree, commit: str) -> str:
    """Read the template from the commit, where GitHub looks for it. On disk it could link to any file."""
    names = (f"{name}.md" for name in ("pull_request_template", "PULL_REQUEST_TEMPLATE"))
    paths = [f"{folder}/{name}".lstrip("/") for name in names for folder in _TEMPLATE_FOLDERS]
    found = [
        e.oid for e in CommitTree(worktree, commit).files(paths).values() if e and e.mode.startswith("100")
    ]
    return "".join(
        each.decode("utf-8-sig", "replace") for each in trees.read_objects(worktree, found[:1]).values()
    )
