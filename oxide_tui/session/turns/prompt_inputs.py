"""Adding to a turn's request what the user gives besides the prompt: files, pictures and later messages."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from oxide_tui.agent.files.seen_files import SeenFiles
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.llm.conversation import message_of
from oxide_tui.llm.model import Message
from oxide_tui.secrets.secret_patterns import without_keys
from oxide_tui.session.control.jobs import SteeringMessage
from oxide_tui.session.events import Steered
from oxide_tui.session.prompting.plans import PLANNING
from oxide_tui.session.turns.host import TurnHost

if TYPE_CHECKING:
    from oxide_tui.agent.extensions.templates import PromptTemplate


async def with_prompt_inputs(
    request: TurnRequest,
    host: TurnHost,
    pictures: Sequence[str],
    steering: Callable[[], Iterable[SteeringMessage]],
    template: "PromptTemplate | None" = None,
    session: str = "",
) -> TurnRequest:
    # Imported late: it loads the tools, which the app's first frame does not need.
    from oxide_tui.session.prompting.attachments import attach_files

    async def listen(seen: SeenFiles) -> list[Message]:
        messages = []
        for said in steering():
            host.emit(Steered(text := without_keys(said.text)))
            messages.append(message_of("user", *await attach_files(text, host, seen, said.pictures)))
        return messages

    seen = SeenFiles(host.emit, request.seen)
    prompt = mentioning = request.prompt
    if template:
        from oxide_tui.session.prompting.templates import expand_template

        prompt, mentioning = await expand_template(template, request, host, session)
    attached, images = await attach_files(mentioning, host, seen, pictures)
    prompt += attached.removeprefix(mentioning)
    notes = (*request.notes, *[PLANNING] * request.plan)
    return replace(request, prompt=prompt, images=images, seen=seen, notes=notes, listen=listen)
