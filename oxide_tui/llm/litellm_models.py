"""Models served by litellm, which runs in a child process because it takes seconds to load.

The program starts the child before it imports anything else, so the rest is imported on first use.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from oxide_tui.llm.worker_process import LitellmSupervisor, WorkerDied

if TYPE_CHECKING:
    from oxide_tui.config import Settings
    from oxide_tui.llm.client import LitellmModel
    from oxide_tui.llm.model import ChatModel, ModelInfo


class LitellmModels:
    """Provides models through litellm. `settings` is called for each request."""

    def __init__(self, settings: Callable[[], Settings], supervisor: LitellmSupervisor | None = None) -> None:
        self._settings = settings
        self._supervisor = supervisor or LitellmSupervisor(lambda: settings().worker.keep_warm)
        self._models: dict[str, LitellmModel] = {}

    def start(self) -> None:
        with suppress(WorkerDied):  # the first request tries again, and reports it
            self._supervisor.child()

    def get(self, name: str) -> LitellmModel:
        from oxide_tui.llm.client import LitellmModel

        if name not in self._models:
            self._models[name] = LitellmModel(name, self._supervisor, self._settings)
        return self._models[name]

    def under(self, settings: Callable[[], Settings]) -> LitellmModels:
        return LitellmModels(settings, self._supervisor)

    async def weak_for(self, name: str) -> ChatModel | None:
        small = await self.get(name).small_sibling()
        return self.get(small) if small else None

    async def catalog(self) -> list[ModelInfo]:
        from oxide_tui.llm.client import look_up
        from oxide_tui.llm.model import ModelInfo

        return [ModelInfo(**row) for row in (await look_up(self._supervisor, {"do": "catalog"}))["models"]]

    async def close(self) -> None:
        self._supervisor.stop()
