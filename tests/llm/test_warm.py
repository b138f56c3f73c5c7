"""The process that stays behind: shared by callers who share nothing else."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from oxide_tui.cli import main
from oxide_tui.config import Settings
from oxide_tui.llm import worker_process
from oxide_tui.llm.litellm_models import LitellmModels
from oxide_tui.system import background
from tests.support.models import HELLO, reply_of
from tests.support.providers import Answer, ProviderServer
from tests.support.session import until

_GREETER = """
import os, sys
from oxide_tui.system import background

def serve(connection):
    connection.sendall(b"hello")
    background.keep_for(float(connection.recv(99)))

background.fork_warm_process(sys.argv[1], 60, serve, list)
"""


@pytest.fixture(autouse=True)
def state(monkeypatch):
    with tempfile.TemporaryDirectory() as short:  # a socket's path has a limit
        monkeypatch.setenv("OXIDE_HOME", short)
        Path(short, "state").mkdir()
        yield Path(short, "state")
        for address in background.running():
            background.stop(address)


async def left_at(address):
    # `run` returns only once nobody holds its pipes.
    subprocess.run([sys.executable, "-c", _GREETER, address], capture_output=True, check=True)
    await until(lambda: address in background.running() and Path(address).is_socket())
    return background.running()[address]


def has_ended(pid):
    listed = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listed.stdout.strip()[:1] in ("", "Z")


async def test_callers_share_the_process_but_no_key_address_or_proxy(monkeypatch, state, capsys):
    async def ask(**variables):
        """On this route litellm itself looks for the key and the address."""
        with monkeypatch.context() as caller:
            for name, value in variables.items():
                caller.setenv(name, value)
            models = LitellmModels(Settings)
            await reply_of(models.get("hosted_vllm/main"))
        return models

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ProviderServer() as one, ProviderServer() as two, ProviderServer() as proxy:
        first = await ask(HOSTED_VLLM_API_BASE=one.url, HOSTED_VLLM_API_KEY="first", HTTP_PROXY=proxy.url)
        await until(background.running)
        ((address, pid),) = background.running().items()
        second = await ask(HOSTED_VLLM_API_BASE=two.url)
        third = await ask(HOSTED_VLLM_API_BASE=two.url, HOSTED_VLLM_API_KEY="third", HTTP_PROXY=proxy.url)
        assert [each._supervisor.child().joined for each in (first, second, third)] == [False, True, True]
        assert [each.headers["authorization"] for each in proxy.requests] == ["Bearer first", "Bearer third"]
        assert not one.requests and "first" not in str(two.heard("main")[0].headers)
        assert [os.stat(path).st_mode & 0o077 for path in (address, state / "warm")] == [0, 0]  # noqa: PTH116
        if sys.platform == "linux":
            assert b"HOSTED_VLLM" not in Path(f"/proc/{pid}/environ").read_bytes()
            assert Path(f"/proc/{pid}/cwd").readlink() == Path("/")

        # A caller that is killed does no more than close its socket.
        two.script("main", Answer("Half", stall=True))
        stream = second.get("hosted_vllm/main").stream(HELLO)
        await anext(stream)
        second._supervisor.child()._socket.shutdown(2)
        assert await asyncio.to_thread(two.requests[-1].hung_up.wait, 60)
        await stream.aclose()

        assert main(["worker", "status", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["pid"] == pid
        assert main(["worker", "stop"]) == 0
        await until(lambda: has_ended(pid))
        assert (await reply_of(third.get("hosted_vllm/main"))).text == "Done."
        for each in (first, second, third):
            await each.close()


async def test_a_stuck_process_is_ended_and_the_caller_starts_its_own(monkeypatch):
    monkeypatch.setattr(worker_process, "STUCK_SECONDS", 0.05)
    os.kill(pid := await left_at(worker_process.warm_address()), signal.SIGSTOP)
    supervisor = worker_process.LitellmSupervisor(lambda: 60)
    with pytest.raises(worker_process.WorkerDied):
        await anext(supervisor.child().ask({"do": "catalog"}, 60))
    assert not supervisor.child().joined
    supervisor.stop()
    await until(lambda: has_ended(pid))


async def test_it_ends_when_idle_or_without_its_folder_and_stop_ends_every_kind(state, capsys):
    idle, homeless = [await left_at(background.address(role)) for role in ("model", "hooks")]
    connection = background.connect(background.address("model"))
    assert connection.recv(99) == b"hello"
    connection.sendall(b"0.01")
    connection.close()
    await until(lambda: has_ended(idle))
    assert main(["worker", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "pid": None,
        "processes": [{"pid": homeless, "role": "hooks"}],
    }
    shutil.rmtree(state)
    await until(lambda: has_ended(homeless))

    state.mkdir()
    killed, *others = [await left_at(background.address(role)) for role in ("old", "model", "hooks")]
    os.kill(killed, signal.SIGKILL)
    await until(lambda: len(background.running()) == 2)
    assert background.connect(background.address("old")) is None
    assert main(["worker", "stop"]) == 0
    await until(lambda: all(map(has_ended, others)))


def test_only_what_a_fork_cannot_take_on_makes_another_process(monkeypatch):
    addresses = [worker_process.warm_address()]
    for name in ("OPENAI_API_KEY", "HTTPS_PROXY", "PWD", "SSL_CERT_FILE"):
        monkeypatch.setenv(name, "other")
        addresses.append(worker_process.warm_address())
    monkeypatch.setattr(background, "__version__", "99")
    addresses.append(worker_process.warm_address())
    assert [addresses.index(each) for each in addresses] == [0, 0, 0, 0, 4, 5]
