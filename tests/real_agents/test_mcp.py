"""Two real MCP servers, offline. Run with `pytest -m real_agents` and their programs on PATH."""

import asyncio
import os
import shutil
import subprocess

import pytest

from oxide_tui.agent.events import ToolOutput
from oxide_tui.config.mcp_files import store
from tests.agent.processes import until
from tests.support.mcp import calling, names, results
from tests.support.programs import needs
from tests.support.session import Chat

pytestmark = pytest.mark.real_agents

EVERYTHING, FILESYSTEM = "mcp-server-everything", "mcp-server-filesystem"
# Left alone, it would listen on every interface. This takes a free loopback port, and prints it.
ON_LOOPBACK = """data:text/javascript,import http from "node:http";
const listen = http.Server.prototype.listen;
http.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};"""


@pytest.fixture
async def chat(repo):
    chat = Chat(repo.path, permissions__allow=["mcp__real__*"])
    yield chat
    await chat.close()


@pytest.fixture(params=["stdio", "streamableHttp", "sse"])
def everything(request):
    if request.param == "stdio":
        yield store("real", {"command": EVERYTHING})
        return
    command = ["node", "--import", ON_LOOPBACK, shutil.which(EVERYTHING), request.param]
    with subprocess.Popen(
        command, env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE, text=True
    ) as node:
        try:
            port = next(line for line in node.stdout if line.startswith("port ")).split()[1]
            yield store(
                "real", {"url": f"http://127.0.0.1:{port}/{'sse' if request.param == 'sse' else 'mcp'}"}
            )
        finally:
            node.kill()


@needs(EVERYTHING)
async def test_everything_answers_with_text_pictures_errors_and_progress(chat, everything, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "kept-from-servers")
    await chat.turn(
        calling("get-sum", "real", a=2, b=40),
        calling("get-tiny-image", "real"),
        calling("get-structured-content", "real", location="Chicago"),
        calling("get-resource-links", "real", count=99),
        calling("get-resource-reference", "real"),
        calling("get-env", "real"),
    )
    total, _, weather, refused, resource, environment = results(chat)
    assert "42" in total and "temperature" in weather and "demo://" in resource
    assert refused.startswith("Error:") and "PATH" in environment and "kept-from" not in environment
    pictures = [url for message in chat.models.main.requests[-1][0] for url in message.get("images", ())]
    assert [url[:22] for url in pictures] == ["data:image/png;base64,"]

    slow = calling("trigger-long-running-operation", "real", duration=600, steps=3000)
    turn = asyncio.create_task(chat.turn(slow))
    await until(lambda: chat.shown(ToolOutput))
    chat.jobs.interrupt()
    assert (await turn).ending == "interrupted" and chat.shown(ToolOutput)[0].text == "1 of 3000\n"
    await chat.turn(calling("echo", "real", message="still here"))
    assert "still here" in results(chat)[0]


@needs(FILESYSTEM)
async def test_what_filesystem_writes_is_committed_and_undone_exactly(repo, chat):
    store("real", {"command": FILESYSTEM, "args": ["."]})
    repo.write("util.py", "size = 1\nmine = True\n")
    repo.write("notes.txt", "untracked\r\n")
    before, at = repo.state(), lambda name: str(repo.path / name)
    ended = await chat.turn(
        calling("create_directory", "real", path=at("new")),
        calling("write_file", "real", path=at("new/made.txt"), content="made\n"),
        calling("write_file", "real", path=at("notes.txt"), content="replaced\n"),
        calling(
            "edit_file", "real", path=at("util.py"), edits=[{"oldText": "size = 1", "newText": "size = 2"}]
        ),
        calling("move_file", "real", source=at("poem.txt"), destination=at("new/poem.txt")),
    )
    assert "mcp__real__read_text_file" in names(chat) and ended.outcome.status == "committed"
    assert set(ended.files) == {"new/made.txt", "notes.txt", "util.py", "poem.txt", "new/poem.txt"}
    after = repo.state()
    await chat.git.undo()
    assert repo.state() == before and not (repo.path / "new").exists()
    await chat.git.redo()
    assert repo.state() == after
