import asyncio
import gc
import logging
import stat
import subprocess
import sys

import pytest

from oxide_tui.cli import main
from oxide_tui.system import log

KEY = "a-key-of-no-known-shape"
logger = logging.getLogger("oxide")


@pytest.fixture(autouse=True)
def started(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    log.start()
    yield
    log.start()


def test_a_bug_is_one_line_that_names_a_private_log_with_no_key(monkeypatch, capsys):
    def broken(_options):
        raise KeyError(f"{KEY} at https://me:hunter22@example.com")

    monkeypatch.setattr("oxide_tui.cli.commands.doctor.doctor", broken)
    assert main(["doctor"]) == 1
    told, logged = capsys.readouterr().err, log.log_file().read_text()
    assert str(log.log_file()) in told and "Traceback" not in told and "in broken" in logged
    assert KEY not in told + logged and "hunter22" not in told + logged
    assert stat.S_IMODE(log.log_file().stat().st_mode) == 0o600


@pytest.mark.parametrize("arguments", [["doctor"], ["--debug", "doctor"], ["doctor", "--debug"]])
def test_only_debug_makes_a_log_when_all_is_well(repo, capsys, arguments):
    main(["-C", str(repo.path), *arguments])
    logger.debug("a timing")
    assert str(log.log_file()) in capsys.readouterr().out
    assert log.log_file().exists() == ("--debug" in arguments)


async def test_an_exception_that_no_task_awaited_is_logged():
    async def fail():
        raise ValueError("nobody waits")

    await asyncio.wait([asyncio.create_task(fail())])
    await asyncio.sleep(0)
    gc.collect()
    assert "nobody waits" in log.log_file().read_text()


def test_processes_share_a_bounded_log_in_whole_lines():
    code = (
        "import logging; from oxide_tui.system import log; log.MAX_BYTES = 5000; log.start()\n"
        "for _ in range(200): logging.getLogger('oxide').warning('a whole record')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    texts = [file.read_text() for file in log.log_file().parent.iterdir()]
    assert 5000 < len("".join(texts)) < 30_000 and len(texts) <= 2
    assert all(line.endswith(" WARNING a whole record") for line in "".join(texts).splitlines())


def test_a_full_disk_is_no_second_fault(capsys):
    log.log_file().parent.mkdir(parents=True)
    log.log_file().symlink_to("/dev/full")
    assert "ValueError: first" in str(log.explained(ValueError("first")))
    assert capsys.readouterr().err == ""
