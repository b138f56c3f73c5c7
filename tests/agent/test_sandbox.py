import json
import os
import shlex
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.agent.sandbox import sandbox_problem
from oxide_tui.config.folders import state_folder, write_private
from oxide_tui.config.table import SandboxSettings, Settings
from tests.support.host import FolderHost
from tests.support.programs import needs
from tests.support.repository import Repository

pytestmark = needs("bwrap")
SUCCESS = "[Exit status 0.]"


def connect(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return shlex.join([os.path.realpath(sys.executable), "-S", "-c", code])


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield connect("AF_INET", listener.getsockname())


@pytest.fixture
def in_subfolder(repo):
    (repo.path / "app").mkdir()
    return FolderHost(repo.path, repo.path / "app")


async def test_only_the_worktree_and_what_is_granted_can_be_written(run, host, repo, home):
    (home / "granted").mkdir()
    host.settings = Settings(
        sandbox=SandboxSettings(writable=("~/granted", "/no/such/folder", "~no-such-user/x"))
    )
    await run("touch made ~/granted/made ~/made ../made .git/made")
    assert repo.exists("made") and (home / "granted/made").exists()
    assert not (repo.exists("../made") or repo.exists(".git/made") or (home / "made").exists())


async def test_caches_last_and_the_temporary_folder_does_not(run):
    assert await run("echo kept > $XDG_CACHE_HOME/note && echo lost > $TMPDIR/oxide-note") == SUCCESS
    told = await run("cat $XDG_CACHE_HOME/note $TMPDIR/oxide-note")
    assert "kept" in told and "lost" not in told


@pytest.mark.parametrize("remote_at_home", [False, True])
async def test_history_cannot_be_changed_or_pushed(run, repo, home, remote_at_home):
    remote = Repository.create((home if remote_at_home else home.parent) / "r.git", "--bare", commit=False)
    before = repo.state()
    told = await run(
        f"git push {remote.path} main; git commit --allow-empty -m x; git switch -c side; git tag t;"
        "mv .git away; rm -rf .git; echo ran"
    )
    assert "ran" in told and repo.state() == before and not remote.head("main")


async def test_a_nested_repository_cannot_be_renamed_out_of_protection(run, repo):
    nested = Repository.create(repo.path / "vendor/deep/lib")
    await run("mv vendor v; mv vendor/deep vendor/d; mv vendor/deep/lib l; touch vendor/deep/lib/.git/made")
    assert nested.status() == "" and not nested.exists(".git/made") and not repo.exists("v")
    inode = (repo.path / "util.py").stat().st_ino
    assert await run("mv util.py vendor/deep/") == SUCCESS
    assert (repo.path / "vendor/deep/util.py").stat().st_ino == inode


@needs("git-lfs")
@pytest.mark.parametrize("git_is_a_file", [False, True])
async def test_status_and_diff_work_with_git_lfs_and_leave_its_objects(run, repo, home, git_is_a_file):
    if git_is_a_file:
        repo.git("init", "-q", "--separate-git-dir", str(home / "behind"))
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.write("data.bin", "one")
    repo.git("add", ".")
    repo.git("commit", "-qm", "Add data")
    told = await run(
        "printf two > data.bin && git status -s && git diff; rm -rf $(git rev-parse --git-dir)/lfs/*"
    )
    assert " M data.bin" in told and "+oid sha256:" in told
    repo.git("checkout", "data.bin")
    assert repo.read("data.bin") == "one"


async def test_a_linked_worktree_reads_its_repository_and_cannot_repoint_it(run, repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = FolderHost(tmp_path / "linked")
    linked.git_folders_behind = [repo.path / ".git"]
    told = await run(
        "echo x > .git; rm .git; git commit --allow-empty -m x; git log --format=%s", host=linked
    )
    assert "\nStart\n" in told and Repository(linked.root).subjects() == ["Start"]


@pytest.mark.parametrize("worktree_is_home", [False, True])
async def test_our_state_and_credentials_are_out_of_reach(run, host, home, monkeypatch, worktree_is_home):
    monkeypatch.delenv("OXIDE_HOME")
    secrets = [home / ".ssh/id", home / ".netrc", home / ".config/gh/hosts.yml", state_folder() / "journal"]
    for file in secrets:
        write_private(file, "hidden words")
    (home / "plain").write_text("open words")
    settings = (home / ".gitconfig").read_text()
    host = FolderHost(home) if worktree_is_home else host
    await run(
        "cd; mv .config moved; echo x >> .gitconfig; mkdir -p .config/oxide; touch .config/oxide/x", host=host
    )
    told = await run("grep -r words ~; rm -rf ~/.ssh ~/.netrc ~/.local", host=host)
    assert "open words" in told and "hidden words" not in told
    assert all(file.exists() for file in secrets) and not (home / ".config/oxide/x").exists()
    assert (home / ".gitconfig").read_text() == settings


@pytest.mark.parametrize("network", [False, True])
async def test_the_users_sockets_are_out_of_reach(run, host, monkeypatch, network):
    host.settings = Settings(sandbox=SandboxSettings(network=network))
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        home.mkdir()
        monkeypatch.setenv("HOME", str(home))
        for path in (f"{folder}/agent", f"{home}/agent"):
            with socket.create_server(path, family=socket.AF_UNIX):
                subprocess.run(connect("AF_UNIX", path), shell=True, check=True)
                assert "[Exit status 1.]" in await run(connect("AF_UNIX", path))


async def test_the_network_is_closed_and_both_are_told(run, host, server):
    told = await run(server)
    assert "no network" in told and "denied" in told and "no network" in host.of(Notice)[0].text
    assert [(each.kind, each.repeatable) for each in host.asked] == [("command", True), ("network", False)]


@pytest.mark.parametrize("grant", ["setting", "beforehand", "afterwards"])
async def test_the_network_can_be_granted(run, host, server, grant):
    host.settings = Settings(sandbox=SandboxSettings(network=grant == "setting"))
    host.answers = {
        "command": ApprovalAnswer("once", network=grant == "beforehand"),
        "network": ApprovalAnswer("once"),
    }
    assert SUCCESS in await run(server)
    assert len(host.asked) == (2 if grant == "afterwards" else 1)
    assert all(watch.sandboxed for watch in host.watches)


async def test_a_stopped_command_may_be_run_outside(run, host, home):
    host.answers["unsandboxed"] = ApprovalAnswer("once")
    assert "outside the sandbox" in await run("touch ~/made")
    assert (home / "made").exists() and not host.asked[-1].repeatable
    assert [watch.sandboxed for watch in host.watches] == [True, False]


async def test_a_failure_that_a_pipe_hides_is_pointed_out_to_the_model(run, host):
    assert "the sandbox may be why" in await run("touch ~/made 2>&1 | tail")
    assert len(host.asked) == 1


async def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(run, host):
    await run("cat missing")
    assert len(host.asked) == 1 and not host.of(Notice)


async def test_git_diff_works(run, repo, in_subfolder):
    assert "+more" in await run("echo more >> ../util.py && git status -s && git diff", host=in_subfolder)


@needs("cc")
async def test_a_compiler_works(run, repo, in_subfolder):
    repo.write("app/main.c", '#include <stdio.h>\nint main(void) { printf("%d\\n", 6 * 7); }\n')
    assert await run("cc main.c -o main && ./main", host=in_subfolder) == f"42\n{SUCCESS}"


@needs("npm")
async def test_npm_test_works(run, repo, home, in_subfolder):
    (home / ".npmrc").write_text("fund=false\n")
    repo.write("package.json", json.dumps({"scripts": {"test": "node -p 6*7"}}))
    told = await run("npm test --offline --no-update-notifier", host=in_subfolder)
    assert "\n42\n" in told and told.endswith(SUCCESS)


@needs("uv")
async def test_uv_run_pytest_works(run, repo, in_subfolder, monkeypatch):
    # The project borrows this environment's pytest, so that nothing is fetched.
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    monkeypatch.delenv("UV_PROJECT_ENVIRONMENT", raising=False)
    repo.write("pyproject.toml", '[project]\nname = "sample"\nversion = "1"\nrequires-python = ">=3.11"\n')
    repo.write("app/test_sum.py", "def test_sum(tmp_path):\n    assert tmp_path.is_dir()\n")
    assert "1 passed" in await run("uv run --offline pytest -q", host=in_subfolder)
    assert repo.exists(".venv") and repo.exists("uv.lock")


@pytest.mark.parametrize(
    ("script", "cause"), [(None, "not installed"), ("echo refused >&2; exit 1", "refused")]
)
def test_a_missing_or_broken_bubblewrap_is_explained(tmp_path, monkeypatch, script, cause):
    assert sandbox_problem() is None
    if script:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cause in sandbox_problem.__wrapped__()
