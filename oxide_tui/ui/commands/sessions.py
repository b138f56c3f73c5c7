"""Starting, finding, forking and compacting sessions."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from oxide_tui.ui.working import answer_to

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


async def new_session(main: MainScreen) -> None:
    await main.open_session(None)


async def manage_sessions(main: MainScreen) -> None:
    from oxide_tui.ui.screens.sessions import SessionsScreen

    # The id of the session to open, or an empty one for a new session.
    chosen = await answer_to(main.app, SessionsScreen(main.session))
    if chosen is not None and chosen != main.session.info.id:
        await main.open_session(chosen or None)


async def fork(main: MainScreen, session: str, turn: str) -> None:
    main.conversation.require_idle()
    forked = await asyncio.to_thread(main.session.catalog.fork, session, turn)
    await main.open_session(forked.id)
    main.tell("This is a new session, with the chat up to that turn. No file was changed.")


def compact(main: MainScreen) -> None:
    main.conversation.enqueue("/compact", "Compacting", lambda: main.session.compact())
