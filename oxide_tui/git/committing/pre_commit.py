"""Running the pre-commit hook on the working files, and taking what it changes into the commits."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.git.committing.commit_maker import CommitMaker
from oxide_tui.git.plumbing.convert import put_in_repository, to_entries
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.recording import labelling, open_work
from oxide_tui.git.types.drafts import PendingWrite, PlannedCommit
from oxide_tui.git.types.views import CommitStopped
from oxide_tui.git.worktree import Worktree


def run(
    worktree: Worktree,
    maker: CommitMaker,
    onto: str | None,
    commits: Sequence[PlannedCommit],
    owner: str,
    *,
    stops_at_conflict: bool = False,
) -> tuple[tuple[PlannedCommit, ...], list[PendingWrite]]:
    """Run the hook once for all of `commits`, and again if it failed after reformatting.

    Its writes join the operation `owner`. Returns the commits with those taken in, and the writes. A write
    that runs into lines which are not being committed is left out, unless it `stops_at_conflict`.
    """
    tree, files, taken = CommitTree(worktree, onto), dict(commits[-1].files), []
    for last_run in (False, True):
        put_in_repository(worktree, files.values())
        before = worktree.disk.read_all(files)
        open_work.log_files(worktree, before)
        began = time.time()
        result = maker.hooks.pre_commit(tree.changed(files), sorted(files), maker.variables(by_ai=True))
        op, writes = worktree.journal[owner], labelling.of_commit_hook(worktree, result.writes, began)
        # Only a turn can have uncertain changes. Beside any other step, they are the user's.
        kept = [write for write in writes if op.kind == "turn" or not write.uncertain]
        if kept:
            worktree.journal.save(replace(op, writes=(*op.writes, *kept)))
        certain = [PendingWrite(owner, at, w) for at, w in enumerate(kept, len(op.writes)) if not w.uncertain]
        files = tree.files(each.write.path for each in certain) | files
        for write in (each.write for each in certain):
            old, new = to_entries(worktree, [(write.path, write.before), (write.path, write.after)], files)
            try:
                files[write.path] = merge_entries(worktree, old, files[write.path], new)
            except MergeConflict:
                if stops_at_conflict:
                    raise CommitStopped(
                        f"The pre-commit hook reformatted {write.path}, and that runs into your "
                        "uncommitted lines there."
                    ) from None
        taken += certain
        for path in (result.staged.keys() & before.keys()) - {write.path for write in writes}:
            # `git add` of a file that the user has typed in since would stage their lines as the AI's.
            if (entry := result.staged[path]) and [entry] != to_entries(
                worktree, [(path, before[path])], files
            ):
                files[path] = entry
        if not result.stopped:
            break
        if last_run or not kept or result.stopped.cause != "hook":
            raise result.stopped
    # What the hook did to a file goes in the commit that left the file so.
    *earlier, last = commits
    earlier = [
        replace(each, files={p: files[p] if e == last.files[p] else e for p, e in each.files.items()})
        for each in earlier
    ]
    return (*earlier, replace(last, files=files)), taken
