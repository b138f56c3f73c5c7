import pytest

from tests.support.mcp_site import Site
from tests.support.session import Chat


@pytest.fixture
async def chat(repo):
    chat = Chat(repo.path, permissions__allow=["mcp__mock"], commit__auto=False)
    yield chat
    await chat.close()


@pytest.fixture
def site():
    with Site() as site:
        yield site
