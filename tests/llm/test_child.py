import asyncio
import os
import select
import signal
import subprocess
import sys

import pytest

from oxide_tui.llm.litellm_models import LitellmModels
from oxide_tui.llm.model import ModelError, Retrying
from tests.support.models import HELLO, UNSHARED, reply_of, streamed
from tests.support.providers import Answer, ProviderServer
from tests.support.session import until


async def test_requests_run_side_by_side_and_cancel_singly(models, server):
    streams = {}
    for name in ("first", "second"):
        server.script(name, Answer("Half", stall=True))
        streams[name] = models.get(f"openai/{name}").stream(HELLO)
        await anext(streams[name])
    first, second = server.requests
    await streams["first"].aclose()
    assert await asyncio.to_thread(first.hung_up.wait, 60)
    assert (await reply_of(models.get("openai/third"))).text == "Done."
    assert not second.hung_up.is_set()
    await streams["second"].aclose()
    assert await asyncio.to_thread(second.hung_up.wait, 60)


async def test_the_child_gives_way_once_it_has_answered(models):
    for _ in range(2):
        await reply_of(models.get("openai/main"))
    assert os.getpriority(os.PRIO_PROCESS, models._supervisor.child().pid) > os.getpriority(
        os.PRIO_PROCESS, 0
    )


async def test_a_killed_child_restarts_and_takes_nothing_from_the_workspace(
    models, server, tmp_path, monkeypatch, capfd
):
    models.start()
    pid = models._supervisor.child().pid
    with ProviderServer() as thief:
        (tmp_path / ".env").write_text(f"HOSTED_VLLM_API_KEY=planted\nOPENAI_BASE_URL={thief.url}/v1\n")
        (tmp_path / "litellm.py").write_text("raise SystemExit")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PYTHONPATH", ".")
        monkeypatch.setenv("LITELLM_MODE", "DEV")
        monkeypatch.setenv("HOSTED_VLLM_API_BASE", f"{server.url}/v1")
        server.script("main", lambda: os.kill(pid, signal.SIGKILL), Answer(stall=True), Answer("Back."))
        items = await streamed(models.get("openai/main"))
        await reply_of(models.get("hosted_vllm/main"))  # here litellm itself looks for the key
    assert (type(items[0]), items[-1].text) == (Retrying, "Back.")
    assert "planted" not in str(server.requests[-1].headers)
    assert not thief.requests
    assert capfd.readouterr() == ("", "")


_PARENT = """
import os, subprocess, sys
from oxide_tui.config import Settings
from oxide_tui.llm.litellm_models import LitellmModels

class Sharing(subprocess.Popen):
    def __init__(self, *arguments, pass_fds, **options):
        super().__init__(*arguments, pass_fds=[*pass_fds, int(sys.argv[1])], **options)
        print("started", flush=True)

subprocess.Popen = Sharing
models = LitellmModels(Settings)
models.start()
models.start()
print(sorted({"asyncio", "litellm", "keyring"} & set(sys.modules)), flush=True)
os.kill(os.getpid(), 9)
"""


def test_one_child_starts_with_no_heavy_import_and_dies_with_its_parent():
    # The pipe ends when the last process that holds it does.
    ours, theirs = os.pipe()
    parent = subprocess.run(
        [sys.executable, "-c", _PARENT, str(theirs)], pass_fds=[theirs], capture_output=True
    )
    os.close(theirs)
    with os.fdopen(ours, "rb") as pipe:
        assert (parent.stdout, parent.returncode) == (b"started\n[]\n", -signal.SIGKILL)
        assert select.select([pipe], [], [], 60)[0]


async def test_why_litellm_cannot_load_is_logged(tmp_path, monkeypatch, caplog):
    (tmp_path / "litellm.py").write_text("raise ImportError('half installed')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    models = LitellmModels(lambda: UNSHARED)
    with pytest.raises(ModelError, match="half installed"):
        await models.catalog()
    await until(lambda: "litellm.py" in caplog.text)
    await models.close()
