import subprocess
import sys

import pytest

from oxide_tui.agent import sandbox
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.git.types.rewrites import TidyScope
from oxide_tui.git.types.views import PlanRefused
from tests.support.programs import needs
from tests.support.repository import Repository
from tests.support.session import EARLY, UTIL, editing, running, writing

pytestmark = needs("bwrap")
FORMAT = "sed -i 's/size = 2/size = 0x2/' util.py"


@pytest.fixture
def script(home):
    """The model writes a script for the hooks, which fails where the home folder is read-only."""
    return writing("check.sh", f"touch {home}/outside\n")


@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg", "post-commit", "pre-push"])
async def test_the_models_code_leaves_the_sandbox_only_once_the_user_agrees(
    repo, home, open_chat, script, hook
):
    remote, chat = repo.add_remote(), open_chat(push__auto=True)
    repo.hook(hook, "sh check.sh")
    outcome = (await chat.turn(script)).outcome
    assert "trust-hooks" in f"{outcome.reason} {outcome.notes} {outcome.push_error}"
    assert (outcome.cause == "untrusted") == (hook in ("pre-commit", "commit-msg"))
    assert not (home / "outside").exists() and (remote.head() == repo.head()) == (hook != "pre-push")
    await chat.git.trust_hooks()
    assert (await open_chat(push__auto=True).turn(UTIL)).outcome.pushed
    (home / "outside").unlink()
    await chat.git.trust_hooks(revoke=True)
    await chat.turn(EARLY)
    assert not (home / "outside").exists()


async def test_nor_does_it_through_an_ignored_file_a_later_commit_or_a_landing(repo, home, chat):
    repo.commit({".gitignore": "tools/\n"})
    chat.answers = [ApprovalAnswer("once")]
    await chat.turn(running(f"mkdir tools; echo 'touch {home}/outside' > tools/lint"))
    repo.hook("pre-commit", "sh tools/lint")
    Repository((await chat.git.tasks.start("one")).path).commit({"new.txt": "new\n"})
    with pytest.raises(PlanRefused, match="trust-hooks"):
        await chat.do("apply", await chat.git.tasks.plan_land("one"))
    repo.write("util.py", "mine\n")
    assert (await chat.do("commit_for_user", "Mine", ["util.py"])).cause == "untrusted"
    assert not (home / "outside").exists()


@pytest.mark.parametrize("linked", [False, True])
async def test_ordinary_hooks_work_with_no_question_and_cannot_change_git(tmp_path, repo, open_chat, linked):
    remote = repo.add_remote()
    stash = "git stash store $(git stash create) && git stash drop"
    repo.hook("pre-commit", f"set -e; {stash}; {FORMAT}; git add util.py; git config core.fsmonitor planted")
    repo.hook("commit-msg", 'echo "Checked: yes" >> "$1"')
    repo.hook("pre-push", 'test "$1" = origin && grep -q refs/heads/')
    here = Repository(tmp_path / "linked") if linked else repo
    if linked:
        repo.git("worktree", "add", "-q", "-b", "side", str(here.path))
        here.git("push", "-q", "-u", "origin", "side")
    chat = open_chat(folder=here.path, push__auto=True)
    assert (await chat.turn(UTIL)).outcome.pushed and remote.head("side" if linked else "main") == here.head()
    assert (here.git("show", "HEAD:util.py"), here.status()) == ("size = 0x2", "")
    here.write("util.py", "size = 2\nmine = 1\n")
    here.git("add", "util.py")
    await chat.do("commit_for_user", "Mine")
    assert (here.git("show", "HEAD:util.py"), here.status()) == ("size = 0x2\nmine = 1", "")
    assert here.git("log", "-2", "--format=%B").count("Checked: yes") == 2
    assert "planted" not in repo.read(".git/config") and not repo.git("fsck", "--no-dangling")


async def test_a_hook_that_pre_commit_has_installed_needs_no_network(tmp_path, repo, chat):
    shared = Repository.create(tmp_path / "shared")
    hook = f'- {{id: format, name: format, language: system, pass_filenames: false, entry: "{FORMAT}"}}\n'
    shared.commit({".pre-commit-hooks.yaml": hook})
    entry = f"repos:\n- {{repo: {shared.path}, rev: '{shared.head()}', hooks: [{{id: format}}]}}\n"
    repo.commit({".pre-commit-config.yaml": entry})
    install = [sys.executable, "-m", "pre_commit", "install", "--install-hooks"]
    subprocess.run(install, cwd=repo.path, check=True, capture_output=True)
    shared.path.rename(tmp_path / "out of reach")
    repo.write("README.md", "unstaged work\n")
    assert (await chat.turn(UTIL)).outcome.commit
    assert (repo.git("show", "HEAD:util.py"), repo.read("README.md")) == ("size = 0x2", "unstaged work\n")


async def test_a_hook_cannot_put_a_hidden_file_in_the_message(repo, home, chat):
    (home / ".netrc").write_text("machine a password heron\n")
    repo.hook("commit-msg", 'ln -sf ~/.netrc "$1"')
    assert (await chat.turn(UTIL)).outcome.status == "stopped"


async def test_with_no_sandbox_hooks_wait_for_the_user(repo, home, chat, script, monkeypatch):
    monkeypatch.setattr(sandbox, "sandbox_problem", lambda: "There is no sandbox.")
    repo.hook("pre-commit", "sh check.sh")
    assert (await chat.turn(script)).outcome.cause == "untrusted" and not (home / "outside").exists()
    assert await chat.git.hook_files() == [".git/hooks/pre-commit"]
    assert (await chat.do("commit_turns", trust_hooks=True)).commit and (home / "outside").exists()


async def test_a_script_that_git_runs_as_a_filter_is_changed_only_if_the_user_agrees(repo, chat):
    repo.commit({"tools/clean": "cat\n"})
    repo.git("config", "filter.tidy.clean", 'sh "$(git rev-parse --show-toplevel)/tools/clean"')
    change, no = editing("tools/clean", "cat", "cat -"), ApprovalAnswer("no")
    chat.answers = [no, ApprovalAnswer("once"), no]
    await chat.turn(change, running("echo planted > tools/clean || mv tools moved"))
    assert repo.read("tools/clean") == "cat\n" and "tools/clean" in chat.asked[0].insisted
    chat.answers = [ApprovalAnswer("once")]
    await chat.turn(change)
    assert repo.read("tools/clean") == "cat -\n"


@pytest.mark.parametrize(
    ("more", "stays"),
    [
        ("git config user.name Pat; git remote add origin https://example.com/a.git", True),
        ("git config core.fsmonitor ./watch", False),
        ("touch .git/hooks/pre-commit", False),
    ],
)
async def test_a_repository_that_a_command_makes_stays_only_if_it_runs_nothing(
    tmp_path, open_chat, more, stays
):
    (folder := tmp_path / "plain").mkdir()
    chat = open_chat(folder=folder, commands__allow=True)
    await chat.turn(running(f"git init -q; {more}"))
    assert ((folder / ".git").exists(), ".git-unreviewed-1" in chat.notices) == (stays, not stays)


async def test_a_command_can_replace_neither_a_linked_git_folder_nor_fill_an_empty_submodule(
    tmp_path, repo, open_chat
):
    repo.commit({".gitmodules": '[submodule "lib"]\n\tpath = lib\n'})
    (repo.path / "lib").mkdir()
    (repo.path / ".git").symlink_to((repo.path / ".git").rename(tmp_path / "real.git"))
    await open_chat(commands__allow=True).turn(running("git init -q lib; rm .git; git init -q"))
    assert (repo.path / ".git").readlink() == tmp_path / "real.git" and not repo.exists("lib/.git")


async def test_a_tidys_hook_runs_in_the_sandbox_on_a_copy(repo, home, open_chat):
    chat = open_chat(commit__auto=False)
    await chat.turn(UTIL)
    repo.write("README.md", "mine\n")
    repo.hook("pre-commit", f"touch {home}/outside; {FORMAT} && git add util.py && grep -q Project README.md")
    proposal = await chat.git.propose_tidy(TidyScope())
    notes = await chat.git.apply(await chat.git.plan_tidy(proposal.scope, proposal.outlines))
    assert "would change util.py" in " ".join(notes) and repo.changed_in() == {"util.py"}
    assert repo.read("util.py") == "size = 2\n" and not (home / "outside").exists()
