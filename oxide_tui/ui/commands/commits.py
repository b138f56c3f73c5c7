"""The auto-commit switches, the user's own commits and branches, and hooks that stopped a commit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxide_tui.errors import Refused
from oxide_tui.session import switches
from oxide_tui.ui.commands.turns import send
from oxide_tui.ui.working import answer_to

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen

_HOOK_OUTPUT_SENT = 20_000


def toggle_auto_commit(main: MainScreen) -> None:
    main.tell(switches.toggle_for_session(main.git))


async def auto_commit(main: MainScreen, words: str = "") -> None:
    from oxide_tui.ui.screens.auto_commit import AutoCommitMenu

    if not words and not await answer_to(main.app, AutoCommitMenu(main.git)):
        return
    if words in ("", "now"):
        main.conversation.enqueue("/auto-commit now", "Committing", lambda: main.session.commit_turns())
    elif isinstance(said := await switches.run(main.session, words.split()), str):
        main.tell(said)


def commit(main: MainScreen, message: str = "") -> None:
    async def run() -> None:
        from oxide_tui.ui.screens.file_picker import FilePicker

        changed, paths = await main.git.changed_files(), None
        if not changed:
            raise Refused("There is nothing to commit: no file has changed.")
        if not any(file.staged for file in changed):
            with main.chat.activity.waiting_for_user():
                paths = await answer_to(main.app, FilePicker(changed))
            if not paths:
                return
        await main.session.commit_for_user(message, paths)

    if main.git.location.git_folder is None:
        raise Refused(switches.NO_REPOSITORY)
    main.conversation.enqueue(f"/commit {message}".rstrip(), "Committing", run)


def branch(main: MainScreen, words: str = "") -> None:
    main.tell(main.session.start_branch(words))


async def fix_commit(main: MainScreen) -> None:
    stopped = main.conversation.stopped_commit
    if stopped is None:
        raise Refused("No hook has stopped a commit, so there is nothing to fix.")
    if stopped.cause == "untrusted":
        await review_hooks(main)
        return
    main.conversation.stopped_commit = None
    main.panes.go_to(main.chat)
    output = stopped.output[-_HOOK_OUTPUT_SENT:].strip() or stopped.reason
    send(main, f"Fix what the commit hook reports, and leave the hook as it is.\n\n{output}")


async def review_hooks(main: MainScreen) -> None:
    from oxide_tui.ui.screens.hooks import HooksScreen, read_hooks

    main.conversation.require_idle()
    hooks = await read_hooks(main.git)
    if not hooks:
        raise Refused("No changed hook is waiting for your consent.")
    if await answer_to(main.app, HooksScreen(hooks)):
        main.conversation.enqueue("/hooks", "Committing", lambda: main.session.commit_turns(trust_hooks=True))
