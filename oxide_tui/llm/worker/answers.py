"""The questions that the parent may ask, each with its last event."""

from collections.abc import Callable

from oxide_tui.llm.child import Event
from oxide_tui.llm.worker import table
from oxide_tui.llm.worker.completion import complete
from oxide_tui.llm.worker.failures import classify


async def answer(request: Event, send: Callable[[Event], None]) -> Event:
    try:
        if request["do"] == "describe":
            return table.describe(request["model"])
        if request["do"] == "catalog":
            return {"models": table.catalog()}
        return {"reply": await complete(request["options"], send)}
    except Exception as error:
        return {"failure": classify(error)}
