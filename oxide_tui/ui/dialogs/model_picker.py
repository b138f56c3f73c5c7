"""The models that litellm knows, with context size and price."""

from oxide_tui.base.text import one_line
from oxide_tui.llm.model import ModelInfo, ModelSource
from oxide_tui.llm.providers import PROVIDERS
from oxide_tui.ui import wording
from oxide_tui.ui.dialogs.picker import PickerChoice, PickerDialog
from oxide_tui.ui.working import attempt


def _columns(context: str, price_in: str, price_out: str) -> str:
    return f"{context:>7} {price_in:>9} {price_out:>9}"


def _figures(model: ModelInfo) -> str:
    prices = ("–" if price is None else f"{price:,.2f}" for price in (model.input_price, model.output_price))
    return _columns(wording.tokens(model.context) if model.context else "–", *prices)


class ModelPicker(PickerDialog[str]):
    def __init__(self, models: ModelSource, current: str) -> None:
        super().__init__("Model", "Use", columns=_columns("context", "$/M in", "$/M out"))
        self._models = models
        self._current = current

    def on_mount(self) -> None:
        attempt(self, self._load())

    def matching(self, text: str) -> list[PickerChoice[str]]:
        found = super().matching(text)
        # A local or brand-new model is in no list.
        if (
            len(text.split()) == 1
            and all(choice.value != text for choice in found)
            and ("/" in text or not found)
        ):
            found.append(PickerChoice(text, one_line(text, 200), "as typed"))
        return found

    async def _load(self) -> None:
        self.say("Loading the list of models… You can already type a full name.")
        suggested = {name for provider in PROVIDERS.values() for name in provider.suggested}
        models = await self._models.catalog()
        models.sort(key=lambda model: (model.name != self._current, model.name not in suggested, model.name))
        self.choices = [
            PickerChoice(
                model.name, model.name, "in use" if model.name == self._current else "", _figures(model)
            )
            for model in models
        ]
        self.say()
        self.search()
