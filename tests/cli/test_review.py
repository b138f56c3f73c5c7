"""`oxide review` with no screen, ranges, and the pager."""

import json

import pytest

from oxide_tui.cli.output import OutputStream
from tests.support.attached import Agent
from tests.support.repository import POEM


def take_turn(repo, prompt, files):
    agent = Agent(repo)
    told = agent.prompt(prompt)
    for name, content in files.items():
        agent.write(name, content)
    agent.stop()
    return told or ""


def test_hunks_are_named_by_id_or_path_and_bad_names_change_nothing(repo, oxide):
    take_turn(repo, "Both", {"src/new.py": "\x1b[31m\n", "poem.txt": POEM.replace("verse 03", "three")})
    poem, new = json.loads(oxide("review", "--json").out)
    assert (poem["prompt"], poem["agent"], new["patch"]) == (
        "Both",
        "claude",
        "# New file\n@@ -0,0 +1,1 @@\n+\x1b[31m\n",
    )
    assert f"# {new['id']} · claude · Both · New file\n@@ -0,0 +1,1 @@\n+␛[31m\n" in oxide("review").out
    for arguments, status, cause in (
        (("--accept", "src", "0badc0de"), 3, "neither an unread hunk's id"),
        (("--accept", ""), 2, "empty"),
        (("--comment", poem["id"]), 2, "-m TEXT"),
        (("--comment", ".", "-m", "Which?"), 2, "2 hunks"),
        (("--accept", "-m", "Why"), 2, "goes with"),
    ):
        result = oxide("review", *arguments)
        assert (result.status, cause in result.err) == (status, True)
    assert oxide("review", "--accept", "src").out == "Accepted 1 hunk. Unread: 1.\n"
    assert oxide("review", "--reject", poem["id"]).status == 0 and repo.read("poem.txt") == POEM
    assert oxide("review", "--json").out == "[]\n"


def test_the_branch_and_paths(repo, oxide):
    repo.git("checkout", "-qb", "feature")
    take_turn(repo, "First", {"src/a.txt": "one\n", "util.py": "size = 2\n"})
    repo.git("add", ".")
    repo.git("commit", "-qm", "Mine")
    repo.git("checkout", "-q", "main")
    repo.commit({"later.txt": "on main\n"})
    repo.git("checkout", "-q", "feature")
    take_turn(repo, "Second", {"b.txt": "two\n", "util.py": "size = 1\n"})
    stat = oxide("diff", "--base", "main", "--stat").out
    assert " ".join(stat.split()) == "+1 -0 b.txt (new) +1 -0 src/a.txt (new) 2 files, +2 -0."
    assert oxide("diff", "--base", "main", "--", "src").out.endswith(
        "+++ b/src/a.txt\n@@ -0,0 +1,1 @@\n+one\n"
    )
    assert "b.txt" not in oxide("diff", "--", "util.py").out
    assert [row["prompt"] for row in json.loads(oxide("log", "--json", "-n1", "--", "src").out)] == ["First"]
    assert "no branch or commit" in oxide("diff", "--base", "mian").err


@pytest.mark.parametrize(
    ("lines", "pager", "paged"), [(5, "tee", False), (50, "tee", True), (50, "absent", False)]
)
def test_only_long_output_on_a_terminal_is_paged(repo, oxide, monkeypatch, tmp_path, lines, pager, paged):
    take_turn(repo, "Write", {"long.txt": "line\n" * lines})
    repo.git("config", "core.pager", f"{pager} {tmp_path / 'paged'}")
    monkeypatch.delenv("GIT_PAGER", raising=False)
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setattr(OutputStream, "is_terminal", True)
    assert oxide("diff").out.count("+line") == lines
    assert (tmp_path / "paged").exists() == paged


def test_an_attached_agent_hears_once_and_never_the_lines_of_a_secret_file(repo, oxide):
    take_turn(repo, "Write", {"util.py": "size = 2\n", ".env": "TOKEN=hunter2hunter2\n"})
    assert oxide("review", "--comment", "util.py", "-m", "Why two?").status == 0
    assert oxide("review", "--reject", ".env", "-m", "Leave that").status == 0
    told = take_turn(repo, "Go on", {})
    assert "Comment at util.py:1: Why two?" in told and "+size = 2" in told
    assert "Rejected at .env:1 (New file): Leave that" in told and "hunter2" not in told
    assert take_turn(repo, "And on", {}) == ""


def test_ranges_of_turns_commits_and_times(repo, oxide):
    start = repo.head()
    take_turn(repo, "First", {"a.txt": "one\n"})
    repo.commit({"a.txt": "one\n", "mine.txt": "mine\n"})
    take_turn(repo, "Second", {"b.txt": "two\n"})
    repo.write("later.txt", "later\n")
    second, first = (row["id"] for row in json.loads(oxide("log", "--json").out))

    def files(*arguments):
        result = oxide("diff", "--stat", *arguments)
        assert result.status == 0, result.err
        return " ".join(word.removesuffix(".txt") for word in result.out.split() if word.endswith(".txt"))

    assert files(f"{first}..{second}") == "b mine"
    assert files(f"{first}^..{second}", "--", "a.txt", "b.txt") == "a b"
    assert files(f"{second}..") == files(f"{second}..now") == "later"
    assert files(f"{start}..HEAD") == "a mine"
    assert files(f"HEAD..{second}") == "b"
    assert files(f"{first}..HEAD") == "mine"
    assert [oxide("diff", span).status for span in ("..HEAD", "main...HEAD", "absent..HEAD")] == [2, 2, 3]
