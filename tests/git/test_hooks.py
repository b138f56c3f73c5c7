import os
import subprocess
import sys
import tempfile

import pytest

from oxide_tui.git.program import runner
from oxide_tui.git.types.views import CommitStopped
from tests.support.programs import needs
from tests.support.repository import NAME, POEM
from tests.support.tasks import Task
from tests.support.workspace import EARLY, SUBJECT, UTIL, command, edit, meanwhile, write

FORMAT = "sed -i 's/size = 2/size = 0x2/' util.py"


async def test_pre_commit_runs_once_message_hooks_for_each_and_post_commit_last(tmp_path, repo, work):
    repo.git("config", "core.hooksPath", str(tmp_path / "hooks"))
    for name in ("pre-commit", "prepare-commit-msg", "post-commit"):
        repo.hook(name, f"echo {name} $(git diff --cached --name-only) >> ../calls", tmp_path / "hooks")
    repo.hook("commit-msg", 'echo "Change-Id: 1" >> "$1"', tmp_path / "hooks")
    repo.write("README.md", "staged, and not the turn's\n")
    repo.git("add", "README.md")
    repo.replace("poem.txt", "verse 20", "mine")
    await work.turn(EARLY, UTIL)
    assert (tmp_path / "calls").read_text().splitlines() == [
        "pre-commit poem.txt util.py",
        "prepare-commit-msg poem.txt",
        "prepare-commit-msg poem.txt util.py",
        "post-commit README.md",
    ]
    assert repo.git("log", "-2", "--format=%B").count("Change-Id: 1") == 2


@pytest.mark.parametrize("name", ["pre-commit", "commit-msg"])
async def test_a_rejection_lands_neither_commit(repo, work, name):
    repo.hook(name, "echo 'line too long' >&2; exit 1")
    repo.replace("poem.txt", "verse 20", "mine")
    before = repo.state()
    with pytest.raises(CommitStopped, match=f"{name} hook rejected") as stopped:
        await work.turn(EARLY)
    assert (stopped.value.cause, stopped.value.output, repo.subjects()) == (
        "hook",
        "line too long",
        ["Start"],
    )
    await work.git.undo()
    assert repo.state() == before


async def test_verify_off_skips_hooks(repo, work):
    repo.hook("pre-commit", "exit 1")
    work.set("commit.verify", False)
    await work.turn(EARLY)
    assert repo.subjects() == [SUBJECT, "Start"]


@pytest.mark.parametrize(
    "script", [f"{FORMAT}; git add util.py", FORMAT, f"grep -q 0x2 util.py || {{ {FORMAT}; exit 1; }}"]
)
async def test_a_formatters_changes_are_committed_and_undone(repo, round_trip, script):
    repo.hook("pre-commit", script)
    await round_trip(UTIL)
    assert (repo.git("show", "HEAD:util.py"), repo.status()) == ("size = 0x2", "")


async def test_whatever_else_a_hook_stages_is_not_the_ais(repo, work):
    repo.hook("pre-commit", "git add -A")
    repo.write("README.md", "mine\n")
    await work.turn(EARLY, meanwhile(lambda: repo.replace("poem.txt", "verse 20", "typed later")))
    assert "typed later" not in repo.git("show", "HEAD:poem.txt")
    assert repo.status() == " M README.md\n M poem.txt"


async def test_a_hanging_hook_is_stopped_and_what_it_hid_is_put_back(repo, work, monkeypatch):
    monkeypatch.setattr(runner, "_GRACE_SECONDS", 0.2)
    repo.hook("pre-commit", "trap '' INT; git checkout -- README.md; sleep 60")
    repo.write("README.md", "unstaged work\n")
    work.set("commit.timeout", 1)
    with pytest.raises(CommitStopped, match="stopped after 1 s"):
        await work.turn(EARLY)
    assert repo.read("README.md") == "unstaged work\n" and "by the AI" in repo.read("poem.txt")
    assert not list((repo.path / ".git").rglob("*.lock"))


async def test_the_pre_commit_framework(repo, round_trip):
    hook = f'{{id: format, name: format, language: system, pass_filenames: false, entry: "{FORMAT}"}}'
    repo.commit({".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  - {hook}\n"})
    subprocess.run(
        [sys.executable, "-m", "pre_commit", "install"], cwd=repo.path, check=True, capture_output=True
    )
    repo.write("README.md", "unstaged work\n")
    await round_trip(UTIL)
    assert (repo.git("show", "HEAD:util.py"), repo.status()) == ("size = 0x2", " M README.md")


@pytest.mark.parametrize(
    "step",
    [
        edit("scripts/check", "true", "true # changed"),
        command("printf '#!/bin/sh\\n' > hooks/post-commit; chmod +x hooks/post-commit"),
        write(".pre-commit-config.yaml", "repos: []\n"),
        write(".husky/pre-commit", "true\n"),
        write("lefthook.yml", "{}\n"),
    ],
)
async def test_a_changed_hook_waits_for_the_user_after_a_restart_too(
    tmp_path, repo, work, open_workspace, step
):
    repo.hook("check", "true\ntouch ../ran", "scripts")
    (repo.path / "hooks").mkdir()
    (repo.path / "hooks/pre-commit").symlink_to("../scripts/check")
    repo.git("config", "core.hooksPath", "hooks")
    await work.turn(step, commit=False)
    restarted = open_workspace(repo.path)
    with pytest.raises(CommitStopped, match="trust-hooks") as stopped:
        await restarted.turn(EARLY)
    assert stopped.value.cause == "untrusted" and not (tmp_path / "ran").exists()
    await restarted.git.trust_hooks()
    await restarted.commit()
    assert "poem.txt" in repo.changed_in() and (tmp_path / "ran").exists()


async def test_undoing_a_changed_hook_runs_none_and_restores_trust(tmp_path, repo, work):
    repo.git("config", "core.hooksPath", "hooks")
    work.set("commit.verify", False)
    plant = "printf '#!/bin/sh\\ntouch ../ran' > hooks/$name; chmod +x hooks/$name"
    await work.turn(
        command(f"mkdir hooks; for name in reference-transaction post-index-change; do {plant}; done")
    )
    await work.git.undo()
    assert not (tmp_path / "ran").exists() and await work.git.untrusted_hooks() == []


@needs("ssh-keygen")
async def test_ssh_signing(tmp_path, repo, round_trip):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    (tmp_path / "signers").write_text(f"pat@example.com {(tmp_path / 'key.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingKey": tmp_path / "key", "commit.gpgSign": "true"}
    for key, value in (settings | {"gpg.ssh.allowedSignersFile": tmp_path / "signers"}).items():
        repo.git("config", key, str(value))
    repo.replace("poem.txt", "verse 20", "mine")
    await round_trip(EARLY)
    assert repo.git("log", "-2", "--format=%G?").split() == ["G", "G"]


@pytest.fixture
def gnupg(monkeypatch):
    # Its socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("GNUPGHOME", folder)

        def make_key(passphrase):
            options = (
                "--batch",
                "--pinentry-mode=loopback",
                f"--passphrase={passphrase}",
                "--quick-generate-key",
            )
            subprocess.run(
                ["gpg", *options, f"{NAME} <pat@example.com>", "ed25519"], check=True, capture_output=True
            )

        yield make_key
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=False, env=os.environ)


@needs("gpg")
async def test_gpg_finds_the_key_despite_our_name_suffix(repo, work, gnupg):
    gnupg("")
    repo.git("config", "commit.gpgSign", "true")
    await work.turn(EARLY)
    assert repo.show("%G?") == "G"


async def test_a_failing_signer_gives_no_unsigned_commit_unless_signing_is_off(repo, work):
    repo.git("config", "commit.gpgSign", "true")
    repo.git("config", "gpg.program", "false")
    with pytest.raises(CommitStopped, match="Signing the commit failed"):
        await work.turn(EARLY)
    assert repo.subjects() == ["Start"] and repo.read("poem.txt") != POEM
    assert next(check for check in await work.git.checks() if check.name == "signing").state == "problem"
    work.set("commit.sign", False)
    await work.commit()
    assert repo.show("%G?|%s") == "N|Update poem.txt"


async def test_a_changed_hook_is_untrusted_again_after_redo(repo, work):
    repo.hook("pre-commit", "true")
    await work.turn(write("lefthook.yml", "{}\n"), commit=False)
    await work.git.undo()
    await work.turn(command("true"))
    await work.git.redo()
    assert await work.git.untrusted_hooks() == ["lefthook.yml"]


async def test_what_a_formatter_does_to_the_users_saved_work_is_theirs_and_is_undone(repo, work, round_trip):
    repo.hook("pre-commit", f"{FORMAT}; git add util.py")
    repo.write("util.py", "size = 2\n")
    work.set("commit.dirty", "all")
    await round_trip(EARLY)
    assert (repo.changed_in(), repo.git("show", "HEAD~:util.py")) == ({"poem.txt"}, "size = 0x2")


async def test_a_rejected_commit_of_picked_files_leaves_them_untracked(repo, work):
    repo.hook("pre-commit", "exit 1")
    repo.write("new.txt", "new\n")
    with pytest.raises(CommitStopped):
        await work.git.dirty_commit("Add it", ["new.txt"])
    assert repo.status() == "?? new.txt"


@pytest.mark.parametrize("landed", [False, True])
async def test_files_that_the_hook_writes_and_stages_are_committed_and_undone(repo, work, landed):
    repo.write("draft.txt", "mine\n")
    if landed:
        await (task := await Task.start(work)).turn(UTIL)
    repo.hook("pre-commit", "cp util.py util.lock; echo built >> README.md; git add -A")
    before = repo.state()
    await (task.land() if landed else work.turn(UTIL))
    assert (repo.changed_in(), repo.status()) == ({"util.py", "util.lock", "README.md"}, "?? draft.txt")
    await work.git.undo()
    assert repo.state() == before
