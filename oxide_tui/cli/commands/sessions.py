"""`oxide sessions`."""

import heapq
import sys
from argparse import Namespace

from msgspec.structs import asdict

from oxide_tui.base.text import age, count, timestamp
from oxide_tui.cli.output import errors, out
from oxide_tui.cli.questions import confirm
from oxide_tui.cli.workspace import with_git
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.git.types.attached import AttachedConversation
from oxide_tui.session import attached_sessions
from oxide_tui.session.storage.catalog import SessionCatalog, SessionInfo


def _catalog(git: GitContext) -> SessionCatalog:
    return SessionCatalog(git.location.repository)


@with_git
async def show_list(options: Namespace, git: GitContext) -> None:
    conversations = await git.conversations(everywhere=options.all)
    conversations = [
        conversation
        for conversation in conversations
        if not options.search or attached_sessions.mentions(conversation, options.search)
    ]
    agents = {conversation.session: conversation.agent for conversation in conversations}
    sessions = _catalog(git).list(everywhere=options.all, text=options.search)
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
    row = {name: value for name, value in asdict(info).items() if name != "version"}
    return row | {"created": timestamp(info.created), "updated": timestamp(info.updated)}


async def _attached(options: Namespace, git: GitContext) -> AttachedConversation | None:
    """Find the attached agent's session that is meant. None where it is one of our own."""
    try:
        _catalog(git).file_of(options.session)
    except Refused:
        if conversation := await attached_sessions.find(git, options.session):
            return conversation
        raise
    return None


async def _require_our_own(options: Namespace, git: GitContext, verb: str) -> None:
    if conversation := await _attached(options, git):
        raise Refused(
            f"Session {conversation.session} belongs to {conversation.agent}'s own app. {verb} it there."
        )


@with_git
async def export(options: Namespace, git: GitContext) -> None:
    if conversation := await _attached(options, git):
        out.stream(await attached_sessions.export(git, conversation))
    else:
        out.stream(_catalog(git).export(options.session))


@with_git
async def rename(options: Namespace, git: GitContext) -> None:
    await _require_our_own(options, git, "Rename")
    info = _catalog(git).rename(options.session, options.title)
    out.line(f"Session {info.id} is now “{info.title}”.")


@with_git
async def fork(options: Namespace, git: GitContext) -> None:
    await _require_our_own(options, git, "Fork")
    info = _catalog(git).fork(options.session, options.turn)
    out.line(info.id)
    errors.line(f"Forked with {count(info.turns, 'turn')}. Open it with `oxide --resume {info.id}`.", "dim")


@with_git
async def delete(options: Namespace, git: GitContext) -> None:
    catalog, conversation = _catalog(git), await _attached(options, git)
    info = attached_sessions.summary(conversation) if conversation else catalog.get(options.session)
    if not options.yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise Refused("Deleting a session asks first, and there is no terminal to ask on. Pass --yes.")
        if not confirm(f"Delete the conversation “{info.title}”? No code is touched.", errors):
            raise Refused("Nothing was deleted.")
    if conversation:
        await git.forget_conversation(info.id)
    else:
        catalog.delete(info.id)
    out.line(f"Deleted session {info.id}.")
