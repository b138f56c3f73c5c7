import asyncio
import json
import os
import shlex
import signal

import pytest

from oxide_tui.llm.model import ModelError
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.acp_agent import heard, scripted_agent
from tests.support.providers import KEY, Answer, ProviderServer
from tests.support.session import EARLY, SUBJECT, UTIL, running, said_to


def test_the_reply_goes_to_standard_output_and_nothing_commits_unasked(oxide, repo):
    done = oxide.run(UTIL, ScriptedAnswer("It is \x1b[2Jbigger."), flags=())
    assert (done.status, done.out) == (0, "It is ␛[2Jbigger.\n")
    assert "+1  -1  util.py" in done.err and "Auto-commit is off" in done.err
    assert repo.status() == " M util.py"


def test_json_is_all_that_is_printed(oxide, repo):
    result = json.loads(oxide.run(UTIL, ScriptedAnswer("Bigger."), flags=("--auto-commit", "--json")).out)
    expected = {"ending": "finished", "status": "committed", "reply": "Bigger.", "files": ["util.py"]}
    assert result == result | expected | {"commit": repo.head(), "subject": SUBJECT}
    assert json.loads(oxide("log", "--json").out)[0]["id"] == result["turn"]


def test_exit_statuses(oxide, repo):
    assert oxide.run(ModelError("No luck.")).status == 1
    assert oxide.run(UTIL, flags=("--auto-commit", "-c", "push.auto=true")).status == 4
    repo.hook("pre-commit", "echo too long; exit 1")
    rejected = oxide.run(EARLY)
    assert rejected.status == 4 and "too long" in rejected.err
    assert [oxide("auto-commit", "now", *flags).status for flags in ((), ("--no-verify",), ())] == [4, 0, 3]


def test_a_check_is_in_the_json_and_the_exit_status(oxide, repo):
    def run(check, *steps):
        flags = "--json", "--no-sandbox", "-c", f"checks.command={check}", "-c", "checks.rounds=1"
        done = oxide.run(*steps, flags=flags)
        return done.status, *map(json.loads(done.out).get, ("checks", "status", "reply"))

    assert run("exit 1", ScriptedAnswer("Nothing to do.")) == (0, None, "nothing", "Nothing to do.")
    assert run("exit 0", UTIL, ScriptedAnswer("Bigger.")) == (0, "passed", "uncommitted", "Bigger.")
    assert run("exit 1", EARLY, ScriptedAnswer("Done."), ScriptedAnswer("Not mine.")) == (
        5,
        "failed",
        "uncommitted",
        "Not mine.",
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_turn_with_its_result(oxide, repo, number):
    done = oxide.run(UTIL, lambda: os.kill(os.getpid(), number), asyncio.Event().wait, flags=("--json",))
    assert (done.status, json.loads(done.out)["ending"]) == (130, "interrupted")
    assert oxide("undo").status == 0 and repo.status() == ""


def test_what_needs_approval_is_denied(oxide, repo):
    done = oxide.run(running("touch made"), flags=("--no-sandbox",))
    assert "--allow-commands" in done.err and not repo.exists("made")
    assert "nobody can approve" in said_to(oxide.models.main)


def test_piped_and_undecodable_prompts_and_continuing(oxide, repo):
    oxide.run(UTIL, prompt="-", stdin=b"\xef\xbb\xbfheron\r\nwalrus")
    assert oxide.run(EARLY, prompt="caf\udce9", flags=("--auto-commit", "--continue", "--branch")).status == 0
    assert "\nheron\nwalrus" in said_to(oxide.models.main) and "Prompt: caf�" in repo.show("%b")
    assert len(json.loads(oxide("sessions", "--json").out)) == 1 and "caf�" in oxide("log").out


def test_a_hosted_agent_commits_hears_of_undo_and_is_warned_of_once(oxide, repo, tmp_path):
    command = scripted_agent(tmp_path, [["say", "Hello"], ["direct", "a.txt", "new\n"]])
    flags = "-c", f"agents.mine={shlex.join(command)}", "--agent", "mine", "--auto-commit"
    before, first = repo.state(), oxide("run", *flags, "Add a file")
    assert (first.status, first.out) == (0, "Hello\n") and "outside oxide's sandbox" in first.err
    assert repo.changed_in() == {"a.txt"} and "openoxide (mine)" in repo.show("%b")
    assert oxide("undo").status == 0 and repo.state() == before
    assert "outside oxide's sandbox" not in oxide("run", *flags, "--continue", "Again").err
    assert "undid" in heard(tmp_path, "prompt")[1] and heard(tmp_path, "resumed")


def test_a_turn_through_real_litellm_finishes_though_its_reader_has_gone(spawn, repo, tmp_path):
    with ProviderServer() as server:
        server.script("main", Answer("Writing.", calls=UTIL.calls))
        server.script("weak", Answer(SUBJECT))
        models = "--model", "openai/main", "--weak-model", "openai/weak"
        process = spawn("run", *models, "--auto-commit", "Grow it", env=os.environ | server.environment())
        process.stdout.close()
        said = process.stderr.read()
    assert process.wait() == 0 and said.endswith(f"{SUBJECT}\n")
    assert repo.subjects() == [SUBJECT, "Start"]
    stored = [file for file in (tmp_path / "oxide-home").rglob("*") if file.is_file()]
    assert stored and not [file for file in stored if KEY.encode() in file.read_bytes()]


def test_continuing_prefers_this_worktrees_conversation(oxide, repo, tmp_path):
    def session(folder, *flags):
        return json.loads(oxide.run(flags=("-C", str(folder), "--json", *flags)).out)["session"]

    repo.git("worktree", "add", "-q", str(linked := repo.path / "linked"))
    (repo.path / "inner").mkdir()
    here, there = session(repo.path / "inner"), session(linked)
    assert (session(repo.path, "--continue"), session(linked, "--continue")) == (here, there)


@pytest.mark.parametrize("command", ["run", "wrap"])
def test_a_turn_that_cannot_be_recorded_fails_and_claims_nothing(oxide, repo, full_disk, command):
    if command == "run":
        done = oxide.run(running("rm util.py"), flags=("--auto-commit", "--no-sandbox", "--allow-commands"))
    else:
        done = oxide("wrap", "--auto-commit", "--", "rm", "util.py")
    assert done.status == 1 and full_disk in done.err and repo.status() == " D util.py"
    assert "No files changed" not in done.err and "can be undone" not in done.err


def test_a_command_that_destroys_what_has_no_copy_asks_even_where_commands_are_allowed(oxide, repo):
    repo.write("big.db", "x" * 5000)
    flags = "--no-sandbox", "--allow-commands", "-c", "store.max_megabytes=0.001"
    oxide.run(running("rm big.db"), running("rm util.py"), flags=flags)
    assert repo.exists("big.db") and not repo.exists("util.py")
    assert "it destroys big.db, which could not be copied" in str(oxide.models.main.requests[-1])
