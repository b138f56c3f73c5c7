"""`oxide commit`, `auto-commit` and `trust-hooks`."""

from argparse import Namespace

from oxide_tui.base.text import some
from oxide_tui.cli.batch import BatchPrinter, exit_status
from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import as_job, with_git
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.session.commands import switches
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace


@as_job
async def commit(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> int:
    BatchPrinter(workspace)
    return exit_status(await workspace.open().commit_for_user(stop, options.message))


@as_job
async def auto_commit(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> int:
    if options.words != ["now"]:
        out.line(await stop.cancels(switches.run(workspace, options.words)))
        return 0
    BatchPrinter(workspace)
    outcome = await workspace.open().commit_turns(stop)
    return Refused.exit_status if outcome.status == "nothing" else exit_status(outcome)


@with_git
async def trust_hooks(options: Namespace, git: GitContext) -> None:
    if options.revoke:
        await git.trust_hooks(revoke=True)
        out.line("Hooks run in the sandbox again, wherever the built-in agent has worked.")
        return
    changed = await git.untrusted_hooks()
    if not (changed or await git.hook_files()):
        raise Refused("There is no hook here and no turn has changed one, so there is nothing to agree to.")
    await git.trust_hooks()
    if changed:
        out.line(f"Hooks will run with {some(changed, 20)} as they are now.")
    out.line(
        "This repository's hooks now run outside the sandbox, and so does any code of the model's that they "
        "call. `oxide trust-hooks --revoke` takes that back."
    )
    out.line("`oxide auto-commit now` commits the turns that were waiting.", "dim")
