import pytest

from tests.support.session import Chat


@pytest.fixture
async def open_chat(repo):
    opened = []

    def open_one(resume=None, folder=repo.path, **settings):
        opened.append(Chat(folder, resume, **settings))
        return opened[-1]

    yield open_one
    for chat in opened:
        await chat.close()


@pytest.fixture
def chat(open_chat):
    return open_chat()
