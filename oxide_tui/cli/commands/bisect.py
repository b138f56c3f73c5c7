"""`oxide bisect`."""

import shlex
import sys
from argparse import Namespace

from oxide_tui.base.text import count, one_line, some
from oxide_tui.cli import main
from oxide_tui.cli.batch import BatchPrinter
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.questions import can_ask
from oxide_tui.cli.workspace import run_on, workspace_for
from oxide_tui.errors import OxideError, Refused, UsageError
from oxide_tui.git.types.bisect import SuspectChange, SuspectList
from oxide_tui.session.commands import bisecting
from oxide_tui.session.commits.tree_checks import CheckResult
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace

_STYLES = {"passes": "green", "fails": "red", "skipped": "yellow"}
_NAME_WIDTH, _OUTPUT_LINES = 56, 15
_NOT_STARTED = 126, 127  # the shell's statuses


def bisect(options: Namespace) -> int:
    workspace, words = workspace_for(options), options.program[options.program[:1] == ["--"] :]
    line = words[0] if len(words) == 1 else shlex.join(words)
    culprit = run_on(workspace, lambda stop: _find(workspace, line, stop))
    step, files = culprit.step, sorted(write.path for write in culprit.writes)
    if options.json:
        named = {name: getattr(step, name, None) for name in ("prompt", "kind", "agent", "commit")}
        by_ai = bool(step and step.kind in ("turn", "land"))
        out.json({"turn": step and step.id, **named, "by_ai": by_ai, "files": files})
        return 0
    out.line(f"It first fails after {_name(culprit)}.", "bold")
    facts = [("Prompt", step.prompt), ("Agent", step.agent or step.model)] if step else []
    out.table([fact for fact in (*facts, ("Files", some(files, 10))) if fact[1]], ("dim", ""))
    return _offer(culprit, workspace)


async def _find(workspace: OpenWorkspace, line: str, stop: StopSignal) -> SuspectChange:
    BatchPrinter(workspace, quiet=True)
    checker = workspace.open().checker()
    if not (line := line.strip() or await stop.cancels(checker.configured_command())):
        raise UsageError("Name the command, as in `oxide bisect -- pytest -x`, or set `checks.command`.")
    listed = await stop.cancels(workspace.git.review.suspects())
    suspects, results = listed.suspects, dict[int, CheckResult]()
    errors.line(f"Trying `{one_line(line, 60)}` on copies, among {count(len(suspects), 'change')}.", "dim")

    async def try_state(state: int) -> bisecting.Verdict:
        errors.stream(f"  {_state_name(listed, state):{_NAME_WIDTH}} ")
        told = {caveat for result in results.values() for caveat in result.caveats}
        result = results[state] = await checker.run(listed.files_after(state), line)
        verdict = bisecting.verdict_of(result.status)
        errors.stream(verdict + f" ({result.summary})" * (verdict == "fails") + "\n", _STYLES[verdict])
        for caveat in (each for each in result.caveats if each not in told):
            errors.line(caveat, "yellow")
        return verdict

    end = await stop.cancels(bisecting.search(len(suspects), try_state))
    if end.failing is None:
        now = "passes" if results[len(suspects)].passed else "is skipped (status 125)"
        raise Refused(f"The command {now} on the files as they are now, so there is nothing to find.")
    if output := results[end.failing].output.strip():
        errors.line("\n".join(output.split("\n")[-_OUTPUT_LINES:]), "dim")
    if end.passing is None:
        tried = f"any of the {end.tried} states tried, back to {_state_name(listed, 0)}"
        is_absent = all(result.status in _NOT_STARTED for result in results.values())
        advice = (
            "Check its name." if is_absent else "It may need a file that is newer, or the fault is older."
        )
        raise OxideError(f"The command never passed, in {tried}. {advice}")
    first, *others = suspects[end.passing : end.failing]
    if others:
        names = some([_name(each) for each in (first, *others)], 10)
        raise OxideError(f"Some states were skipped, so it first fails after one of: {names}.")
    return first


def _name(suspect: SuspectChange) -> str:
    return f"{suspect.step.kind} {suspect.step.id}" if suspect.step else "your own changes, outside any turn"


def _state_name(listed: SuspectList, state: int) -> str:
    if state == len(listed.suspects):
        return "now"
    if not state:
        return f"before {_name(listed.suspects[0])}"
    suspect = listed.suspects[state - 1]
    about = suspect.step.prompt if suspect.step else some([write.path for write in suspect.writes])
    return one_line(
        f"after {suspect.step.id if suspect.step else 'your changes'}: {about[:200]}", _NAME_WIDTH
    )


def _offer(culprit: SuspectChange, workspace: OpenWorkspace) -> int:
    """Name the commands that show the change and take it back. On a terminal, offer to run them."""
    if step := culprit.step:
        commands = {"d": ["diff", step.id], "r": ["revert", step.id]}
    else:
        commands = {"d": ["diff", f"@{culprit.since}..@{culprit.until}"]}
    out.line()
    for key, words in commands.items():
        out.line(f"To {'see' if key == 'd' else 'take back'} that change: oxide {shlex.join(words)}")
    question = f"Show the diff (d){', revert it (r)' * bool(step)}, or leave it (Enter)? "
    while can_ask():
        out.emit(question)
        if (answer := sys.stdin.readline().strip().lower()) not in commands:
            break
        status = main([*commands[answer], "-C", str(workspace.location.workspace)])
        if answer == "r":
            return status
    return 0
