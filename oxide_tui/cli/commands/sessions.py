"""`oxide sessions`."""

import heapq
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from typing import TypeVar

from oxide_tui.base.text import age, count, timestamp
from oxide_tui.cli import event_loop
from oxide_tui.cli.output import errors, out
from oxide_tui.config import LayeredConfig
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.git.opening import open_folder
from oxide_tui.git.types.attached import AttachedConversation
from oxide_tui.session import attached_sessions
from oxide_tui.session.storage.catalog import SessionCatalog, SessionInfo

T = TypeVar("T")


def _catalog(options: Namespace) -> SessionCatalog:
    return SessionCatalog(open_folder(options.folder).repository)


def _ask(options: Namespace, job: Callable[[GitContext], Awaitable[T]]) -> T:
    """Run a job on the record, where attached agents' sessions are kept."""
    location = open_folder(options.folder)

    async def run() -> T:
        git = GitContext(location, LayeredConfig(location.root, location.repository))
        try:
            return await job(git)
        finally:
            await git.close()

    return event_loop.run(run())


def show_list(options: Namespace) -> None:
    conversations = _ask(options, lambda git: git.conversations(everywhere=options.all))
    conversations = [
        conversation
        for conversation in conversations
        if not options.search or attached_sessions.mentions(conversation, options.search)
    ]
    agents = {conversation.session: conversation.agent for conversation in conversations}
    sessions = _catalog(options).list(everywhere=options.all, text=options.search)
    # Each list keeps its own order.
    theirs = map(attached_sessions.summary, conversations)
    sessions = list(heapq.merge(sessions, theirs, key=lambda info: -info.updated))
    if options.json:
        out.json([_row(info) | {"attached": agents.get(info.id)} for info in sessions])
        return
    rows = [
        (
            info.id,
            "open" if info.in_use else "",
            age(info.updated),
            agents.get(info.id, ""),
            info.workspace if options.all else "",
            info.branch,
            count(info.turns, "turn"),
            count(info.commits, "commit"),
            f"${info.cost:.2f}" if info.cost else "",
            info.title,
        )
        for info in sessions
    ]
    out.table(rows, ("bold", "green", "dim", "cyan", "dim", "cyan", "dim", "dim", "dim", ""), crop=True)
    if not sessions:
        errors.line(
            "No session holds that text." if options.search else "There are no sessions here yet.", "dim"
        )


def _row(info: SessionInfo) -> dict[str, object]:
    row = {name: value for name, value in vars(info).items() if name != "version"}
    return row | {"created": timestamp(info.created), "updated": timestamp(info.updated)}


def _attached(options: Namespace) -> AttachedConversation | None:
    """Find the attached agent's session that is meant. None where it is one of our own."""
    try:
        _catalog(options).file_of(options.session)
    except Refused:
        if conversation := _ask(options, lambda git: attached_sessions.find(git, options.session)):
            return conversation
        raise
    return None


def _require_our_own(options: Namespace, verb: str) -> None:
    if conversation := _attached(options):
        raise Refused(
            f"Session {conversation.session} belongs to {conversation.agent}'s own app. {verb} it there."
        )


def export(options: Namespace) -> None:
    if conversation := _attached(options):
        out.stream(_ask(options, lambda git: attached_sessions.export(git, conversation)))
    else:
        out.stream(_catalog(options).export(options.session))


def rename(options: Namespace) -> None:
    _require_our_own(options, "Rename")
    info = _catalog(options).rename(options.session, options.title)
    out.line(f"Session {info.id} is now “{info.title}”.")


def fork(options: Namespace) -> None:
    _require_our_own(options, "Fork")
    info = _catalog(options).fork(options.session, options.turn)
    out.line(info.id)
    errors.line(f"Forked with {count(info.turns, 'turn')}. Open it with `oxide --resume {info.id}`.", "dim")


def delete(options: Namespace) -> None:
    catalog, conversation = _catalog(options), _attached(options)
    info = attached_sessions.summary(conversation) if conversation else catalog.get(options.session)
    if not options.yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise Refused("Deleting a session asks first, and there is no terminal to ask on. Pass --yes.")
        errors.stream(f"Delete the conversation “{info.title}”? No code is touched. [y/N] ")
        if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
            raise Refused("Nothing was deleted.")
    if conversation:
        _ask(options, lambda git: git.forget_conversation(info.id))
    else:
        catalog.delete(info.id)
    out.line(f"Deleted session {info.id}.")
