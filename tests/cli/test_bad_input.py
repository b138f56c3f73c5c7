import os
import shlex
import signal
import subprocess

import pytest

from oxide_tui.cli.parsing import arguments
from tests.support.session import MODEL, UTIL

LATIN = "caf\udce9"
CASES = [
    ("", 1, "needs a terminal"),
    ("demo", 1, "needs a terminal"),
    ("undoo", 2, "Did you mean `undo`?"),
    ("config commit.dirty all", 2, "Choose from list, "),
    ("'fix the bug'", 2, "oxide run"),
    ("run fix the bug", 2, "in quotes"),
    ("run", 2, "oxide run --help"),
    ("run ' '", 2, "prompt is empty"),
    ("run hello", 1, "No model is set"),
    ("run --model wrong hello", 1, "wrong"),
    (f"run --model {LATIN} hello", 2, "UTF-8"),
    ("run --agent wrong hello", 2, "no agent named"),
    ("run --resume wrong hello", 3, "oxide sessions"),
    ("run --commit-timeout 0 hello", 2, "above 0"),
    ("log -c commit.per", 2, "KEY=VALUE"),
    ("log -c comit.per=edit", 2, "`commit.per`"),
    ("log -n -1", 2, "not a count"),
    ("-C nowhere log", 2, "nowhere"),
    ("-C ~nobody-here log", 2, "~nobody-here"),
    ("-C ../loop log", 2, "symbolic links"),
    ("blame ../loop/a", 2, "outside"),
    ("revert ^HEAD", 3, "neither"),
    ("-C poem.txt log", 2, "is a file"),
    *((f"{command} wrong", 3, "oxide log") for command in ("undo", "rewind", "revert", "squash", "diff")),
    (f"undo {LATIN}", 3, "oxide log"),
    ("redo", 3, "redo"),
    ("revert --file poem.txt", 3, "poem.txt"),
    ("revert --file ''", 2, "path is empty"),
    ("-C '' undo", 2, "path is empty"),
    ("auto-commit add ''", 2, "add PATH"),
    ("wrap -- ''", 2, "Name the program"),
    ("log -c commit.per=EDIT", 2, "nearest is `edit`"),
    ("auth set opnai", 2, "Did you mean `openai`?"),
    ("revert --file ../outside", 2, "outside"),
    ("why poem.txt", 2, "FILE:LINE"),
    ("why poem.txt:0", 3, "poem.txt"),
    ("why poem.txt:99", 3, "poem.txt"),
    (f"why {LATIN}:1", 3, "caf"),
    ("commit", 3, "git add"),
    ("trust-hooks", 3, "nothing to agree"),
    ("auto-commit log many", 2, "log [COUNT]"),
    (f"auto-commit add {LATIN}", 2, "commit.roots"),
    ("wrap", 2, "Name the program"),
    (f"sessions export {LATIN}", 3, "oxide sessions"),
    ("config get commit", 2, "Did you mean"),
    (f"config set model {LATIN}", 2, "UTF-8"),
    ("config set --project push.auto true", 3, "--repo"),
    ("config unset model", 3, "not set"),
    ("auth set openai", 1, "no system keyring"),
    (f"doctor --restore {LATIN}", 3, "--removed"),
    ("doctor --file poem.txt", 2, "--restore"),
    ("completion cmd", 2, "bash"),
]


def test_each_mistake_gets_its_status_and_a_way_forward(oxide, repo):
    oxide.run(UTIL)
    repo.path.with_name("loop").symlink_to("loop")
    before, wrong = repo.state(), {}
    for line, status, said in CASES:
        done = oxide(*shlex.split(line))
        if done.status != status or said not in done.err or done.out:
            wrong[line] = done
    assert wrong == {} and repo.state() == before


def test_an_unusable_oxide_home_is_named_and_nothing_is_written(oxide, repo, monkeypatch):
    monkeypatch.setenv("OXIDE_HOME", str(repo.path / "poem.txt" / "home"))
    oxide.models.main.script = [UTIL]
    for line in (
        f"run --model {MODEL} go",
        "wrap -- touch a",
        "auto-commit on",
        "config set model a",
        "doctor",
    ):
        done = oxide(*line.split())
        assert done.status == 1 and "OXIDE_HOME" in done.out + done.err, line
    assert repo.status() == ""


def test_a_deleted_working_folder_is_named_and_another_can_be_given(oxide, repo, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    (tmp_path / "gone").rmdir()
    done = oxide("log")
    assert done.status == 2 and "Name a folder that exists" in done.err
    assert oxide("-C", str(repo.path), "wrap", "--", "printenv", "PWD").out == f"{repo.path}\n"


def test_a_root_that_is_a_symlink_loop_is_saved_with_a_warning(oxide, repo):
    (repo.path / "loop").symlink_to("loop")
    assert "no such folder" in oxide("auto-commit", "add", "loop").out
    assert oxide("auto-commit", "remove", "loop").status == 0


def test_ctrl_c_during_start_up(oxide, monkeypatch):
    monkeypatch.setattr(arguments, "build_parser", lambda _: signal.default_int_handler(signal.SIGINT, None))
    done = oxide("log")
    assert (done.status, done.err) == (130, "Interrupted.\n")


def test_ctrl_c_during_a_step_still_reports_what_happened(oxide, repo):
    oxide.run(UTIL)
    repo.hook("post-commit", f"kill -TERM {os.getpid()}; exec sleep 100")
    oxide("trust-hooks")
    done = oxide("revert")
    assert done.status == 0 and "done" in done.out and repo.read("util.py") == "size = 1\n"


@pytest.mark.parametrize("words", ["--help", "config"])
def test_a_closed_pipe_is_no_error(spawn, words):
    process = spawn(words, stdin=subprocess.DEVNULL)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_root_of_an_unknown_user_allows_no_commit(oxide):
    done = oxide.run(UTIL, flags=("--auto-commit", "-c", "commit.roots=~nobody-here/code"))
    assert done.status == 4 and "allow-list" in done.err
