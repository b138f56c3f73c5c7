"""Starting and stopping turns, and choosing the model that takes them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxide_tui.errors import UsageError
from oxide_tui.ui.working import answer_to, attempt

if TYPE_CHECKING:
    from oxide_tui.ui.screens.main import MainScreen


def send(main: MainScreen, prompt: str, *, read_only: bool = False) -> None:
    if main.session.agent_name:
        main.conversation.send(prompt, read_only=read_only)
    else:
        main.chat.input.hand_back([f"/ask {prompt}" if read_only else prompt])
        attempt(main, set_up(main))


def ask(main: MainScreen, question: str = "") -> None:
    if not question:
        raise UsageError("Put a question after /ask. The model then reads, and changes nothing.")
    send(main, question, read_only=True)


def interrupt(main: MainScreen) -> None:
    main.conversation.interrupt()


async def set_up(main: MainScreen) -> None:
    from oxide_tui.ui.screens.first_run import FirstRunScreen

    if chosen := await answer_to(main.app, FirstRunScreen(main.git.config)):
        _use(main, chosen.model, "It is saved in your settings.")
        if variable := chosen.missing_variable:
            main.tell(f"It has no key yet. Quit, set {variable}, and start oxide again.", "warning")
    elif not main.session.agent_name:
        main.tell("No model is set. The history and the diff work without one; /setup chooses one.")


async def choose_model(main: MainScreen, name: str = "") -> None:
    from oxide_tui.ui.screens.model_picker import ModelPicker

    if len(name.split()) > 1:
        raise UsageError("A model's name is one word, such as provider/model. /model alone lists them.")
    if chosen := name or await answer_to(main.app, ModelPicker(main.models, main.session.agent_name)):
        _use(main, chosen, "It holds until you quit; /setup saves one.")


def _use(main: MainScreen, model: str, remark: str) -> None:
    main.session.set_model(model)
    main.models.start()
    main.tell(f"The model is now {model}. {remark}")
