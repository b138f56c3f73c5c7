"""Working out what a command did with git: to HEAD, refs, the index, the stash and the config."""

import math
import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain

from msgspec.structs import replace

from oxide_tui.calls.worktrees import REFLOGS
from oxide_tui.config.folders import stamp
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import git_settings, reflogs, refs, trees
from oxide_tui.git.plumbing.convert import with_copies_of_sides
from oxide_tui.git.program.runner import as_lines, nul_fields
from oxide_tui.git.storage import git_folders
from oxide_tui.git.storage.disk import CLOCK_STEP
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import (
    BY_HAND,
    DETACHED,
    CommitReassignment,
    ConfigChange,
    FileWrite,
    GitChange,
    GitEntry,
    GitFolderChange,
    HeadMove,
    HeadState,
    IndexChange,
    NewCommit,
    RefChange,
    is_under,
)
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.types.spans import Span
from oxide_tui.git.worktree import Worktree

_MOST_COMMITS = 200
_REFLOG_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (\w*)", re.MULTILINE)
# Part of an operation in progress. They are files, unless the refs are in a reftable.
_PROGRESS_REFS = "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "BISECT_HEAD", "BISECT_EXPECTED_REV"
_OWN_REFS = "refs/heads/", "refs/tags/", "refs/bisect/", "refs/rewritten/", *_PROGRESS_REFS
# Servers and other tools keep these for themselves, some by the thousand.
_TOOLS_REFS = tuple(
    f"refs/{name}/" for name in ("pull", "changes", "merge-requests", "prefetch", "jj", "oxide")
)
# Tools write notes and refs of their own at any time, so only these commands are taken to have changed one.
_OTHER_REF_VERBS = {"notes", "replace", "update-ref", "filter-branch", "filter-repo"}
# The time and the branches of a checkout, of a rebase's end, and of a renaming.
_VISIT = re.compile(
    r" (\d+) [-+]\d+\t(?:checkout: moving from|.*: (?=returning)|Branch: renamed) ?(\S+) to (\S+)"
)
_REFLOG_TAIL = 65536


def note_refs(worktree: Worktree, snapshot: Snapshot, named: Collection[str]) -> None:
    lines = worktree.git.text("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
    found = dict(line.partition(" ")[::2] for line in lines if line and not line.startswith(_TOOLS_REFS))
    if worktree.git_path("reftable").exists():
        listed = worktree.git.text("cat-file", "--batch-check=%(objectname)", input=as_lines(_PROGRESS_REFS))
        found |= {
            name: id for name, id in zip(_PROGRESS_REFS, listed.split("\n"), strict=True) if " " not in id
        }
    snapshot.stashes = refs.stashes(worktree) if found.pop("refs/stash", None) else {}
    snapshot.branches, snapshot.fetched = found, (stamp(worktree.git_path("FETCH_HEAD")) or (0,))[-1] / 1e9
    snapshot.has_reflogs = any(is_under(path, REFLOGS) for path in named)
    snapshot.git_files = git_settings.read_all(worktree, with_reflogs=snapshot.has_reflogs)


def between(
    worktree: Worktree,
    before: Snapshot,
    after: Snapshot,
    folders: tuple[GitFolderChange, ...],
    commands: Sequence[Span],
) -> GitChange:
    """Describe all that happened to git between two snapshots, given what happened to whole git folders."""
    change = GitChange(folders=folders, time=after.time)
    if change.replaces_repository or not (before.ref and after.ref):
        return change
    start, end = HeadState(before.ref, before.head), HeadState(after.ref, after.head)
    changed = {name for name, _ in before.branches.items() ^ after.branches.items()}
    changed -= {end.ref} if start.ref == end.ref else set()
    config = _config_changes(worktree, before, after)
    names = {
        name for name in changed if name.startswith(_OWN_REFS if before.has_git_state else "refs/heads/")
    }
    if before.has_git_state and any(
        s.kind == "program" or _OTHER_REF_VERBS & {*s.git_verbs} for s in commands
    ):
        names.update(filter(refs.is_auxiliary, changed))
    theirs = _refs_of_others(worktree, before, after, names, folders, commands) if names or config else set()
    # The refs of a remote follow that remote, so they come back only if it had no say in their removal.
    removed = tuple(f"refs/remotes/{c.key[7:-4]}/" for c in config if _is_remote_url(c.key) and not c.after)
    names |= {name for name in changed if name.startswith(removed) and not name.endswith("/HEAD")}
    if after.fetched == before.fetched and any(_may_remove_tracking_refs(span) for span in commands):
        gone = changed - after.branches.keys()
        names |= {name for name in gone if name.startswith("refs/remotes/") and not name.endswith("/HEAD")}
    dropped = {commit: text for commit, text in before.stashes.items() if commit not in after.stashes}
    return replace(
        change,
        head=HeadMove(start, end) if start != end else None,
        index=_index_changes(worktree, before, after),
        branches=tuple(
            RefChange(n, before.branches.get(n), after.branches.get(n)) for n in sorted(names - theirs)
        ),
        dropped=dropped,
        stashed=tuple(commit for commit in after.stashes if commit not in before.stashes),
        stash_order=tuple(before.stashes) if dropped else (),
        files=_file_changes(worktree, before, after, commands),
        config=tuple(each for each in config if refs.configured_by(each.key) not in theirs),
    )


def _may_remove_tracking_refs(span: Span) -> bool:
    """Whether a command could delete a remote-tracking branch without asking its remote."""
    has_means = {"branch", "update-ref"} & {*span.git_verbs} or any(is_under(p, ".git") for p in span.paths)
    return bool(has_means) and not re.search(r"\b(push|prune)\b", span.command)


def _is_remote_url(key: str) -> bool:
    return key.startswith("remote.") and key.endswith(".url")


def _config_changes(worktree: Worktree, before: Snapshot, after: Snapshot) -> list[ConfigChange]:
    """A new remote is left out. Without it, a later undo could not see what has been pushed there."""
    states = before.git_files.get(git_settings.CONFIG), after.git_files.get(git_settings.CONFIG)
    if states[0] == states[1] or not states[0]:
        return []
    try:
        old, new = (git_settings.parse_config(worktree, state) for state in states)
    except StoreDamaged:
        return []
    added = tuple(key.removesuffix("url") for key in new.keys() - old.keys() if _is_remote_url(key))
    keys = (key for key in old | new if old.get(key) != new.get(key) and not key.startswith(added))
    return [ConfigChange(key, old.get(key, ()), new.get(key, ())) for key in keys]


def _file_changes(
    worktree: Worktree, before: Snapshot, after: Snapshot, commands: Sequence[Span]
) -> tuple[FileWrite, ...]:
    """List the small files that changed. A move of HEAD also names the operation that it was made in."""
    old, new = before.git_files, after.git_files
    has_moved = (before.ref, before.head) != (after.ref, after.head)

    def counts(name: str) -> bool:
        if reflogs.is_reflog(name):
            return after.has_reflogs and reflogs.has_lost_entries(worktree, old.get(name), new.get(name))
        if git_settings.is_checkout_path(name):  # one that came or went is a change of git folders
            return name in old and name in new and any("worktree" in span.git_verbs for span in commands)
        return name != git_settings.CONFIG

    names = set(filter(counts, {name for name, _ in old.items() ^ new.items()} if old else ()))
    if not any(map(git_settings.is_progress, names)):
        names.difference_update(git_settings.LEFTOVERS)
        names.update(filter(git_settings.is_progress, new) if has_moved and old else ())
    return tuple(FileWrite(name, old.get(name), new.get(name)) for name in sorted(names))


def _refs_of_others(
    worktree: Worktree,
    before: Snapshot,
    after: Snapshot,
    changed: set[str],
    folders: Sequence[GitFolderChange],
    commands: Sequence[Span],
) -> set[str]:
    """Find the refs that are another worktree's business, or that a fetch brought."""
    location = worktree.location
    found = refs.open_elsewhere(worktree) - {each.branch for each in folders}
    if after.fetched != before.fetched:
        tags = (name for name in changed if name.startswith("refs/tags/") and name not in before.branches)
        fetched = set(_fetched_tips(worktree))
        found.update(name for name in tags if after.branches[name] in fetched)
    assert location.common_folder
    others = {location.common_folder, *location.common_folder.glob("worktrees/*")} - {location.git_folder}
    others -= {worktree.root / each.path for each in folders}
    stays = before.head == after.head and before.ref == after.ref
    if others and stays and not any(span.git_verbs or span.kind == "program" for span in commands):
        found |= changed & after.branches.keys()  # nothing shows that git was used here
    for folder in others:
        with suppress(OSError), (folder / "logs/HEAD").open("rb") as reflog:
            reflog.seek(max(0, reflog.seek(0, os.SEEK_END) - _REFLOG_TAIL))
            for moment, *names in _VISIT.findall(os.fsdecode(reflog.read())):
                visited = {f"refs/heads/{name.removeprefix('refs/heads/')}" for name in names}
                found |= visited & after.branches.keys() if int(moment) >= int(before.time) else set()
    return found


def with_committed_edits(worktree: Worktree, change: GitChange, turn: Operation) -> GitChange:
    """Return `change` with a record of the uncommitted edits, of any turn, that its new HEAD holds."""
    if change.replaces_repository:
        return replace(change, handovers=_all_handed_over(worktree, turn))
    if not change.head:
        return change
    holder, handovers = change.commits[-1].commit if change.commits else BY_HAND, []
    earlier = (op for op in worktree.journal.pending() if op.id != turn.id)
    for op in (*earlier, replace(turn, head=change.head.before.commit)):
        was = uncommitted.mark_hand_committed(worktree, op, change.head.before)
        now = uncommitted.mark_hand_committed(worktree, was, change.head.after)
        if numbers := tuple(
            at for at, write in enumerate(now.writes) if write.committed_in != was.writes[at].committed_in
        ):
            handovers.append(CommitReassignment(op.id, numbers, "", holder))
    ids = tuple(dict.fromkeys((*(each.operation for each in handovers), turn.id)))
    return replace(
        change, handovers=tuple(handovers), commits=tuple(replace(c, turns=ids) for c in change.commits)
    )


def _all_handed_over(worktree: Worktree, turn: Operation) -> tuple[CommitReassignment, ...]:
    """Settle every uncommitted edit, since the commits below them have gone with the repository."""
    operations = {op.id: op for op in (*worktree.journal.pending(), turn)}.values()
    loose = {
        op.id: tuple(at for at, w in enumerate(op.writes) if w.is_certain_work and not w.committed_in)
        for op in operations
    }
    return tuple(CommitReassignment(id, numbers, "", BY_HAND) for id, numbers in loose.items() if numbers)


def moved_files(
    worktree: Worktree, before: Snapshot, after: Snapshot, in_history: Iterable[str], commands: Sequence[Span]
) -> set[str]:
    """Find the files whose new content git brought, from another commit or from a stash."""
    moved = {path for path in in_history if path not in after.files.entries or path in after.files.to_copy}
    if moved and commands:
        written = as_lines(committed_here(worktree, before))
        options = "--stdin", "--root", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames"
        moved -= set(
            nul_fields(worktree.git.run("diff-tree", *options, input=written).output) if written else ()
        )
    stashes = before.stashes.keys() ^ after.stashes.keys()
    if any("stash" in span.git_verbs for span in commands):
        stashes |= set(list(after.stashes)[-1:])  # `git stash apply` leaves the list as it is
    for stash in stashes if commands else ():
        listed = worktree.git.run("stash", "show", "-u", "-z", "--name-only", "--no-renames", stash, ok=None)
        moved |= set(nul_fields(listed.output)) - {path for span in commands for path in span.paths}
    return moved


def time_of(worktree: Worktree, change: GitChange, since: float, commands: Sequence[Span]) -> float:
    """Return when a change of git's state was made, or else the present time."""
    if change.folders:
        first = change.folders[0]
        made = git_folders.made_at(worktree.root / first.path) if first.after else 0
        if since <= made <= time.time():
            return made
        # The folder above shows only its last change, which may be later than a command that named this one.
        naming = (span for span in commands if any(is_under(first.path, path) for path in span.endangered))
        latest = max((span.ended or math.inf for span in naming if not first.after), default=math.inf)
        return min(worktree.disk.changed_at(first.path, since), latest)
    if change.was_mended:  # the times of its files are now that of the mending
        return max([since + CLOCK_STEP, *(span.began for span in commands if span.began)])
    if change.nested:
        return max(worktree.disk.changed_at(w.path, since) for each in change.nested.values() for w in each)
    assert worktree.location.common_folder
    own = ["logs/HEAD", "reftable/tables.list"] * bool(change.head) + [each.path for each in change.files]
    shared = [each.name for each in change.branches] + [git_settings.CONFIG] * bool(change.config)
    shared += ["logs/refs/stash"] * bool(change.dropped or change.stashed)
    files = [*map(worktree.git_path, own), *(worktree.location.common_folder / name for name in shared)]
    files += [worktree.git_path("index")] if change.index else []
    # A file that was removed shows the time only in the folder that held it.
    above = (next(folder for folder in file.parents if folder.exists()) for file in files)
    times = ((stamp(file) or (0,))[-1] / 1e9 for file in chain(files, above))
    now = time.time()
    return next((moment for moment in times if since <= moment <= now), now)


def _fetched_tips(worktree: Worktree) -> list[str]:
    with suppress(OSError):
        lines = worktree.git_path("FETCH_HEAD").read_bytes().splitlines()
        return [line.partition(b"\t")[0].decode(errors="replace") for line in lines]
    return []


def committed_here(worktree: Worktree, before: Snapshot) -> set[str]:
    """List the commits that `git commit` has made in this worktree since the snapshot."""
    options = (
        "-g",
        "--no-show-signature",
        f"--max-count={_MOST_COMMITS}",
        "--date=unix",
        "--format=%H %gd %gs",
    )
    listed = worktree.git.text("log", *options, "HEAD", "--", ok=None)
    if not listed:  # with no reflog, the dates have to do
        return set(
            worktree.git.text("rev-list", f"--max-age={int(before.time)}", "HEAD", "--", ok=None).split()
        )
    found = set()
    for commit, moment, action in _REFLOG_ENTRY.findall(listed):
        if int(moment) < int(before.time):
            break
        found.update([commit] if action in ("commit", "revert", "am") else [])
    known = (f"^{commit}" for commit in (before.head, *before.branches.values()) if commit)
    new = (
        worktree.git.text("rev-list", "--ignore-missing", "--stdin", input=as_lines([*found, *known]))
        if found
        else ""
    )
    return found.intersection(new.split())


def _index_changes(worktree: Worktree, before: Snapshot, after: Snapshot) -> tuple[IndexChange, ...]:
    def entry(snapshot: Snapshot, path: str, in_head: GitEntry | None) -> GitEntry | None:
        found, flag = snapshot.staged.get(path, in_head), snapshot.files.flags.get(path)
        return replace(found, flag=flag) if found and flag and not found.flag else found

    flagged = {
        path for path, _ in before.files.flags.items() ^ after.files.flags.items() if before.has_git_state
    }
    in_head = trees.CommitTree(worktree, before.head).files({*before.staged, *after.staged, *flagged})
    sides = {path: (entry, entry) for path, entry in in_head.items()} | trees.changes(
        worktree, before.head, after.head
    )
    changes = (IndexChange(p, entry(before, p, old), entry(after, p, new)) for p, (old, new) in sides.items())
    return with_copies_of_sides(worktree, [change for change in changes if change.before != change.after])


def with_commits(worktree: Worktree, change: GitChange, before: Snapshot, after: Snapshot) -> GitChange:
    """Return `change` with the commits that an undo would take off a branch, except fetched ones."""
    branches = (each for each in change.refs if each.name.startswith("refs/heads/"))
    tips = [each.after for each in branches] + [after.head if change.head and after.ref == DETACHED else None]
    earlier = before.branches

    def beyond(known: Iterable[str]) -> list[list[str]]:
        lines = *filter(None, tips), *(f"^{commit}" for commit in (before.head, *known) if commit)
        options = "--ignore-missing", "--reverse", "--no-commit-header", "--format=%H %at", "--stdin"
        listed = worktree.git.text("rev-list", *options, input=as_lines(lines))
        return [line.split() for line in listed.splitlines()]

    if not any(tips):
        return change
    new, began = beyond(earlier.values()), int(before.time)
    fetched = set()
    if new and after.fetched != before.fetched:
        # Not by their dates, which come from someone else's clock.
        fetched = {commit for commit, *_ in new} - {
            commit for commit, *_ in beyond([*earlier.values(), *_fetched_tips(worktree)])
        }
        fetched -= committed_here(worktree, before)
    made = [commit for commit, written in new if int(written) >= began and commit not in fetched]
    arrived = beyond(commit for name, commit in earlier.items() if name.startswith("refs/remotes/"))
    brought = tuple(commit for commit, *_ in arrived if commit not in fetched and commit not in made)
    return replace(change, commits=tuple(NewCommit(commit, "agent") for commit in made), brought=brought)
