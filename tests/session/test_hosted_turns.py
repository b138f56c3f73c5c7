"""A hosted agent on the real journal."""

import asyncio
import shlex

import pytest

from oxide_tui.agent.events import ToolFinished, ToolStarted
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.git.recording import open_work
from oxide_tui.session.events import FilesChanged
from tests.support.acp_agent import heard, scripted_agent
from tests.support.programs import needs
from tests.support.session import until


@pytest.fixture
def hosting(open_chat, tmp_path):
    def open_one(*turns, allow=True, **settings):
        command = shlex.join(scripted_agent(tmp_path, *turns))
        return open_chat(agent="mine", agents={"mine": command}, commands__allow=allow, **settings)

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
    chat, before = hosting(steps, commit__per=per, commit__debounce=0), repo.state()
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


TICK = 0.02  # file times come from a coarser clock than ours


async def test_hand_edits_between_calls_and_at_a_question_stay_the_users(repo, hosting, tmp_path):
    async def edit_by_hand(_):
        await asyncio.sleep(TICK)
        repo.write("poem.txt", repo.read("poem.txt").replace("verse 38", "by hand"))
        await asyncio.sleep(2 * TICK)
        return ApprovalAnswer("once")

    async def between_calls():
        await until(lambda: chat.shown(ToolFinished))
        await asyncio.sleep(TICK)
        repo.git("clean", "-fq", "draft.txt")
        (repo.path / "old").rename(repo.path / "new")
        await asyncio.sleep(2 * TICK)
        (tmp_path / "go").touch()

    repo.write("old/notes.txt", "notes\n")
    repo.write("draft.txt", "draft\n")
    poem, before = repo.read("poem.txt"), repo.state()
    chat = hosting(
        [
            ["direct", "poem.txt", poem.replace("verse 03", "by the agent")],
            ["shell", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"],
            ["direct", "util.py", "size = 2\n", True],
        ],
        allow=False,
    )
    chat.answers = [edit_by_hand]
    await asyncio.gather(chat.turn(), between_calls())
    assert repo.changed_in() == {"poem.txt", "util.py"} and "+by hand" not in repo.git("show")
    assert "You may have made these changes" in chat.notices
    plan = await chat.git.undo()
    assert plan.uncertain == ("new/notes.txt", "poem.txt")
    assert (repo.read("poem.txt"), repo.read("util.py")) == (
        poem.replace("verse 38", "by hand"),
        "size = 1\n",
    )
    assert repo.exists("new/notes.txt") and repo.exists("draft.txt")
    await chat.git.redo()
    await chat.git.undo(restore_uncertain=True)
    assert repo.state() == before


@pytest.mark.parametrize("stager", ["the user", "a call"])
async def test_staging_that_a_scan_finds_in_mid_turn_waits_for_its_author(repo, hosting, tmp_path, stager):
    async def stage():
        await until(lambda: len(chat.shown(ToolStarted)) == len(steps) and chat.shown(ToolFinished))
        await asyncio.sleep(5 * TICK)
        repo.git("add", "poem.txt")
        await chat.git._locked(lambda: open_work.catch_up(chat.git._worktree))  # as the watcher does
        await asyncio.sleep(2 * TICK)
        (tmp_path / "go").touch()

    repo.write("poem.txt", "mine\n")
    steps = [["direct", "first.txt", "1\n"]]
    steps += [["call", "a", {"title": "Stage", "status": "in_progress"}]] * (stager == "a call")
    ending = ["call", "a", {"status": "completed"}] if stager == "a call" else ["direct", "util.py", ""]
    wait = ["shell", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"]
    chat = hosting([*steps, wait, ending], commit__auto=False)
    await asyncio.gather(chat.turn(), stage())
    await chat.git.undo()
    assert repo.git("diff", "--cached", "--name-only") == ("poem.txt" if stager == "the user" else "")
    assert not repo.exists("first.txt") and repo.read("poem.txt") == "mine\n"


async def test_a_late_announcement_claims_only_the_file_that_it_names(repo, hosting, tmp_path, monkeypatch):
    async def edit_by_hand():
        await until(lambda: chat.shown(ToolFinished))
        await asyncio.sleep(TICK)
        repo.write("draft.txt", "mine\n")
        await asyncio.sleep(2 * TICK)
        (tmp_path / "go").touch()

    monkeypatch.setattr("oxide_tui.agent.hosted.calls.LONGEST_DELAY", 60)  # however slow the machine is
    place = {"locations": [{"path": str(repo.path / "util.py")}]}
    chat = hosting(
        [
            ["direct", "first.txt", "1\n"],
            ["call", "a", {"title": "Edit", "kind": "edit", "status": "pending"}],  # with no arguments yet
            ["shell", f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo its > util.py; sleep 0.1"],
            ["call", "a", {"status": "in_progress", **place}],
            ["call", "a", {"status": "completed"}],
        ]
    )
    await asyncio.gather(chat.turn(), edit_by_hand())
    assert repo.changed_in() == {"first.txt", "util.py"}
    assert (await chat.git.undo()).uncertain == ("draft.txt",) and repo.exists("draft.txt")


async def test_no_write_is_taken_for_the_users_unless_the_agent_is_known_to_rest(repo, hosting, monkeypatch):
    def begin(name, **more):
        return ["call", name, {"title": name, "kind": "execute", "status": "in_progress", **more}]

    def end(name):
        return ["call", name, {"status": "completed"}]

    for module, name in (("calls", "_USUAL_DELAY"), ("turn", "LONGEST_DELAY")):
        monkeypatch.setattr(f"oxide_tui.agent.hosted.{module}.{name}", 0)
    # A permission request is answered once all before it has been dealt with.
    settle, write = ["direct", "settled", "", True], ["shell", "sleep 0.3; echo more >> util.py"]
    turns = {
        "nothing announced": [write],
        "announced late": [settle, write, begin("a", status="completed")],
        "overlapping": [begin("a"), begin("b"), end("a"), settle, write, end("b")],
        "never closed": [begin("a"), settle, write],
        "in the background": [begin("a", rawInput={"run_in_background": True}), end("a"), settle, write],
        "a search that writes": [begin("a", kind="search"), write, end("a")],
    }
    chat, before = hosting(*turns.values(), commit__auto=False), repo.state()
    for name in turns:
        await chat.turn()
        assert not (await chat.git.undo()).uncertain and repo.state() == before, name


async def test_what_the_agent_does_with_git_is_undone_with_its_turn(repo, hosting):
    repo.git("commit", "--allow-empty", "-qm", "Mine")
    moves = ("git commit -qam Own", "git switch -qc other", "git reset -q --hard HEAD~")
    turns = [
        [["shell", f"echo {number} > util.py; {move}"], ["write", f"{number}.txt", "more\n"]]
        for number, move in enumerate(moves)
    ]
    chat, left = hosting(*turns, [["write", "last.txt", "last\n"]]), repo.state()
    for move in moves:
        await chat.turn()
        assert repo.state() != left
        await chat.git.undo()
        assert repo.state() == left and repo.git("branch", "--show-current") == "main", move
    assert (await chat.turn()).outcome.commit and repo.changed_in() == {"last.txt"}
    await chat.git.undo()
    assert repo.state() == left


async def test_rules_answer_what_it_asks_and_a_failed_check_is_its_next_prompt(repo, hosting, tmp_path):
    steps = [["read", "poem.txt"], ["write", "util.py", ""], ["direct", "util.py", "", True]]
    chat = hosting(
        [*steps, ["run", "touch allowed", True]],
        [["write", "asked", "", True]],
        allow=False,
        sandbox__enabled=False,
        checks__command="ls asked",
        permissions__allow=["run_command(touch *)"],
        permissions__ask=["write(asked)"],
        permissions__deny=["read(poem.txt)", "write(util.py)"],
    )
    chat.answers = [ApprovalAnswer("once")]
    assert (await chat.turn()).checks == "passed" and repo.changed_in() == {"allowed", "asked"}
    assert len(heard(tmp_path, "failed")) == 3 and "$ ls asked" in heard(tmp_path, "prompt")[1]
