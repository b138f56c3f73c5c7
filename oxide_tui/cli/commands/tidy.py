"""`oxide tidy`."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import msgspec

from oxide_tui.base.text import count, one_line, some
from oxide_tui.cli.batch import BatchPrinter
from oxide_tui.cli.output import out
from oxide_tui.cli.questions import can_ask
from oxide_tui.cli.workspace import as_job
from oxide_tui.errors import Refused, UsageError
from oxide_tui.git.rewriting import patches
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from oxide_tui.git.types.views import StepPlan
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace

_LONGEST_PLAN = 200_000_000
_MOST_PROMPTS = 10
_SHAPE = 'A plan is JSON such as {"commits": [{"message": "Add a cache", "changes": ["ID"]}]}.'


class _PlanFile(msgspec.Struct):
    commits: list[CommitOutline]


@as_job
async def tidy(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    scope = TidyScope(options.base, options.session or "", options.new_branch or "")
    tidier = workspace.open().tidier()
    if options.interactive:
        await _edit_on_screen(options, workspace, stop, scope)
        return
    BatchPrinter(workspace)
    if options.plan_file:
        outlines = _read_plan(options.plan_file)
        work = await stop.cancels(workspace.git.read_work(scope))
    else:
        proposal = await stop.cancels(tidier.propose(scope))
        outlines, work = proposal.outlines, proposal.work
    if options.dry_run and options.json and not (options.plan_file or options.check):
        _show_json(work, outlines, work.notes)
        return
    plan = await tidier.make(stop, scope, outlines, work, check=options.check, dry_run=options.dry_run)
    if options.json:
        _show_json(work, outlines, plan.notes)
    else:
        _show(plan, dry_run=options.dry_run)


async def _edit_on_screen(
    options: Namespace, workspace: OpenWorkspace, stop: StopSignal, scope: TidyScope
) -> None:
    if options.plan_file or options.json or options.dry_run:
        raise UsageError("-i opens a screen, so it does not go with --plan, --json or --dry-run.")
    if not can_ask():
        raise UsageError("-i needs a terminal. In a script, use --dry-run --json and then --plan.")
    from oxide_tui.ui.screens.tidy.opening import TidyApp

    # Asked for first, so that a refusal is a plain message with its exit status.
    tidier = workspace.session.tidier()
    if options.check and "checks.command" not in workspace.config.proposed:
        await tidier.check_command()
    proposal = await stop.cancels(tidier.propose(scope))
    if plan := await stop.cancels(TidyApp(workspace, proposal, check=options.check).run_async()):
        _show(plan, dry_run=False)
    else:
        out.line("Nothing was changed.")


def _read_plan(name: str) -> list[CommitOutline]:
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" and sys.stdin else Path(name).open("rb") as file:
            content = file.read(_LONGEST_PLAN + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the plan {one_line(name, 100)}: {error.strerror}.") from error
    if len(content) > _LONGEST_PLAN:
        raise Refused("The plan is over 200 MB. Leave out its `changes`: only `commits` is read.")
    try:
        found = msgspec.convert(json.loads(content), _PlanFile | list[CommitOutline])
    except (ValueError, RecursionError) as error:
        raise Refused(f"The plan cannot be read: {one_line(str(error), 200)}. {_SHAPE}") from error
    commits: list[CommitOutline] = found.commits if isinstance(found, _PlanFile) else found
    for number, commit in enumerate(commits, 1):
        if not commit.message.strip("\0 \t\r\n") or not commit.changes:
            lack = "names no change" if not commit.changes else "has no message"
            raise Refused(f"Commit {number} of the plan {lack}. Nothing was changed. {_SHAPE}")
    return commits


def _show_json(work: BranchWork, outlines: Sequence[CommitOutline], notes: Sequence[str]) -> None:
    def facts(change: MovableChange) -> dict[str, object]:
        turn = work.operations[change.turns[0]] if change.turns else None
        return {
            "id": change.id,
            "path": change.path,
            "patch": patches.patch(change),
            "turn": turn and turn.id,
            "prompt": turn and turn.prompt,
            "by_ai": bool(turn),
            "commit": change.source.id if change.source.is_commit else None,
            "needs": [needed.id for needed in change.all_needs()],
        }

    commits = msgspec.to_builtins(outlines)
    out.json(
        {"base": work.base, "changes": list(map(facts, work.changes)), "commits": commits, "notes": notes}
    )


def _show(plan: StepPlan, *, dry_run: bool) -> None:
    state = "the commits are as proposed already" if not plan.step else "done"
    out.line(f"{plan.title}: {'a dry run, nothing was changed' if dry_run and plan.step else state}.", "bold")
    for number, commit in enumerate(plan.commits, 1):
        out.spans((f"{number:>3}  ", "yellow"), (one_line(commit.subject, 100), "bold"))
        out.line(f"     {some(commit.files, 4)}".rstrip(), "cyan")
        rows = [(f"     {op.id}", one_line(op.prompt, 100)) for op in commit.turns[:_MOST_PROMPTS]]
        own = [("     you", "Your own edits")] * commit.has_own_edits
        out.table([*rows, *own], ("dim", "dim"), crop=True)
        if more := len(commit.turns) - len(rows):
            out.line(f"     and {count(more, 'more turn')}", "dim")
    for note in plan.notes:
        out.line(note)
