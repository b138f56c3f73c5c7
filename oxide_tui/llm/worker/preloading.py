"""Preloads, in the warm process, the modules and classes that earlier callers' requests needed.

Without this, each run's first request takes 0.3 to 0.7 s in place of 0.03 s, where a whole warm
`oxide run` takes 0.7 s. It never makes a request itself, which would leave threads and clients behind
for each fork to inherit.
"""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import suppress

from litellm.llms.custom_httpx.http_handler import get_ssl_configuration
from pydantic import BaseModel

from oxide_tui.llm.worker_process import Answer, Event, Send
from oxide_tui.system import background

_known: set[str] = set()


def reporting_imports(answer: Answer) -> Answer:
    async def answer_and_tell(request: Event, send: Send) -> Event:
        last = await answer(request, send)
        for name in _loaded():
            if name not in _known:
                _known.add(name)
                background.tell(name)
        return last

    _known.update(_loaded())
    return answer_and_tell


def prepare() -> None:
    get_ssl_configuration()  # reads the certificates, and keeps them under the settings that chose them


def learn(name: str) -> None:
    _known.add(name)
    with suppress(Exception):  # some modules and classes are made on the fly
        found = pkgutil.resolve_name(name)
        if not name.endswith(":"):
            found.model_rebuild()


def _loaded() -> Iterator[str]:
    """Name the loaded modules, and the pydantic classes that have been built."""
    yield from [f"{name}:" for name in list(sys.modules)]
    classes = [BaseModel]
    for each in classes:
        classes += each.__subclasses__()
        if each.__pydantic_complete__:
            yield f"{each.__module__}:{each.__qualname__}"
