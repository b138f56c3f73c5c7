"""`oxide status`, which is also what a bare `/oxide` shows in an agent's chat."""

from argparse import Namespace

from oxide_tui.attach.agents import AGENTS, adapter_of
from oxide_tui.attach.status import is_attached
from oxide_tui.base.text import age, count, one_line
from oxide_tui.calls import spool
from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import run_on, workspace_for
from oxide_tui.session.control.stop import StopSignal


def status(options: Namespace) -> None:
    workspace = workspace_for(options)
    git, is_on = workspace.git, workspace.config.settings.attach.record

    async def show(stop: StopSignal) -> None:
        turns = [turn for turn in await stop.cancels(git.turns()) if turn.kind == "turn"]
        files = await stop.cancels(git.review.unread())
        hunks = sum(len(file.hunks) for file in files)
        if options.line:
            missed = "some work not recorded" if spool.missed(str(git.location.root)) else ""
            parts = count(len(turns), "turn"), f"{hunks:,} unread" * bool(hunks), missed if is_on else "off"
            out.line(f"oxide: {' · '.join(filter(None, parts))}")
            return
        agents = ", ".join(adapter_of(agent).title for agent in AGENTS if is_attached(agent))
        if not is_on:
            out.line("Attached agents are not recorded here, because `attach.record` is false.", "yellow")
        else:
            out.line(f"Recording {agents} in {git.location.root}." if agents else "No agent is attached.")
        newest = (
            f" The newest is {turns[0].id} ({age(turns[0].time)}): {one_line(turns[0].prompt, 80)}"
            if turns
            else ""
        )
        out.line(f"{count(len(turns), 'turn')} recorded on this branch.{newest}")
        unread = f"{count(hunks, 'hunk')} in {count(len(files), 'file')} unread. `oxide review` shows them."
        out.line(unread if hunks else "Nothing is unread.")

    # A status line is drawn all through a turn, so it only looks.
    run_on(workspace, show, recover=not options.line)
