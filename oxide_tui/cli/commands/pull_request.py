"""`oxide pr`."""

from argparse import Namespace

from oxide_tui.cli.batch import BatchPrinter
from oxide_tui.cli.output import errors, fields, out
from oxide_tui.cli.workspace import as_job
from oxide_tui.session.commits import pull_request
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.workspace import OpenWorkspace


@as_job
async def describe(options: Namespace, workspace: OpenWorkspace, stop: StopSignal) -> None:
    BatchPrinter(workspace)
    git, tidier = workspace.git, workspace.open().tidier()
    summary = await stop.cancels(git.branch_summary(options.base))
    if options.check:
        line = await stop.cancels(tidier.check_command())
        await stop.cancels(tidier.checker.run(summary.commits[-1].id, line))
        summary = await stop.cancels(git.branch_summary(options.base))
    if summary.has_uncommitted_turns:
        errors.line("Some turns are not committed, and so are left out. `oxide tidy` commits them.", "yellow")
    if summary.template and not tidier.messages.has_model:
        errors.line("The repository's template is not filled in, since no model is set up.", "yellow")
    made = await stop.cancels(pull_request.describe(git, tidier.messages, summary, prompts=options.prompts))
    if options.json:
        out.json(fields(made, "title body"))
    elif options.title:
        out.line(made.title)
    else:
        out.stream(made.body if options.body else f"# {made.title}\n\n{made.body}")
