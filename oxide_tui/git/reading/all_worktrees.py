"""Reading across the repository's worktrees, removed ones too: their turns, and attached agents' sessions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.config.folders import state_folder
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import remote
from oxide_tui.git.recording import turns
from oxide_tui.git.storage.identity import FolderIdentity
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.types.attached import AgentActivity, AttachedConversation
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.git.worktree import Worktree


def standing_turns(worktree: Worktree) -> list[TurnInfo]:
    """List the turns that stand on any branch of any worktree, newest first."""
    here = {turn.id: turn for turn in turns.list_turns(worktree, None)}
    storages = worktree.repository.readable_storages(worktree.storage)
    roots = {storage.place for storage in storages}
    found = [
        replace(here.get(op.id) or turns.info(op), worktree=storage.place)
        for storage in storages
        for op in storage.journal.of_kinds(turns.STEPS)
        if (op.state == "done" or op.id in here)
        and not (op.is_only_elsewhere and roots.issuperset(op.elsewhere))  # it is listed from there
    ]
    commits = [turn.commit for turn in found if turn.commit and turn.id not in here]
    pushed = remote.pushed_among(worktree, commits)
    found = [replace(turn, pushed=turn.pushed or turn.commit in pushed) for turn in found]
    return sorted(found, key=lambda turn: -turn.time)


def turn_states(worktree: Worktree, ids: Sequence[str]) -> dict[str, TurnInfo]:
    others = worktree.repository.readable_storages(worktree.storage)[1:]
    found = {op.id: turns.info(op) for storage in others for op in storage.journal.many(ids)}
    return found | turns.by_id(worktree, ids)


def activity(worktree: Worktree, seen: Mapping[str, int]) -> list[tuple[str, int, AgentActivity]]:
    """List what attached agents have done past each worktree's number in `seen`, with worktree and number."""
    found = []
    for storage in _storages(worktree):
        with suppress(*([] if storage is worktree.storage else [OxideError])):
            root, latest = str(storage.root), 0.0
            for number, each in storage.journal.activity(seen.get(root, 0)).items():
                latest = max(latest, each.time)  # within a worktree, the numbers give the order
                found.append((latest, root, number, each))
    return [row[1:] for row in sorted(found, key=lambda row: row[:3])]


def conversations(worktree: Worktree, *, everywhere: bool) -> list[AttachedConversation]:
    """List attached agents' sessions in this repository, or in all of them, newest first."""
    found: dict[str, AttachedConversation] = {}
    for storage in _every_storage() if everywhere else _storages(worktree):
        with suppress(OxideError):  # a damaged journal is that worktree's trouble alone
            for each in (said := storage.journal.conversation()):
                new = AttachedConversation(each.session, each.agent, storage.place)
                found.setdefault(each.session, new).activity.append(each)
            for op in storage.journal.many(list({each.turn for each in said})):
                if op.session in found:
                    found[op.session].turns[op.id] = turns.info(op)
    for talk in found.values():
        talk.activity.sort(key=lambda each: each.time)
    return sorted(found.values(), key=lambda talk: -talk.activity[-1].time)


def forget_conversation(session: str) -> None:
    for storage in _every_storage():
        try:
            is_there = any(each.session == session for each in storage.journal.conversation())
        except OxideError:
            continue  # nor was it listed from there
        if is_there:
            storage.journal.forget_conversation(session)


def _storages(worktree: Worktree) -> list[WorktreeStorage]:
    return list(dict.fromkeys((worktree.storage, *worktree.repository.storages())))


def _every_storage() -> Iterator[WorktreeStorage]:
    for folder in state_folder().glob("worktrees/*"):
        if identity := FolderIdentity.stored_in(folder):
            storage = WorktreeStorage(Path(identity.path))
            with closing(storage.journal):
                yield storage
