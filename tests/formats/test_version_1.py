"""All that format version 1 stored opens whole. The expected values are that release's own answers."""

import os

import pytest

from oxide_tui.git.storage import journal
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from tests.cli.conftest import Oxide
from tests.formats.stored import ask, check_story
from tests.formats.versions import VERSION_1

OLD = VERSION_1.answers()


@pytest.fixture
def project(tmp_path):
    return VERSION_1.unpack(tmp_path)


@pytest.mark.parametrize("title", OLD["stories"])
def test_commands_answer_as_they_did(project, title):
    check_story(project, OLD["stories"][title])


def test_a_changed_hook_runs_only_after_consent(project):
    hooked, trace = project.with_name("hooked"), project.with_name("hook-ran")
    assert ask(hooked, "auto-commit", "now")[0] == 4
    assert not trace.exists()
    assert ask(hooked, "trust-hooks")[0] == 0
    assert ask(hooked, "auto-commit", "now")[0] == 0
    assert trace.exists()


def test_a_changed_hook_waits_in_a_worktree_that_shares_it(project):
    linked = project.with_name("hooked-linked")
    assert ask(linked, "wrap", "--auto-commit", "--", "touch", "new.txt")[0] == 4
    assert not project.with_name("hook-ran").exists()


@pytest.mark.parametrize("saved", [0, 3])
def test_a_migration_that_is_killed_starts_again(project, saved):
    if not (child := os.fork()):
        real, left = journal.put_header, iter(range(saved))
        journal.put_header = lambda *row: os._exit(9) if next(left, None) is None else real(*row)
        WorktreeStorage(project).journal.top()
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    check_story(project, next(each for each in OLD["stories"].values() if each["worktree"] == "project"))


def test_a_compacted_and_rewound_session_resumes(project, capfd, monkeypatch):
    monkeypatch.chdir(project)
    oxide = Oxide(capfd, monkeypatch)
    assert oxide.run(flags=("--resume", OLD["resumed"]["session"]), prompt="Go on").status == 0
    _system, *remembered, _prompt = oxide.models.main.requests[0][0]
    assert remembered == OLD["resumed"]["messages"]
