"""Attached agents' sessions, in the forms in which ours are listed, searched and exported."""

from contextlib import suppress

from oxide_tui.agent.events import Notice, ToolStarted
from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git import GitContext
from oxide_tui.git.types.attached import AttachedConversation
from oxide_tui.git.types.patch import OfEdit, OfTurn
from oxide_tui.llm.model import TextDelta
from oxide_tui.session.events import Event, FilesChanged, Steered, TurnStarted
from oxide_tui.session.storage.catalog import TITLE_LENGTH, SessionInfo
from oxide_tui.session.storage.export import events_as_markdown
from oxide_tui.session.storage.transcript import FORMAT_VERSION


def summary(conversation: AttachedConversation) -> SessionInfo:
    prompts, changed = (
        [each for each in conversation.activity if each.kind == "prompt"],
        list(conversation.turns.values()),
    )
    newest = max(changed, key=lambda turn: turn.time, default=None)
    return SessionInfo(
        conversation.session,
        FORMAT_VERSION,
        title=one_line(prompts[0].text, TITLE_LENGTH) if prompts else "(untitled)",
        workspace=conversation.worktree,
        branch=newest.branch if newest else "",
        model=newest.model if newest else "",
        created=conversation.activity[0].time,
        updated=conversation.activity[-1].time,
        turns=len({each.turn for each in conversation.activity}),
        commits=len({turn.commit for turn in changed if turn.commit and not turn.is_undone}),
    )


def mentions(conversation: AttachedConversation, text: str) -> bool:
    said = (each.text for each in conversation.activity if each.kind in ("prompt", "message", "reply"))
    return any(text.casefold() in words.casefold() for words in said)


async def find(git: GitContext, session: str) -> AttachedConversation | None:
    """Find a session by its id or the start of that, in this repository or else in any."""
    for everywhere in (False, True) if session else ():
        found = [t for t in await git.conversations(everywhere=everywhere) if t.session.startswith(session)]
        found = [conversation for conversation in found if conversation.session == session] or found
        if len(found) > 1:
            raise Refused(f"Several sessions start with `{one_line(session, 40)}`. Give more of the id.")
        if found:
            return found[0]
    return None


async def export(git: GitContext, conversation: AttachedConversation) -> str:
    turns = [
        await _events(git, conversation, id)
        for id in dict.fromkeys(each.turn for each in conversation.activity)
    ]
    return f"# {summary(conversation).title}\n\n{events_as_markdown(turns, diffs=True)}"


async def _events(git: GitContext, conversation: AttachedConversation, id: str) -> list[Event]:
    own, info = [each for each in conversation.activity if each.turn == id], conversation.turns.get(id)
    prompt = next((each.text for each in own if each.kind == "prompt"), info.prompt if info else "…")
    events: list[Event] = [TurnStarted(id, prompt, conversation.agent, own[0].time)]
    for each in own:
        if each.kind == "message":
            events.append(Steered(each.text))
        elif each.kind == "before":
            events.append(ToolStarted(each.call, "other", each.verb, each.text))
        elif each.kind == "reply":
            events.append(TextDelta(f"{each.text}\n\n"))
    if info:
        with suppress(OxideError):  # it may have been pruned
            diff = await git.diff(OfTurn(id))
            events += [FilesChanged("", diff.shortened(), OfEdit(id, 0, 0))] if diff.files else []
        events += [Notice("This turn was undone.")] if info.is_undone else []
    return events
