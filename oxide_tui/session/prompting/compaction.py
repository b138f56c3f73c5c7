"""Deciding when to summarise a conversation for the model, and summarising its older turns."""

from oxide_tui.agent.built_in.compaction import summarise
from oxide_tui.agent.events import MessageAdded, Spent
from oxide_tui.agent.masking import SecretMasks
from oxide_tui.base.text import count
from oxide_tui.errors import Refused
from oxide_tui.llm.model import ChatModel
from oxide_tui.session.events import Compacted, ProgressUpdate
from oxide_tui.session.prompting import history
from oxide_tui.session.storage.ledger import SessionLedger

_NEARLY_FULL = 0.8
_TURNS_KEPT_WHOLE = 2


def is_due(ledger: SessionLedger) -> bool:
    return 0 < _NEARLY_FULL * ledger.context_size < ledger.context_used


async def compact(
    ledger: SessionLedger, model: ChatModel, masks: SecretMasks, running_turn: str = ""
) -> None:
    transcript = ledger.transcript
    turns = [turn for turn in transcript.live_turns if turn != running_turn]
    older = turns[:-_TURNS_KEPT_WHOLE] or turns
    covered = [event for turn in older for event in transcript.events(turn)]
    if not any(isinstance(event, MessageAdded) for event in covered):
        raise Refused("There is nothing to compact yet.")
    ledger.emit(ProgressUpdate(f"Summarising {count(len(older), 'turn')}"))
    summary, usage = await summarise(
        model, [*map(masks.hide_in, history.model_messages(transcript, covered))]
    )
    ledger.emit(Spent(usage))
    ledger.emit(Compacted(older[-1], summary))
    ledger.save()
