"""A hosted agent on the real journal. It takes a second to start, so each test plays several turns."""

import shlex
from pathlib import Path

import pytest

from oxide_tui.errors import Refused
from oxide_tui.session.events import FilesChanged
from tests.support.acp_agent import heard, scripted_agent
from tests.support.programs import needs

OVERLAPPING = str(Path(__file__).with_name("overlapping_agent.py"))


@pytest.fixture
def hosting(open_chat, tmp_path):
    def open_one(*turns, program=None, **settings):
        python, usual, folder = scripted_agent(tmp_path, *turns)
        command = shlex.join([python, program or usual, folder])
        return open_chat(agent="mine", agents={"mine": command}, commands__allow=True, **settings)

    return open_one


@needs("bwrap")
@pytest.mark.parametrize("per", ["turn", "edit"])
async def test_terminals_that_overlap_and_end_out_of_order_commit_and_undo_as_one(
    repo, hosting, tmp_path, per
):
    def after(name):
        return f"until [ -e {name} ]; do sleep 0.02; done"

    steps = [
        ["start", "first", f"echo 1 > first.txt; {after('go')}; echo first >> both.txt"],
        ["start", "second", f"{after('first.txt')}; echo second > both.txt; rm README.md"],
        ["start", "third", "touch third.txt; sleep 100"],
        ["join", "second"],
        ["write", "util.py", "size = 2\n"],
        ["direct", "go", ""],
        ["join", "first"],
        ["shell", after("third.txt")],
    ]
    repo.write("util.py", "mine\n")
    chat, before = hosting(steps, program=OVERLAPPING, commit__per=per, commit__debounce=0), repo.state()
    ended = await chat.turn()
    files = {"first.txt", "both.txt", "third.txt", "go", "README.md", "util.py"}
    assert heard(tmp_path, "exited") == [["second", 0], ["first", 0]]
    assert (ended.outcome.status, set(ended.files), repo.status()) == ("committed", files, "")
    assert {file.path for shown in chat.shown(FilesChanged) for file in shown.diff.files} == files
    assert repo.read("both.txt") == "second\nfirst\n"
    assert "+mine" in repo.git("log", "-p", "--invert-grep", "--grep=Oxide-Turn")
    after_turn = repo.state()
    await chat.git.undo()
    assert repo.state() == before
    await chat.git.redo()
    assert repo.state() == after_turn


async def test_nothing_is_committed_over_the_agents_own_moves_and_only_what_is_safe_is_offered(repo, hosting):
    moves = {"git commit -qam Own": False, "git switch -qc other": True, "git reset -q --hard HEAD~": False}
    turns = [
        [["shell", f"echo {number} > util.py; {move}"], ["write", f"{number}.txt", "more\n"]]
        for number, move in enumerate(moves)
    ]
    chat = hosting(*turns, [["write", "last.txt", "last\n"]])
    for move, can_be_undone in moves.items():
        earlier, ended = repo.read("util.py"), await chat.turn()
        left, reason = repo.state(), ended.outcome.reason
        assert ended.outcome.status == "stopped" and "on top" in reason, move
        assert "openoxide" not in repo.git("log", "--all", "--format=%an")
        assert ("can be undone" in reason) == can_be_undone != (f"oxide revert {ended.turn}" in reason)
        if can_be_undone:
            await chat.git.undo()
            assert (repo.read("util.py"), repo.git("branch", "--show-current")) == (earlier, "other")
        else:
            with pytest.raises(Refused, match="revert"):
                await chat.git.undo()
            assert repo.state() == left
    assert (await chat.turn()).outcome.commit and repo.changed_in() == {"last.txt"}
    await chat.git.undo()
    assert repo.state() == left
