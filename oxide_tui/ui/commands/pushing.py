"""Pushing from the app, after a preview of what can then no longer be undone."""

from oxide_tui.base.text import count, one_line
from oxide_tui.errors import OxideError
from oxide_tui.git.reading.outgoing import OutgoingCommits
from oxide_tui.git.types.views import StalePlan
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.ui.dialogs import preview_pages as pages
from oxide_tui.ui.dialogs.preview import Paragraph, PreviewPage, PreviewScreen, in_preview
from oxide_tui.ui.view import WorkspaceView

_MOST_LISTED = 8


async def push_after_preview(view: WorkspaceView) -> None:
    view.jobs.require_idle()
    git = view.git

    async def preview(screen: PreviewScreen) -> None:
        async def push(stop: StopSignal) -> None:
            if (await git.status()).head != sending.head:
                raise StalePlan
            await stop.hurries(git.push(new_remote=sending.new_remote), git.interrupt)

        try:
            sending = await screen.work_out("Push", "Looking for unpushed commits…", git.outgoing())
            await screen.ask(_page(sending))
            await screen.carry_out(view.jobs.run(push), view.jobs.interrupt)
        except OxideError as error:
            await screen.ask(pages.of_refusal("push", error))
        else:
            view.tell(f"Pushed to {sending.destination.other or 'the remote'}.")
            git.publish()

    await in_preview(view.app, preview)


def _page(sending: OutgoingCommits) -> PreviewPage:
    commits, destination = sending.commits, sending.destination
    where = destination.other or "the remote"
    if not (commits or destination.ahead or sending.new_remote):
        return PreviewPage(
            "Nothing to push", [(f"Every commit here is already on {where}.", "")], [("escape", "Close")]
        )
    paragraphs: list[Paragraph] = []
    if commits:
        lines = [f"{commit.id[:7]} {one_line(commit.subject, 58)}" for commit in commits[:_MOST_LISTED]]
        rest = len(commits) - len(lines)
        paragraphs.append(("\n".join(lines + [f"and {count(rest, 'earlier commit')}"] * bool(rest)), ""))
    if sending.turns:
        warning = f"After this, {count(len(sending.turns), 'turn')} can no longer be undone, only reverted:"
        paragraphs += [
            (warning, "warning apart"),
            (pages.turn_list(sending.turns, _MOST_LISTED, 60), "quote"),
        ]
    else:
        paragraphs.append(("This sends no turn that could still be undone.", "muted apart"))
    if sending.new_remote:
        paragraphs.append((f"This branch has no upstream yet, so {where} becomes it.", "muted apart"))
    if destination.behind:
        lacking = f"{where} has {count(destination.behind, 'commit')} that this branch lacks"
        paragraphs.append((f"{lacking}, so it will refuse. Type !git pull first.", "warning apart"))
    title = f"Push {count(len(commits) or destination.ahead, 'commit')} to {where}"
    return PreviewPage(title, paragraphs, [("enter", "Push"), pages.CANCEL])
