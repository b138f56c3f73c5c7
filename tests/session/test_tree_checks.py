import pytest

from oxide_tui.agent.commands import shell
from oxide_tui.agent.sandbox import bubblewrap
from oxide_tui.git.types.patch import DiffSelection
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.session.commits.tree_checks import TreeChecker
from oxide_tui.session.events import ReviewVerdict
from tests.support.programs import needs
from tests.support.repository import Repository
from tests.support.session import UTIL, writing

pytestmark = needs("bwrap")


@pytest.fixture
def old_commit(repo):
    """A commit with `size = 1`, behind a worktree that has moved on and holds files that no commit does."""
    repo.commit({".gitignore": ".venv/\n*.local\n"})
    old = repo.head()
    repo.commit({"util.py": "size = 2\n", "later.txt": "later\n"})
    for name in "db.local", "node_modules/a.js", ".env", "draft.txt":
        repo.write(name, "here\n")
    repo.write(".venv/editable", f"{repo.path}/util.py")
    return old


def checker_of(chat):
    return TreeChecker(chat.git, chat.config, chat.session.approvals, chat.events.append)


@pytest.mark.parametrize(("sandbox", "borrowing"), [(True, None), (True, "read"), (False, None)])
async def test_an_old_tree_is_seen_at_the_worktrees_path_and_nothing_is_touched(
    repo, open_chat, old_commit, monkeypatch, sandbox, borrowing
):
    if borrowing:
        monkeypatch.setattr(bubblewrap, "_access_to_borrowed", lambda: borrowing)
    before, chat = repo.state(), open_chat(sandbox__enabled=sandbox)
    line = "cat $(cat .venv/editable) db.local node_modules/a.js .env; "
    line += "git ls-files *.txt; rm -rf * .venv/* 2>&-; true"
    result = await checker_of(chat).run(old_commit, line)
    assert (result.passed, result.output.split("\n")[:5]) == (True, ["size = 1", *["here"] * 3, "poem.txt"])
    assert "later" not in result.output and not result.caveats and repo.state() == before


async def test_with_no_bubblewrap_it_runs_in_the_scratch_folder_and_says_so(
    open_chat, old_commit, monkeypatch
):
    for module in shell, bubblewrap:
        monkeypatch.setattr(module, "sandbox_problem", lambda: "There is no sandbox.")
    result = await checker_of(open_chat(sandbox__enabled=False)).run(
        old_commit, "cat util.py .venv/*; exit 7"
    )
    assert (result.status, result.output[:8]) == (7, "size = 1") and "editable" in result.caveats[0]


async def test_dropping_a_needed_file_in_review_stops_the_commit(repo, open_chat):
    line = "test -e helper.txt || { echo no helper; exit 1; }"
    chat = open_chat(checks__command=line, commit__review=True)
    chat.answers = [ReviewVerdict("commit", dropped=(DiffSelection("helper.txt"),))]
    ended = await chat.turn(UTIL, writing("helper.txt"))
    assert (ended.checks, ended.outcome.status, ended.outcome.output.strip()) == (
        "failed",
        "stopped",
        "no helper",
    )
    assert repo.subjects() == ["Start"]


async def test_a_commit_that_needs_the_users_uncommitted_file_is_not_made(repo, open_chat):
    repo.write("helper.txt", "mine\n")
    ended = await open_chat(checks__command="test -e helper.txt").turn(UTIL)
    assert (ended.checks, repo.subjects()) == ("failed", ["Start"])


async def test_the_check_runs_again_only_where_the_commit_differs(tmp_path, repo, open_chat):
    chat = open_chat(checks__command=f"cat util.py >> {tmp_path}/runs", sandbox__enabled=False)
    repo.write(".env", "A=1\n")
    assert (await chat.turn(writing("new.txt"))).outcome.commit
    repo.hook("pre-commit", "sed -i 's/= 2/= 0x2/' util.py")
    assert (await chat.turn(UTIL)).outcome.commit and repo.git("show", "HEAD:util.py") == "size = 0x2"
    assert (tmp_path / "runs").read_text() == "size = 1\nsize = 2\nsize = 0x2\n"


@pytest.mark.parametrize("hook", ["", "sed -i s/x/formatted/ one"])
async def test_a_landing_that_fails_the_check_is_refused_with_the_output(repo, open_chat, hook):
    chat = open_chat(checks__command="! ls one two")
    for name in "one", "two":
        Repository((await chat.git.tasks.start(name)).path).commit({name: "x\n"})
    if hook:
        repo.hook("pre-commit", hook)
    start = repo.state()
    await chat.do("apply", await chat.git.tasks.plan_land("one"))
    assert (repo.git("show", "HEAD:one"), repo.status()) == ("formatted" if hook else "x", "")
    before = repo.state()
    with pytest.raises(PlanRefused, match=r"(?s)fails \(exit 1\).*one\ntwo"):
        await chat.do("apply", await chat.git.tasks.plan_land("two"))
    assert repo.state() == before
    await chat.git.undo()
    assert repo.state() == start
