"""`oxide commit`, `auto-commit` and `trust-hooks`."""

from argparse import Namespace

from oxide_tui.cli.batch import Batch, batch_session, exit_status
from oxide_tui.cli.output import out
from oxide_tui.cli.workspace import with_git
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.session import switches
from oxide_tui.session.interruption import see_through
from oxide_tui.text import some


@with_git
async def commit(options: Namespace, git: GitContext) -> int:
    async with batch_session(git, Batch()) as session:
        return exit_status(await see_through(session.commit_for_user(options.message), session.interrupt))


@with_git
async def auto_commit(options: Namespace, git: GitContext) -> int:
    async with batch_session(git, Batch()) as session:
        result = await see_through(switches.run(session, options.words), session.interrupt)
    if isinstance(result, str):
        out.line(result)
        return 0
    return Refused.exit_status if result.status == "nothing" else exit_status(result)


@with_git
async def trust_hooks(options: Namespace, git: GitContext) -> None:
    changed = await git.untrusted_hooks()
    if not changed:
        raise Refused("No turn has changed a hook, so there is nothing to agree to.")
    await git.trust_hooks()
    out.line(f"Hooks will run with {some(changed, 20)} as they are now.")
    out.line("`oxide auto-commit now` commits the turns that were waiting.", "dim")
