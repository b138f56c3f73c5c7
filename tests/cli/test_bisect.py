"""`oxide bisect`, and its search."""

import json
import signal

import pytest

from oxide_tui.errors import OxideError
from oxide_tui.session.commands import bisecting
from tests.support.attached import Agent

OUTSIDE = "-c", "sandbox.enabled=false"


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        *(("pf", (0, 1)), ("pppppppfffff", (6, 7)), ("pp", (1, None)), ("fff", (None, 2))),
        *(("fffpffffffffff", (3, 4)), ("pffppff", (4, 5)), ("ppsspff", (4, 5)), ("ppssfff", (1, 4))),
        *(("pffs", (0, 1)), ("p" * 900 + "f" * 100, (899, 900))),
    ],
)
async def test_the_search(states, expected):
    async def try_state(state):
        return {"p": "passes", "f": "fails", "s": "skipped"}[states[state]]

    end = await bisecting.search(len(states) - 1, try_state)
    assert (end.passing, end.failing) == expected and end.tried <= 16


def test_exit_statuses_are_gits():
    verdicts = [bisecting.verdict_of(status) for status in (0, 1, 125, 127, None)]
    assert verdicts == ["passes", "fails", "skipped", "fails", "fails"]
    with pytest.raises(OxideError, match="128"):
        bisecting.verdict_of(128)


def test_it_tells_a_turn_from_what_the_user_saved_meanwhile(repo, oxide):
    agent = Agent(repo)
    for prompt, script in (
        ("Add", "echo new > new.txt; git add .; git commit -qm add"),
        ("Reshape", "rm util.py; mkdir util.py; echo x > util.py/inner"),
    ):
        agent.prompt(prompt)
        agent.run(script)
        agent.stop()
    agent.prompt("Last")
    agent.write("last.txt", "one\n")
    repo.write("README.md", "broken\n")
    agent.write("last.txt", "two\n")
    agent.stop()
    before = repo.state()

    def found(line):
        result = json.loads(oxide("bisect", *OUTSIDE, "--json", "--", line).out)
        return result["prompt"], result["by_ai"], result["files"]

    assert found("test -f util.py") == ("Reshape", True, ["util.py", "util.py/inner"])
    assert found("! grep -q broken README.md") == (None, False, ["README.md"])
    told = oxide("bisect", *OUTSIDE, "-c", "checks.command=test ! -e new.txt")
    assert "Add" in told.out and "oxide revert" in told.out
    for line, status, cause in ("true", 3, "passes on the files"), ("absent-program", 1, "never passed"):
        result = oxide("bisect", *OUTSIDE, "--", line)
        assert (result.status, cause in result.err) == (status, True)
    assert oxide("bisect").status == 2 and repo.state() == before


def test_ctrl_c_leaves_no_copy_behind(repo, spawn, tmp_path, monkeypatch):
    agent = Agent(repo)
    agent.prompt()
    agent.write("new.txt", "new\n")
    agent.stop()
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    process = spawn("bisect", *OUTSIDE, "--", "test -e new.txt || sleep 600; exit 1")
    assert any("fails" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and not list(scratch.glob("oxide-check-*"))
