"""Working out, from the journal, what the dirty commit and the AI commit would hold."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from oxide_tui.base.text import some, visible_name
from oxide_tui.config.folders import tasks_folder, typed_path
from oxide_tui.git.attribution import leftovers, uncommitted
from oxide_tui.git.attribution.leftovers import LeftoverFinder
from oxide_tui.git.attribution.uncommitted import UserVersion
from oxide_tui.git.committing import keepout
from oxide_tui.git.plumbing import diffs, index, markers, secret_check, status
from oxide_tui.git.plumbing.convert import to_entries, to_entry_pairs
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree, renames
from oxide_tui.git.recording import turns
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import CandidateFile, CommitProposal, Entries, PlannedCommit
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, GitEntry, HeadState, file_only, is_under, parents
from oxide_tui.git.types.views import CommitDraft, CommitStopped
from oxide_tui.git.worktree import Worktree

_WITH_A_SECRET = (
    "a commit would put that into the history. Take it out, or check the file and commit by hand."
)


def repository_stamp(worktree: Worktree, head: HeadState) -> object:
    return head, index.version(worktree), worktree.journal.top(), worktree.settings


def draft(worktree: Worktree, turn: str, only: Sequence[str] | None) -> CommitDraft:
    own = worktree.journal.get(turn)
    with audit.on_error(worktree.location, turn, own.files if own else ()):
        proposal = propose(worktree, turn, only)
    kept_out = keepout.lines(proposal.kept)
    if not proposal.ai and proposal.kept:
        audit.record(worktree.location, "skip", turn, sorted(proposal.kept), " ".join(kept_out))
    return CommitDraft(
        turns=tuple(map(turns.info, proposal.credited)),
        files=tuple(sorted(proposal.ai)),
        created=tuple(sorted(path for path in proposal.ai if proposal.under_ai(path) is None)),
        diff=diffs.of_entries(worktree, {p: (proposal.under_ai(p), e) for p, e in proposal.ai.items()}),
        dirty_diff=diffs.of_entries(
            worktree, {p: (proposal.in_head[p], e) for p, e in proposal.dirty.items()}
        ),
        kept_out=kept_out,
        branch=proposal.head.branch,
        proposal=proposal,
    )


def propose(worktree: Worktree, turn: str, only: Sequence[str] | None) -> CommitProposal:
    if reason := status.commit_blocker(worktree) or _outside_allow_list(worktree):
        raise CommitStopped(reason)
    head = worktree.head()
    proposal = CommitProposal(turn, only, head, repository_stamp(worktree, head))
    if (own := worktree.journal.get(turn)) and own.hindrance:
        raise CommitStopped(f"{own.hindrance} Nothing is committed on top of that.")
    _FileGatherer(worktree, proposal).gather()
    if proposal.files:
        _split(worktree, proposal)
    complete_dirty(worktree, proposal)
    refuse_secrets(worktree, head.commit, proposal.commits)
    return proposal


def complete_dirty(worktree: Worktree, proposal: CommitProposal) -> None:
    if proposal.ai and worktree.settings.commit.dirty != "off":
        _add_the_users_other_work(worktree, proposal)


def _outside_allow_list(worktree: Worktree) -> str:
    roots = worktree.settings.commit.roots
    location = worktree.location
    is_task = location.root.is_relative_to(tasks_folder())  # which counts as the folder that it is a copy of
    folder = location.repository / location.prefix if is_task else location.workspace
    if not roots or any(folder.is_relative_to(typed_path(root, Path())) for root in roots):
        return ""
    return "This folder is not on the auto-commit allow-list. `oxide auto-commit add PATH` adds it."


class _FileGatherer:
    """Finds the files of a turn, and of every uncommitted turn that shares one with it."""

    def __init__(self, worktree: Worktree, proposal: CommitProposal) -> None:
        self._worktree = worktree
        self._proposal = proposal
        self._pending = {op.id: op for op in uncommitted.pending(worktree, proposal.head)}
        self._writes = uncommitted.by_path(self._pending.values())
        self._joined: dict[str, Operation] = {}
        self._seen: set[str] = set()
        self._live: set[str] = set()

    def gather(self) -> None:
        proposal = self._proposal
        paths = self._join([proposal.turn] if proposal.turn in self._pending else [])
        paths = paths if proposal.only is None else paths & set(proposal.only)
        while paths:
            paths = self._join(self._consider(paths)) - self._seen
        proposal.turns = sorted(
            (op for op in self._joined.values() if op.id in self._live), key=lambda op: op.time
        )
        proposal.writes = [
            each for path in self._seen for each in self._writes[path] if each.operation in self._joined
        ]

    def _join(self, ids: Collection[str]) -> set[str]:
        new = [self._pending[id] for id in ids if id not in self._joined]
        if any(op.state == "running" and op.id != self._proposal.turn for op in new):
            raise CommitStopped(
                "Another session is in the middle of editing the same files, so this commit waits."
            )
        self._joined |= {op.id: op for op in new}
        return {path for op in new for path in uncommitted.pending_writes(op)}

    def _consider(self, paths: set[str]) -> set[str]:
        """Add these files to the proposal, and return the turns whose lines are in them."""
        worktree, proposal = self._worktree, self._proposal
        tree = CommitTree(worktree, proposal.head.commit)
        self._seen |= paths
        in_head, in_index = tree.files(paths), index.read(worktree, paths)
        versions = {path: self._versions(path) for path in paths}
        files = {
            path: CandidateFile(peeled.state, tip, in_head[path], in_index[path])
            for path, (peeled, tip) in versions.items()
            if peeled.turns and (peeled.state != tip or peeled.entangled or self._is_shared(path))
        }
        proposal.kept |= keepout.reasons(worktree, files, list(self._joined.values()), tree)
        files = {path: file for path, file in files.items() if path not in proposal.kept}
        if entangled := sorted(path for path in files if versions[path][0].entangled):
            raise CommitStopped(
                f"Your edits and the AI's uncommitted ones run into each other in {some(entangled)}, "
                "so no commit can credit them rightly. Commit that by hand."
            )
        proposal.files |= files
        turns = {turn for path in files for turn in versions[path][0].turns}
        self._live |= turns
        return turns

    def _is_shared(self, path: str) -> bool:
        return len({each.operation for each in self._writes[path]}) > 1

    def _versions(self, path: str) -> tuple[UserVersion, FileState | None]:
        """Return the user's version of a file, and the version to commit."""
        worktree, writes = self._worktree, self._writes[path]
        on_disk, last = file_only(worktree.disk.read(path)), writes[-1]
        from_disk = uncommitted.without_agent_edits(worktree, writes, on_disk)
        owner = self._pending[last.operation]
        if on_disk == file_only(last.write.after) or (from_disk.clean and not from_disk.turns):
            return from_disk, on_disk
        if (
            uncommitted.changed_in_head(worktree, owner, self._proposal.head, [path])
            and not owner.git_changes
        ):
            return from_disk, on_disk  # the journal's version would take back the user's commit
        if owner.id != self._proposal.turn and (from_disk.clean or not from_disk.turns):
            return from_disk, on_disk
        # What the user or their editor did after the AI's last write stays uncommitted.
        return uncommitted.without_agent_edits(worktree, writes, last.write.after), file_only(
            last.write.after
        )


def _split(worktree: Worktree, proposal: CommitProposal) -> None:
    files = proposal.files
    proposal.in_head = {path: file.in_head for path, file in files.items()}
    proposal.in_index = {path: file.in_index for path, file in files.items()}
    tracked = {path: file.in_index or file.in_head for path, file in files.items()}
    pairs = to_entry_pairs(
        worktree, ((path, file.before, file.after) for path, file in files.items()), tracked
    )
    marked = markers.left_by_syncs(worktree)
    changed = {path: sides for path, sides in zip(files, pairs, strict=True) if sides[0] != sides[1]}
    users = {
        path: _without_markers(worktree, path, *sides, files[path].in_head, marked)
        if path in marked
        else sides[0]
        for path, sides in changed.items()
    }
    if worktree.settings.commit.dirty != "off":
        users |= _take_in_leftovers(worktree, proposal, users)
    for path, (_, final) in changed.items():
        mine = users[path]
        if worktree.settings.commit.dirty == "off":
            final = merge_without_dirty_commit(worktree, path, mine, files[path].in_head, final)
        elif mine != files[path].in_head:
            proposal.dirty[path] = mine
        if final != proposal.under_ai(path):
            proposal.ai[path] = final


def _take_in_leftovers(worktree: Worktree, proposal: CommitProposal, users: Entries) -> Entries:
    """Give the AI commit what earlier turns have left in the user's versions. Returns those without it."""
    changes = {path: (proposal.in_head[path], entry) for path, entry in users.items()}
    found = LeftoverFinder(worktree, proposal.head).split(changes, {each.write for each in proposal.writes})
    joined = {op.id for op in proposal.turns}
    proposal.earlier = [op for op in leftovers.turns_in(found.values()) if op.id not in joined]
    renamed = {
        (path, each.written.write.path, each.written.turn.id)
        for path, change in found.items()
        for each in change.leftovers
        if each.written.write.path != path
    }
    proposal.other_names = {(path, old) for path, old, _ in renamed}
    for old, id in {(old, id) for _, old, id in renamed}:
        waiting = uncommitted.pending_writes(op)[old] if (op := worktree.journal.get(id)) else []
        proposal.writes += [each for each in waiting if each not in proposal.writes]
    return {path: change.users for path, change in found.items()}


def _without_markers(
    worktree: Worktree,
    path: str,
    mine: GitEntry | None,
    final: GitEntry | None,
    in_head: GitEntry | None,
    marked: Mapping[str, int],
) -> GitEntry | None:
    """Return the user's version of a file without a sync's conflict markers, which are nobody's work."""
    if markers.has_new_markers(worktree, path, final, [in_head], marked):
        raise CommitStopped(f"{visible_name(path)} still has conflict markers. Take them out first.")
    if mine and markers.has_new_markers(worktree, path, mine, [in_head], marked):
        mine = markers.tasks_side(worktree, mine)
    return in_head if markers.has_new_markers(worktree, path, mine, [in_head], marked) else mine


def merge_without_dirty_commit(
    worktree: Worktree, path: str, base: GitEntry | None, ours: GitEntry | None, theirs: GitEntry | None
) -> GitEntry | None:
    """Merge the AI's lines with the user's when there is no dirty commit. A conflict stops the commit."""
    try:
        return merge_entries(worktree, base, ours, theirs)
    except MergeConflict:
        raise CommitStopped(
            f"The AI's lines overlap your uncommitted ones in {visible_name(path)}, and `commit.dirty` is "
            "off. Commit by hand, or set it to `touched`."
        ) from None


def _add_the_users_other_work(worktree: Worktree, proposal: CommitProposal) -> None:
    tree = CommitTree(worktree, proposal.head.commit)
    # A tracked file that the user has replaced by a folder goes with the files in that folder.
    above = tree.files({folder for path in proposal.ai for folder in parents(path)})
    paths = {path for path, entry in above.items() if entry}
    if worktree.settings.commit.dirty == "all":
        scope = worktree.location.prefix if worktree.settings.commit.scope == "workspace" else ""
        paths |= {file.path for file in status.changed_files(worktree) if is_under(file.path, scope)}
        paths -= (
            uncommitted.by_path(uncommitted.pending(worktree, proposal.head)).keys() - proposal.files.keys()
        )
    partners = _rename_partners(worktree, proposal)
    paths = (paths | partners) - proposal.ai.keys()
    in_head, in_index = tree.files(paths), index.read(worktree, paths)
    large = {p for p in paths if not in_head[p] and worktree.disk.is_large(p)}
    on_disk = {path: file_only(worktree.disk.read(path)) for path in paths - large}
    files = {
        path: CandidateFile(state, state, in_head[path], in_index[path]) for path, state in on_disk.items()
    }
    kept = keepout.reasons(worktree, files, proposal.turns, tree) | dict.fromkeys(large, keepout.TOO_LARGE)
    proposal.kept |= kept
    wanted = [(path, state) for path, state in on_disk.items() if path not in kept]
    marked = markers.left_by_syncs(worktree) if wanted else {}
    entries = dict(zip(dict(wanted), to_entries(worktree, wanted, in_index), strict=True))
    # The AI's leftovers in these files stay uncommitted.
    changes = {path: (in_head[path], entries[path]) for path in entries.keys() - above.keys()}
    entries |= {p: each.users for p, each in LeftoverFinder(worktree, proposal.head).split(changes).items()}
    for path, entry in entries.items():
        if path in marked and markers.has_new_markers(worktree, path, entry, [in_head[path]], marked):
            proposal.kept[path] = "has conflict markers"
        elif entry != in_head[path]:
            proposal.dirty[path] = entry
            proposal.in_head[path], proposal.in_index[path] = in_head[path], in_index[path]


def _rename_partners(worktree: Worktree, proposal: CommitProposal) -> set[str]:
    """Return both paths of each staged rename that involves one of the AI's files."""
    ends = {
        path for path in proposal.ai if (proposal.in_head[path] is None) != (proposal.in_index[path] is None)
    }
    if not ends or not proposal.head.commit:
        return set()
    staged = renames(worktree, proposal.head.commit, None)
    return {path for pair in staged.items() if ends & set(pair) for path in pair}


def refuse_secrets(
    worktree: Worktree,
    onto: str | None,
    commits: Sequence[PlannedCommit],
    work: str = "The AI's work",
    advice: str = _WITH_A_SECRET,
) -> None:
    """Raise `CommitStopped` if any of these commits adds a secret, even one that a later commit takes out."""
    files = CommitTree(worktree, onto).files(commits[-1].files if commits else ())
    for commit in commits:
        changes = {path: (files.get(path), entry) for path, entry in commit.files.items()}
        files |= commit.files
        if changes and (paths := secret_check.adding_secrets(worktree, onto, changes)):
            whose = "Your uncommitted work" if commit.role == "dirty" else work
            raise CommitStopped(f"{whose} in {some(paths)} holds {secret_check.WHAT_IT_FINDS}, and {advice}")
