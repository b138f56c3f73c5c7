"""`oxide review`, with its screen or with none."""

from argparse import Namespace
from collections.abc import Sequence

from oxide_tui.base.text import count, one_line
from oxide_tui.cli.output import errors, fields, out
from oxide_tui.cli.workspace import as_job
from oxide_tui.errors import Refused, UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Diff, FileDiff
from oxide_tui.git.types.records import is_under
from oxide_tui.git.types.review import ReviewFile, ReviewHunk
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace


def review(options: Namespace) -> int | None:
    acts = options.accept is not None or options.reject or options.comment
    if options.message and not (options.reject or options.comment):
        raise UsageError("-m goes with --reject or --comment. See `oxide review --help`.")
    if options.comment and not options.message.strip():
        raise UsageError("Say what the comment is, as in `oxide review --comment ID -m TEXT`.")
    if acts or options.json or not out.is_terminal:
        return _without_screen(options)
    from oxide_tui.cli.commands.app import open_review

    return open_review(options)


@as_job
async def _without_screen(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    git = workspace.git
    files = await stop.cancels(git.review.unread())
    hunks = [hunk for file in files for hunk in file.hunks]
    if options.accept is not None:
        chosen = _named(git, files, options.accept) if options.accept else hunks
        await git.review.accept({mark for hunk in chosen for mark in hunk.marks()})
        out.line(f"Accepted {count(len(chosen), 'hunk')}. Unread: {len(hunks) - len(chosen):,}.")
    elif options.reject:
        rejecting = git.review.reject(_named(git, files, options.reject), reason=options.message)
        plan = await stop.hurries(rejecting, git.interrupt)
        out.line(f"{plan.title}: done.", "bold")
        out.counts(plan.diff, added="brought back")
        for note in (*plan.notes, "The agent is told with your next prompt. `oxide undo` takes it back."):
            out.line(note)
    elif options.comment:
        first, *others = _named(git, files, [options.comment])
        if others:
            raise UsageError(
                f"That has {len(others) + 1} hunks. Name one by its id, from `oxide review --json`."
            )
        await git.review.comment(first, options.message)
        out.line("The agent gets the comment with the next prompt.")
    elif options.json:
        out.json([fields(hunk, "id path patch turn prompt agent model uncertain") for hunk in hunks])
    else:
        _print(files)


def _named(git: GitContext, files: Sequence[ReviewFile], names: Sequence[str]) -> list[ReviewHunk]:
    """Find the hunks of these ids, files and folders, in file order."""
    ids = {hunk.id for file in files for hunk in file.hunks}
    chosen = ids.intersection(names)
    for name in (name for name in names if name not in ids):
        path = git.location.from_root(name)
        found = [file for file in files if is_under(file.path, path) or is_under(file.old_path, path)]
        if not found:
            raise Refused(
                f"`{one_line(name, 60)}` is neither an unread hunk's id nor a path with unread changes, so "
                "nothing was done. An id changes with its hunk, and `oxide review --json` lists them."
            )
        chosen.update(hunk.id for file in found for hunk in file.hunks)
    return [hunk for file in files for hunk in file.hunks if hunk.id in chosen]


def _print(files: Sequence[ReviewFile]) -> None:
    def as_file(file: ReviewFile, hunk: ReviewHunk) -> FileDiff:
        said = hunk.id, hunk.author, "uncertain" * hunk.uncertain, one_line(hunk.prompt, 100), hunk.note
        shown = (hunk.hunk,) if hunk.hunk.lines else ()
        return FileDiff(
            file.path, file.status, file.old_path, hunks=shown, note=" · ".join(filter(None, said))
        )

    out.diff(Diff(tuple(as_file(file, hunk) for file in files for hunk in file.hunks)))
    if not files:
        errors.line("Nothing is unread.", "dim")
