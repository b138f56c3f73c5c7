"""A prompt that reaches several repositories, other worktrees, and folders that are in none."""

import json
import os
import re
import shutil
import tempfile
import time
from itertools import count
from pathlib import Path

import pytest

from oxide_tui.attach import command_routing
from oxide_tui.calls import command_effects
from oxide_tui.errors import OxideError
from oxide_tui.git.plumbing import effects
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.storage.store import loose_object
from tests.cli.conftest import oxide  # noqa: F401
from tests.git.test_crashes import killed
from tests.support.attached import Agent
from tests.support.repository import Repository

DESTROY = "git -C api clean -fdq; git -C web checkout -q -- ."


@pytest.fixture
def at(oxide):  # noqa: F811
    return lambda folder, *words: oxide("-C", str(folder.path), *words)


class Folder(Repository):
    """A plain folder with two repositories, each with uncommitted work."""

    def __init__(self, path):
        super().__init__(path)
        self.write("notes.txt", "mine\n")
        self.api, self.web = (Repository.create(path / name) for name in ("api", "web"))
        self.api.write("draft.txt", "hours of work\n")
        self.web.write("util.py", "size = 'mine'\n")

    def state(self):
        return self.api.state(), self.web.state(), self.exists("notes.txt")


@pytest.fixture
def above(tmp_path):
    return Folder(tmp_path / "work")


def turn(folder, *scripts, agent=None):
    agent = agent or Agent(folder)
    agent.prompt()
    for script in scripts:
        agent.run(script)
    agent.stop()
    return agent


def test_one_undo_or_redo_from_any_folder_covers_all_of_them(above, at):
    before = above.state()
    turn(above, DESTROY, "git -C api commit -q --allow-empty -m Empty")
    after = above.state()
    [row] = json.loads(at(above, "log", "--json").out)
    assert row["files"] == [str(above.api.path), str(above.web.path)]
    assert not WorktreeStorage(above.path).store.has(loose_object(b"hours of work\n")[0])
    for undo_in, redo_in in ((above, above.api), (above.web, above)):
        said = at(undo_in, "undo").out
        assert above.state() == before and "api/draft.txt" in said and "done" in said
        assert at(redo_in, "redo").status == 0 and above.state() == after


def test_a_diff_says_where_the_rest_of_a_turn_is(above, at):
    turn(above, DESTROY)
    assert f"`oxide -C {above.api.path} log`" in at(above, "diff").out
    assert "draft.txt  (removed)" in at(above.api, "diff", "--stat").out
    assert "draft.txt  (brought back)" in at(above, "undo").out
    turn(above.api, "git tag v1")
    assert "changed no file, only git's own data" in at(above.api, "diff").out


def test_a_revert_says_how_to_revert_the_other_folders(above, at):
    before = above.state()
    turn(above, DESTROY)
    refusal = at(above, "revert", json.loads(at(above, "log", "--json").out)[0]["id"])
    (_, api), (_, web) = found = re.findall(r"`oxide -C (\w+) revert (\w+)`", refusal.err)
    assert refusal.status == 3 and [folder for folder, _ in found] == ["api", "web"]
    assert f"oxide -C ../web revert {web}" in at(above.api, "revert", api).out
    assert at(above.web, "revert", web).status == 0 and above.state() == before


def test_a_conflict_in_one_refuses_all_until_it_is_skipped(above, at):
    turn(above, f"{DESTROY}; rm notes.txt")
    above.web.write("util.py", "size = 'later'\n")
    after = above.state()
    refusal = at(above, "undo")
    assert refusal.status == 3 and "--skip web" in refusal.err and above.state() == after
    assert "only in part" in at(above, "undo", "--skip", "web").out
    assert above.api.exists("draft.txt") and above.exists("notes.txt") and above.web.state() == after[1]


def test_only_a_newer_turn_in_a_folder_of_the_prompt_stands_in_its_way(above, at):
    before = above.state()
    agent = turn(above, DESTROY)
    turn(above, "echo 1 > web/later.txt", agent=agent)
    assert "is newer" in at(above.api, "undo").err
    first = json.loads(at(above, "log", "--json").out)[-1]["id"]
    assert at(above, "rewind", first).status == 0 and above.state() == before


def test_an_interrupted_command_and_a_file_tool_are_found_from_the_start(above, at):
    before, agent = above.state(), Agent(above)
    agent.prompt()
    agent.write("web/new.py", "new\n")
    agent.run("rm api/draft.txt", ends=False)
    assert at(above, "undo").status == 0 and above.state() == before


def test_a_part_that_was_committed_by_hand_is_said_and_then_passed_over(above, at):
    turn(above, "echo 1 > api/one.txt; echo 2 > web/two.txt")
    above.api.git("add", "one.txt")
    above.api.git("commit", "-qm", "Mine")
    assert "committed its edits yourself" in at(above, "undo").err and above.web.exists("two.txt")
    assert at(above, "undo").status == 0 and not above.web.exists("two.txt") and above.api.exists("one.txt")


def test_an_uncertain_change_in_one_folder_is_taken_back_afterwards_from_another(above, at):
    before, agent = above.state(), Agent(above)
    agent.prompt()
    agent.run("rm api/draft.txt")
    agent.end(agent.begin(command="./server", run_in_background=True))
    time.sleep(0.05)
    above.web.write("README.md", "by the server, or by hand\n")
    agent.stop()
    after = above.state()
    assert "In ../web: These changed too" in at(above.api, "undo").out and above.state()[0] == before[0]
    assert at(above.api, "undo", "--restore-uncertain").status == 0 and above.state() == before
    assert at(above, "redo").status == 0 and above.state() == after


def test_a_failure_in_the_last_folder_rolls_the_others_back(above, at, monkeypatch):
    turn(above, DESTROY)
    after, apply = above.state(), effects.apply

    def failing(worktree, effect):
        if worktree.root == above.web.path:
            raise OxideError("The disk is full.")
        apply(worktree, effect)

    monkeypatch.setattr(effects, "apply", failing)
    assert "disk is full" in at(above.web, "undo").err and above.state() == after


@pytest.mark.parametrize("step", ["undo", "redo"])
def test_after_a_kill_the_step_is_in_all_folders_or_in_none(tmp_path, above, at, step):
    states = [above.state()]
    turn(above, DESTROY)
    states.insert(0, above.state())
    if step == "redo":
        at(above, "undo")
        states.reverse()
    other = "redo" if step == "undo" else "undo"
    rolled_back = []
    for fatal in count() if os.environ.get("EVERY_KILL") else (9, 1000):
        if not killed(above.path, fatal, lambda work: getattr(work.git, step)()):
            break
        said = at(above.web, "log").err
        assert above.state() in states, said
        rolled_back.append("Rolled back the interrupted" in said)
        if above.state() == states[1]:
            assert at(above, other).status == 0 and above.state() == states[0]
    assert any(rolled_back) and above.state() == states[1]


@pytest.mark.parametrize("script", ["mv api service", "git init -q new; echo 1 > new/file"])
def test_a_repository_that_is_moved_or_made_belongs_to_the_folder_above(above, at, script):
    before = above.state()
    turn(above, script, "true")
    assert at(above, "undo").status == 0 and above.state() == before
    assert not above.exists("service") and not above.exists("new/file")


def test_above_many_repositories_a_command_scans_only_those_that_it_may_change(above, at, monkeypatch):
    monkeypatch.setattr(command_routing, "FEW_REPOSITORIES", 1)
    before = above.state()
    agent = turn(above, "ls web; git -C web status", "(cd api && git clean -fdq); rm notes.txt")
    assert not WorktreeStorage(above.web.path).folder.exists()
    turn(above, "for each in */; do git -C $each checkout -q -- .; done", agent=agent)
    assert at(above, "undo").status == at(above, "undo").status == 0 and above.state() == before


def test_a_command_that_goes_into_another_worktree_is_recorded_there(tmp_path, repo, at):
    repo.git("worktree", "add", "-qb", "feature", "../feature")
    repo.git("branch", "parked")
    feature = Repository(tmp_path / "feature")
    feature.write("draft.txt", "hours of work\n")
    before = repo.state(), feature.state()
    turn(repo, "cd ../feature && rm draft.txt && git commit -q --allow-empty -m One && git branch -qD parked")
    assert at(repo, "undo").status == 0 and (repo.state(), feature.state()) == before


def test_in_the_temporary_folder_only_what_is_older_than_the_session_is_kept(tmp_path, repo, at, monkeypatch):
    temporary = Repository(tmp_path / "tmp")
    mine = Repository.create(temporary.path / "mine")
    mine.write("draft.txt", "hours of work\n")
    temporary.write("notes.txt", "mine\n")
    monkeypatch.setattr(tempfile, "tempdir", str(temporary.path))
    agent = turn(repo, "git clone -q . ../tmp/trial; echo 1 > ../tmp/output")
    script = "rm util.py; cd ../tmp; git -C mine clean -fdq; rm notes.txt output; cd trial; rm util.py"
    turn(repo, script, agent=agent)
    assert at(repo, "undo").status == 0 and repo.exists("util.py")
    assert mine.exists("draft.txt") and temporary.exists("notes.txt")
    assert not temporary.exists("trial/util.py") and not temporary.exists("output")


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_worktree_inside_the_checkout_has_its_own_record(repo, at, is_ignored):
    repo.write(".git/info/exclude", ".claude/\n" * is_ignored)
    repo.git("worktree", "add", "-qb", "x", ".claude/worktrees/x")
    inner, outer = Repository(repo.path / ".claude/worktrees/x"), Agent(repo)
    outer.prompt()
    slow = outer.run("echo 2 > util.py", ends=False)
    second = Agent(repo, "two")
    second.send("SessionStart")  # in the checkout, as under `claude --worktree`
    second.repo = inner
    turn(inner, "echo new > new.py; echo 3 > util.py", agent=second)
    outer.end(slow)
    outer.stop()
    assert at(repo, "undo").status == 0 and repo.read("util.py") == "size = 1\n"
    assert inner.exists("new.py") and inner.read("util.py") == "3\n"
    assert at(inner, "undo").status == 0 and inner.status() == ""


def test_files_outside_come_back_once_and_enter_no_commit(home, above, at):
    outside = Repository(home)
    outside.write("notes/ideas.md", "years of ideas\n")
    outside.write(".bashrc", "alias a=b\n")
    agent = Agent(above.api)
    agent.prompt()
    agent.write(str(home / ".bashrc"), "export PATH=\n")
    agent.run("rm -r ~/notes ../web/poem.txt; echo 1 > one.txt")
    agent.stop()
    assert at(above.api, "auto-commit", "now").status == 0 and above.api.changed_in() == {"one.txt"}
    assert at(above.web, "undo").status == 0 and above.web.exists("poem.txt")
    assert (outside.read("notes/ideas.md"), outside.read(".bashrc")) == ("years of ideas\n", "alias a=b\n")


@pytest.mark.parametrize("script", ["echo more >> ~/.bashrc", "rm -rf ~/settings/; :"])
def test_what_a_command_reaches_through_a_symlink_comes_back(home, repo, at, script):
    outside = Repository(home)
    outside.write("dotfiles/bashrc", "alias a=b\n")
    (home / ".bashrc").symlink_to("dotfiles/bashrc")
    (home / "settings").symlink_to("dotfiles")
    turn(repo, script)
    said = at(repo, "undo").out
    assert outside.read(".bashrc") == "alias a=b\n"
    by_ai = [each["by_ai"] for each in json.loads(at(repo, "versions", "--json", str(home / ".bashrc")).out)]
    assert any(by_ai) == script.startswith("echo")
    assert "outside the worktree, so not shown" in said and "+0" not in said


def test_a_file_tools_change_of_a_hook_or_of_gits_config_is_undone(repo, at):
    before, agent = repo.whole_state(), Agent(repo)
    agent.prompt()
    agent.write(".git/hooks/pre-commit", "exit 1\n")
    agent.write(".git/config", repo.read(".git/config") + "[a]\nb = c\n")
    agent.stop()
    assert at(repo, "undo").status == 0 and repo.whole_state() == before


def test_a_wrapped_program_is_undone_in_the_folders_that_its_line_names(above, at):
    above.web.git("branch", "parked")
    before = above.state()
    at(
        above.api,
        "wrap",
        "--",
        "sh",
        "-c",
        "rm ../notes.txt; cd ../web; git reset -q --hard; git branch -qD parked",
    )
    assert at(above.api, "undo").status == 0 and above.state() == before


def test_all_that_a_glob_names_outside_comes_back(home, repo, at, monkeypatch):
    monkeypatch.setattr(command_effects, "_MOST_ENDANGERED", 250)
    names = [f"{folder}/{number}.jpg" for folder in ("photos", "scans") for number in range(210)]
    for name in names:
        Repository(home).write(name, "")
    turn(repo, "rm ~/photos/*.jpg ~/scans/*.jpg")
    assert at(repo, "undo").status == 0 and all(map(Repository(home).exists, names))


def test_litter_that_a_command_names_comes_back_where_it_fits_whole(repo, at, monkeypatch):
    monkeypatch.setenv("OXIDE_STORE_MAX_MEGABYTES", "1")
    for name in ("node_modules/patched/a.js", "node_modules/patched/__pycache__/a.pyc", ".poem.txt.swp"):
        repo.write(name, "by hand\n")
    before = repo.state()
    repo.write(".venv/small", "x")
    repo.write(".venv/large", "x" * 60_000)
    turn(repo, "rm -r node_modules .venv .poem.txt.swp", "true")
    assert "cannot come back: .venv" in at(repo, "undo").out and repo.state() == before


@pytest.mark.parametrize(
    "script",
    ["echo 'PATH=' >> ~/.zshenv", "mv util.py ~/", "cp -r . ~/backup", 'ln -s "$PWD/util.py" ~/tool'],
)
def test_what_a_command_makes_outside_by_name_is_removed_and_redone(home, repo, at, script):
    before = repo.state(), set(home.iterdir())
    turn(repo, script)
    after = repo.state(), set(home.iterdir())
    for step, state in (("undo", before), ("redo", after)):
        assert at(repo, step).status == 0 and (repo.state(), set(home.iterdir())) == state


def test_a_new_outside_file_that_the_user_has_edited_stays(home, repo, at):
    turn(repo, "echo one > ~/.zshenv")
    (home / ".zshenv").write_text("mine\n")
    assert "Left as it is" in at(repo, "undo").out and (home / ".zshenv").read_text() == "mine\n"


def asked(agent, command):
    answer = agent.send("PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=command)
    return json.loads(answer)["hookSpecificOutput"]["permissionDecisionReason"] if answer else ""


@pytest.fixture
def too_large(repo, monkeypatch):
    monkeypatch.setenv("OXIDE_STORE_MAX_MEGABYTES", "0.001")
    repo.write(".git/info/exclude", "data\nnode_modules\n")
    repo.write("data/big.db", "x" * 5000)
    repo.write("node_modules/big.js", "x" * 5000)
    agent = Agent(repo)
    agent.prompt()
    return agent


def test_the_user_is_asked_only_before_what_has_no_copy_is_plainly_destroyed(too_large, repo, at):
    for command in ("rm -r data", "git clean -fdx", ": > data/big.db", "mv util.py data/big.db"):
        assert "data/big.db" in asked(too_large, command), command
    assert "home folder" in asked(too_large, "rm -rf ~")
    harmless = "rm -r node_modules util.py; mv data/big.db .; echo >> data/big.db; git clean -nx"
    assert not asked(too_large, harmless)
    assert "not recorded" not in at(repo, "log").err


@pytest.mark.parametrize("script", ["rm data/big.db", "echo short > data/big.db"])
def test_what_was_lost_is_named(too_large, repo, at, script):
    too_large.run(script)
    too_large.stop()
    said = at(repo, "undo").out
    assert "only in part" in said and "cannot come back: data/big.db" in said


def test_a_large_file_comes_back_from_a_store_on_another_file_system(repo, at, monkeypatch):
    if not Path("/dev/shm").is_dir():
        pytest.skip("there is no second file system")
    state = tempfile.mkdtemp(dir="/dev/shm")
    try:
        monkeypatch.setenv("OXIDE_HOME", state)
        repo.write("dev.db", os.urandom(11 << 20))
        before = repo.state()
        turn(repo, "echo empty | dd of=dev.db conv=notrunc 2>/dev/null")
        assert at(repo, "undo").status == 0 and repo.state() == before
    finally:
        shutil.rmtree(state)
