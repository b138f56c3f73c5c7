"""Choosing a provider, its key or address, and a model. It contacts nothing."""

import asyncio
import re
from contextlib import suppress
from typing import Literal, NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalGroup
from textual.content import Content
from textual.widgets import Input, Static

from oxide_tui.config import LayeredConfig
from oxide_tui.config.values import refuse_key_as_name
from oxide_tui.errors import OxideError, UsageError
from oxide_tui.llm import keys
from oxide_tui.llm.providers import PROVIDERS, ModelProvider, provider_of
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets.controls import CompactOptionList, text_field
from oxide_tui.ui.working import attempt

_PROVIDERS = list(PROVIDERS.values())
KeyPlace = Literal["settled", "memory", "missing"]  # settled: stored, in the environment or not needed


class _LabelledInput(VerticalGroup):
    def __init__(self, label: str, *, password: bool = False) -> None:
        self.input = text_field(id=label.lower(), password=password)
        self.note = Static(classes="muted", markup=False)
        super().__init__(Static(label, classes="label"), self.input, self.note, classes="field")

    @property
    def value(self) -> str:
        return self.input.value.strip()


class ModelChoice(NamedTuple):
    model: str
    key: KeyPlace
    variable: str  # that can hold the key


class FirstRunScreen(BaseDialog[ModelChoice]):
    """The form for a provider, its key and a model. It saves the choice before it answers."""

    DEFAULT_CSS = beside(__file__)
    CLOSES_ON_CLICK = False

    def __init__(self, config: LayeredConfig) -> None:
        super().__init__(
            "Welcome to oxide", ("enter", "Next"), ("shift+tab", "Back"), ("escape", "Skip for now")
        )
        self._config = config
        titles = (each.title.removeprefix("An ").removesuffix(" server") for each in _PROVIDERS)
        self._list = CompactOptionList(*map(Content, titles))
        self._address, self._key, self._model = (
            _LabelledInput("Address"),
            _LabelledInput("Key", password=True),
            _LabelledInput("Model"),
        )
        self._provider: ModelProvider | None = None
        self._key_sources: dict[str, str] = {}
        self._keyring_problem: str | None = None
        self._looked = asyncio.Event()

    def contents(self) -> ComposeResult:
        yield Static("Choose a model. Nothing is contacted until you send a prompt.", id="lead")
        with Horizontal():
            yield self._list
            yield Vertical(self._address, self._key, self._model, id="fields")

    def on_mount(self) -> None:
        self._list.highlighted = _PROVIDERS.index(provider_of(self._config.settings.model) or _PROVIDERS[0])
        attempt(self, self._look_for_keys())

    def on_option_list_option_highlighted(self) -> None:
        provider = _PROVIDERS[self._list.highlighted or 0]
        if provider is self._provider:
            return
        self._provider = provider
        self._address.display = not provider.needs_key
        self._address.input.value = self._config.settings.api_bases.get(provider.name, provider.default_base)
        self._address.input.placeholder = "http://localhost:8000/v1"
        self._address.note.display = False
        self._key.input.value = ""
        names = [name.removeprefix(provider.prefix) for name in provider.suggested]
        current = self._config.settings.model
        kept = current.removeprefix(provider.prefix) if current.startswith(provider.prefix) else ""
        self._model.input.value = kept or (names[0] if names else "")
        self._model.note.update(
            f"Or {', '.join(names[1:])}" if names[1:] else "Use the name that your server gives it."
        )
        self._describe_key(provider)
        self.say()

    def on_option_list_option_selected(self) -> None:
        self.on_option_list_option_highlighted()
        self.focus_next()

    def on_input_submitted(self, message: Input.Submitted) -> None:
        if message.input is not self._model.input:
            self.focus_next()
        elif self._provider:
            attempt(self, self._save(self._provider), replaces="save")

    async def _look_for_keys(self) -> None:
        found = keys.in_background(lambda: (keys.key_sources(), keys.keyring_problem()))
        self._key_sources, self._keyring_problem = await asyncio.wrap_future(found)
        self._looked.set()
        if self._provider:
            self._describe_key(self._provider)

    def _describe_key(self, provider: ModelProvider) -> None:
        source = self._key_sources.get(provider.name, "")
        takes_key = not source.startswith("environment")
        if self._key.input.has_focus and not takes_key:
            self.set_focus(self._list)  # not on to the model's field, where a key must not be pasted
        self._key.input.display = takes_key
        self._key.input.placeholder = "Paste it here" if provider.needs_key and not source else "Optional"
        if source:
            note = "✓ Held in memory until you quit." if source == "memory" else f"✓ Found in the {source}."
        elif self._keyring_problem:
            note = self._keyring_problem.replace("the provider's key variable", provider.key_variable)
            note += " A key pasted here is held in memory until you quit."
        elif not self._looked.is_set():
            note = "Looking for the system keyring…"
        else:
            note = "It goes into the system keyring, never a file."
        self._key.note.update(note)
        self._key.note.set_class(bool(self._keyring_problem) and not source, "problem")

    async def _save(self, provider: ModelProvider) -> None:
        self._refuse_key_in(self._model)
        if self._address.display and not re.fullmatch(r"https?://[^/]+/.*", self._address.value):
            self._refuse_key_in(self._address)
        name, address = self._model.value, self._address.value
        if self._address.display and not re.fullmatch(r"https?://\S+", address):
            self.set_focus(self._address.input)
            raise UsageError("The address has to start with http:// or https://.")
        if len(name.split()) != 1:
            raise UsageError("Give the model's name, as one word.")
        key = await self._store_key(provider)
        if self._address.display:
            self._config.set_for_user(f"api_bases.{provider.name}", address)
        model = name if name.startswith(provider.prefix) else provider.prefix + name
        self._config.set_for_user("model", model)
        self.answer(ModelChoice(model, key, provider.key_variable))

    def _refuse_key_in(self, field: _LabelledInput) -> None:
        """Clear a field and refuse it if it holds a key, which would be saved and shown from there."""
        try:
            refuse_key_as_name("model", field.value)
        except UsageError:
            field.input.value = ""
            self.set_focus(self._key.input if self._key.input.display else field.input)
            raise UsageError("That looks like a key, so it was not saved. Paste it under Key.") from None

    async def _store_key(self, provider: ModelProvider) -> KeyPlace:
        self.say("Waiting for the system keyring…")
        await self._looked.wait()
        key, found = self._key.value, provider.name in self._key_sources
        if key and self._key.input.display:
            with suppress(OxideError):  # as when the user declines to unlock it
                if not self._keyring_problem:
                    await asyncio.wrap_future(keys.in_background(lambda: keys.set_key(provider.name, key)))
                    return "settled"
            keys.hold_key(provider.name, key)
            return "memory"
        if provider.needs_key and not found:
            if self._keyring_problem:
                return "missing"
            self.set_focus(self._key.input)
            raise UsageError(f"Paste the key, or start oxide with {provider.key_variable} set.")
        return "settled"
