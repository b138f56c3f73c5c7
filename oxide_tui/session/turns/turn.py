"""The sequence of every turn: begin recording, run the stages, commit, and report the outcome."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.errors import Interrupted
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.session.commits.committer import TurnCommitter
from oxide_tui.session.control.approvals import ApprovalGate
from oxide_tui.session.events import CommitOutcome, TurnEnded, TurnStarted
from oxide_tui.session.turns.host import TurnHost
from oxide_tui.system.log import explained

# Whatever may change files while the turn is open: the agent, a wrapped program, or a check that follows
# them. It may return a reason to leave the edits uncommitted, which skips the stages after it.
Stage = Callable[[TurnHost], Awaitable[str | None]]

_UNKNOWN = CommitOutcome(
    "unknown", "This turn's edits could not be recorded fully. Check the files with `git status`."
)


async def run_turn_stages(
    request: TurnRequest,
    author: str,
    stages: Sequence[Stage],
    committer: TurnCommitter,
    approvals: ApprovalGate,
    session: str,
    earlier_prompt: str = "",
) -> TurnEnded:
    """Run a turn. It raises only if the turn could not begin, and otherwise always ends with `TurnEnded`."""
    began = time.time()
    agent = committer.config.settings.agent if session else ""
    turn = await committer.git.snapshot(request.prompt, model=author, session=session, agent=agent)
    host = TurnHost(turn, committer, approvals)
    errors: list[str] = []
    held_back, files = None, None
    try:
        host.emit(TurnStarted(turn.id, request.prompt, author, began, request.read_only, request.plan))
        with suppress(Interrupted):
            held_back = await host.stop.cancels(_run_stages(stages, host))
    except BaseException as error:
        errors.append(str(explained(error)))
        held_back = "The turn failed."
    try:
        recorded = await turn.finish(reply=host.reply, earlier_prompt=earlier_prompt)
        files = recorded.files
        if host.unrecorded:
            raise host.unrecorded
        outcome = await _conclude(recorded, host, committer, held_back)
    except BaseException as error:
        errors.append(str(host.unrecorded or explained(error)))  # a full disk fails both, in like words
        outcome = _UNKNOWN
    ended = TurnEnded(
        turn.id,
        "failed" if errors else "interrupted" if committer.stop.requested else "finished",
        outcome,
        files or (),
        " ".join(dict.fromkeys(errors)),
        time.time() - began,
        "failed" if outcome.cause == "check" else host.checks,
    )
    try:
        host.edits.report()
    finally:
        host.emit(ended)
    return ended


async def _run_stages(stages: Sequence[Stage], host: TurnHost) -> str | None:
    for stage in stages:
        if held_back := await stage(host):
            return held_back
    return None


async def _conclude(
    turn: TurnInfo, host: TurnHost, committer: TurnCommitter, held_back: str | None
) -> CommitOutcome:
    with suppress(Interrupted):
        if not held_back:
            committer.stop.check()
            if outcome := await host.edits.finish() or await committer.end_turn(turn, host.passed_check):
                return await committer.push_after(outcome, turn.id)
            held_back = "Auto-commit is off."
    host.edits.report()
    if turn.files:
        left = await committer.leave(turn, held_back or "The turn was interrupted.")
        is_wanted = host.checks == "failed" and host.settings.commit.auto and left.status == "uncommitted"
        return replace(left, status="stopped", cause="check") if is_wanted else left
    if turn.notes:
        untold = tuple(note for note in turn.notes if note not in host.warnings)
        return CommitOutcome("nothing", "Nothing changed that undo can take back.", notes=untold)
    return CommitOutcome("nothing", "No files changed.")
