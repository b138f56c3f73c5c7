"""The user's own commit. It is an ordinary `git commit`, with trailers for any of the AI's lines in it."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from oxide_tui.base.text import visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import leftovers, uncommitted
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.attribution.message import trailers
from oxide_tui.git.committing import keepout
from oxide_tui.git.committing.commit_maker import NO_IDENTITY, after_commit, identity
from oxide_tui.git.plumbing import diffs, hooks, index, status, trust
from oxide_tui.git.plumbing.convert import (
    against_head,
    as_entry,
    as_state,
    blob_id,
    content_of,
    disk_mode,
    put_in_repository,
    to_states,
    with_copies_by_path,
)
from oxide_tui.git.plumbing.trees import CommitTree, Sides, log
from oxide_tui.git.program.runner import IN_UTF8, GitTimeout, literal_pathspecs, nul_joined
from oxide_tui.git.recording import turns
from oxide_tui.git.storage import audit
from oxide_tui.git.storage.comparing import hunk_range
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import Diff, DiffSelection
from oxide_tui.git.types.records import FileState, GitEntry
from oxide_tui.git.types.views import CommitResult, CommitStopped
from oxide_tui.git.worktree import Worktree

Pairs = dict[str, Sides]


def preview(worktree: Worktree, paths: Sequence[str | DiffSelection] | None) -> Diff:
    pairs = _changes(worktree, paths)
    new = with_copies_by_path(worktree, {path: entry for path, (old, entry) in pairs.items() if old is None})
    secret = {path for path, entry in new.items() if keepout.looks_secret(worktree, path, as_state(entry))}
    return diffs.of_entries(worktree, {path: pair for path, pair in pairs.items() if path not in secret})


def commit(worktree: Worktree, message: str, picks: Sequence[str | DiffSelection] | None) -> CommitResult:
    """Commit these files and hunks, or with None what is staged."""
    if picks is None or not any(isinstance(each, DiffSelection) and each.hunks for each in picks):
        return _commit(worktree, message, None if picks is None else list(map(_path_of, picks)))
    # Git commits part of a file only from the index.
    if any(file.staged for file in status.changed_files(worktree)):
        raise Refused("Something was staged meanwhile, and would be committed too. Try again.")
    pairs = _changes(worktree, picks)
    before = index.read(worktree, pairs)
    _stage(worktree, {path: new for path, (_, new) in pairs.items()})
    head = worktree.head().commit
    try:
        return _commit(worktree, message, None)
    except BaseException:
        if worktree.git.text("rev-parse", "--verify", "--quiet", "HEAD") == head:
            _stage(worktree, before)
        raise


def _path_of(pick: str | DiffSelection) -> str:
    return pick if isinstance(pick, str) else pick.path


def _stage(worktree: Worktree, entries: Mapping[str, GitEntry | None]) -> None:
    put_in_repository(worktree, entries.values())
    null = "0" * len(blob_id(worktree, b""))
    rows = (f"{e.mode if e else 0} {e.oid if e else null}\t{path}" for path, e in entries.items())
    worktree.git.run(*worktree.no_hooks(), "update-index", "-z", "--index-info", input=nul_joined(rows))


def _with_only(worktree: Worktree, sides: Sides, pick: DiffSelection) -> Sides:
    """Return a file's change with only the picked hunks in its new side."""
    stale = Refused(f"{visible_name(pick.path)} has changed since you picked its hunks. Pick them again.")
    before, after = sides
    if not (before and after):
        raise stale
    old, new = (io.BytesIO(content_of(worktree, entry)).readlines() for entry in (before, after))
    for hunk in sorted(pick.hunks, key=lambda hunk: hunk.old_start, reverse=True):
        was, now = hunk_range(hunk.old_start, hunk.old_count), hunk_range(hunk.new_start, hunk.new_count)
        for lines, signs in ((old[was.start : was.stop], " -"), (new[now.start : now.stop], " +")):
            shown = [line[1:].rstrip("\r") for line in hunk.lines if line[0] in signs]
            if [line.decode(errors="replace").rstrip("\r\n") for line in lines] != shown:
                raise stale
        old[was.start : was.stop] = new[now.start : now.stop]
    return before, as_entry(worktree, FileState(disk_mode(after), worktree.store.put(b"".join(old))))


def _commit(worktree: Worktree, message: str, paths: Sequence[str] | None) -> CommitResult:
    settings, pairs = worktree.settings.commit, _changes(worktree, paths)
    with (
        audit.on_error(worktree.location, None, sorted(pairs)),
        tempfile.TemporaryDirectory(dir=worktree.folder) as folder,
    ):
        if not identity(worktree, "author"):
            raise CommitStopped(NO_IDENTITY)
        apart = None
        if settings.verify and hooks.installed(worktree):
            hooks.require_trust(worktree)
            if trust.hooks_need_sandbox(worktree):  # so `git commit` cannot be left to run them
                apart = hooks.CommitHooks(worktree, enabled=True)
                pairs, message = _run_hooks(worktree, apart, pairs, message, staged=paths is None)
        credit = trailers(
            worktree.config, [turns.info(op) for op in _turns_in(worktree, pairs, paths is None)]
        )
        Path(folder, "message").write_bytes(message.replace("\0", "").encode(errors="replace"))
        options = [
            f"--file={folder}/message",
            "--cleanup=whitespace",
            *(f"--trailer={line}" for line in credit),
        ]
        options += [] if settings.sign else ["--no-gpg-sign"]
        if paths is not None:
            Path(folder, "paths").write_bytes(nul_joined(literal_pathspecs(pairs)))
            options += ["--only", f"--pathspec-from-file={folder}/paths", "--pathspec-file-nul"]
        with _intent_to_add(worktree, [path for path, (old, _) in pairs.items() if old is None]):
            _git_commit(worktree, options, with_hooks=settings.verify and not apart)
    made = log(worktree, "-1", "HEAD", "--")[0]
    audit.record(worktree.location, "commit", "", sorted(pairs), made.subject, made.id)
    notes = after_commit(worktree, made.id) + (apart.post_commit() if apart else ())
    return CommitResult(made.id, made.subject, notes=notes)


def _run_hooks(
    worktree: Worktree, runner: hooks.CommitHooks, pairs: Pairs, message: str, *, staged: bool
) -> tuple[Pairs, str]:
    """Run the hooks that come before a commit. Returns the changes and the message as they leave them."""

    def tree() -> str:
        put_in_repository(worktree, (new for _, new in pairs.values()))
        return CommitTree(worktree, worktree.head().commit).changed(
            {path: new for path, (_, new) in pairs.items()}
        )

    if "pre-commit" in runner.names:
        result = runner.pre_commit(tree(), sorted(pairs), {})
        if result.stopped:
            raise result.stopped
        if staged and result.staged:
            _stage(worktree, result.staged)
        if result.staged:
            pairs = _changes(worktree, None if staged else [*pairs, *result.staged])
    return pairs, runner.message(message.replace("\0", "").strip() + "\n", tree(), {})


def _git_commit(worktree: Worktree, options: Sequence[str], *, with_hooks: bool) -> None:
    settings = worktree.settings.commit
    command = *IN_UTF8, *(() if with_hooks else worktree.no_hooks()), "commit", "--quiet", *options
    try:
        done = worktree.git.run_with_hooks(*command, timeout=settings.timeout, cancel=worktree.cancel)
    except GitTimeout as error:
        raise CommitStopped(f"`git commit` {error}.", "failed") from error
    if done.status:
        raise CommitStopped(
            "`git commit` failed.",
            "hook" if with_hooks and hooks.installed(worktree) else "failed",
            done.complaint,
        )


@contextmanager
def _intent_to_add(worktree: Worktree, new: Sequence[str]) -> Iterator[None]:
    """Mark untracked files as intent-to-add for the block, since `git commit --only` refuses them otherwise.

    They become untracked again if the commit fails.
    """
    untracked = [path for path, entry in index.read(worktree, new).items() if entry is None]
    if not untracked:
        yield
        return
    from_input = "--pathspec-from-file=-", "--pathspec-file-nul"
    worktree.git.run(
        *worktree.no_hooks(), "add", "-N", *from_input, input=nul_joined(literal_pathspecs(untracked))
    )
    try:
        yield
    except CommitStopped:
        worktree.git.run(
            *worktree.no_hooks(),
            "update-index",
            "--force-remove",
            "-z",
            "--stdin",
            input=nul_joined(untracked),
        )
        raise


def _changes(worktree: Worktree, paths: Sequence[str | DiffSelection] | None) -> Pairs:
    if not worktree.has_repository:
        raise Refused("This folder is not a git repository. Run `git init` first.")
    tree = CommitTree(worktree, worktree.head().commit)
    if paths is None:
        changed = status.tracked_changes(worktree, submodules=True)
        in_head = tree.files(path for path, each in changed.items() if each.staged)
        in_index = index.read(worktree, in_head)
        pairs = {path: (old, in_index[path]) for path, old in in_head.items() if old != in_index[path]}
    else:
        names = list(map(_path_of, paths))
        pairs = against_head(worktree, worktree.disk.read_all(names), tree.files(names))
        for pick in (each for each in paths if isinstance(each, DiffSelection) and each.hunks):
            pairs[pick.path] = _with_only(worktree, pairs.get(pick.path, (None, None)), pick)
    if not pairs:
        raise Refused(
            "Nothing is staged. Stage what you want to commit with `git add`."
            if paths is None
            else "Those files have no changes."
        )
    return pairs


def _turns_in(worktree: Worktree, pairs: Pairs, staged: bool) -> list[Operation]:
    """Return the turns that have lines in these changes."""
    pending = uncommitted.pending(worktree, worktree.head())
    found: set[str] = set()
    for path, writes in uncommitted.by_path(pending).items():
        if path in pairs:
            state = to_states(worktree, [(path, pairs[path][1])])[0] if staged else worktree.disk.read(path)
            found |= uncommitted.without_agent_edits(worktree, writes, state).turns
    earlier = leftovers.turns_in(LeftoverFinder(worktree, worktree.head()).split(pairs).values())
    return [*(op for op in earlier if op.id not in found), *(op for op in pending if op.id in found)]
