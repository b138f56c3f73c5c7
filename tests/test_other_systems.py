"""What oxide does differently on macOS and Windows, with those systems' calls stood in for."""

import fcntl
import os
import subprocess
import sys
import urllib.request
from types import SimpleNamespace

import psutil

from oxide_tui.calls import spool
from oxide_tui.cli import main
from oxide_tui.git.steps import in_use
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.llm.system_proxies import proxy_variables


def test_on_windows_one_line_says_that_wsl_is_needed(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["log"]) == 1
    assert capsys.readouterr().err == "On Windows, oxide needs WSL. Install and run it there.\n"


def test_on_macos_the_spool_and_the_journal_are_flushed_past_the_drives_cache(repo, monkeypatch):
    journal, calls = WorktreeStorage(repo.path).journal, []
    journal.save(notes={"any": True})
    assert journal._rows("PRAGMA fullfsync") == [(1,)]
    os.mkdir(spool.folder(str(repo.path)))  # noqa: PTH102
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    spool.put(str(repo.path), {}, ["util.py"])
    assert calls == [51]


def test_on_macos_the_systems_proxies_reach_the_model_process_as_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {"exceptions": ("*.local", "169.254/16")}
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "_scproxy", SimpleNamespace(_get_proxy_settings=lambda: settings))
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"https": "http://proxy.example:8080"})
    wanted = {"https_proxy": "http://proxy.example:8080", "no_proxy": "localhost,127.0.0.1,::1,.local"}
    assert proxy_variables() == wanted
    monkeypatch.setenv("HTTPS_PROXY", "http://own.example")
    assert proxy_variables() == {}


def test_with_no_leases_a_database_that_is_open_is_still_known_to_be_in_use(repo, monkeypatch):
    monkeypatch.setattr(in_use, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(in_use, "_listing", (0.0, set()))
    with (repo.path / "app.db").open("wb"):
        assert in_use.is_busy(repo.path, "app.db", ()) and not in_use.is_busy(repo.path, "util.py", ())


def test_where_orphans_cannot_be_adopted_a_child_in_its_own_session_is_still_ended():
    far_end, lifeline = os.pipe()
    program = (
        "import subprocess as s; p = s.Popen(['sleep', '60'], start_new_session=1); print(p.pid); p.wait()"
    )
    script = (
        "import sys; from oxide_tui.system import supervisor; supervisor.adopt_orphans = lambda: False; "
        f"supervisor.main({far_end}, [sys.executable, '-uc', {program!r}])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], pass_fds=[far_end], stdout=subprocess.PIPE
    ) as supervisor:
        os.close(far_end)
        escaped = psutil.Process(int(supervisor.stdout.readline()))
        os.close(lifeline)
        supervisor.communicate(timeout=30)  # its output ends only once `sleep`, which shares it, has gone
    assert not escaped.is_running() or escaped.status() == psutil.STATUS_ZOMBIE
