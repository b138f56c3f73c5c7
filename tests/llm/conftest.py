"""One server and one litellm process serve all these tests, since litellm takes seconds to load."""

import asyncio

import pytest
from msgspec.structs import replace

from oxide_tui.llm import client
from oxide_tui.llm.litellm_models import LitellmModels
from oxide_tui.llm.providers import PROVIDERS
from tests.support.models import UNSHARED
from tests.support.providers import ProviderServer


class Chosen:
    def __init__(self):
        self.settings = UNSHARED

    def change(self, **values):
        self.settings = replace(self.settings, **values)


@pytest.fixture(scope="session")
def shared_litellm():
    chosen = Chosen()
    models = LitellmModels(lambda: chosen.settings)
    with ProviderServer() as server:
        server.strict = True
        yield server, models, chosen
    asyncio.run(models.close())


@pytest.fixture
def server(shared_litellm, monkeypatch):
    server = shared_litellm[0]
    for kept in (server.steps, server.defaults, server.requests):
        kept.clear()
    everywhere = {provider.base_variable: f"{server.url}/v1" for provider in PROVIDERS.values()}
    for name, value in (everywhere | server.environment()).items():
        monkeypatch.setenv(name, value)
    return server


@pytest.fixture
def chosen(shared_litellm):
    shared_litellm[2].settings = UNSHARED
    return shared_litellm[2]


@pytest.fixture
def models(shared_litellm, server, chosen, monkeypatch):
    monkeypatch.setattr(client, "RETRY_WAITS", (0.01, 0.02))
    return shared_litellm[1]
