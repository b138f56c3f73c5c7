import asyncio
import os
import signal
import sys

import pytest

from oxide_tui.git.recording.recorder import TurnRecorder
from tests.support.session import MODEL, SUBJECT


def test_with_no_model_the_subject_says_what_changed(oxide, repo):
    assert oxide("wrap", "--auto-commit", "--", "touch", "a b").status == 0
    assert repo.subjects()[0] == "Add a b"
    oxide("wrap", "--auto-commit", "--model", MODEL, "touch", "--", "-c")
    assert (repo.subjects()[0], repo.changed_in()) == (SUBJECT, {"-c"})


@pytest.mark.parametrize(("ending", "status"), [("exit 7", 7), ("kill -9 $$", 137)])
def test_a_failure_is_passed_on_and_commits_nothing(oxide, repo, ending, status):
    assert oxide("wrap", "--auto-commit", "--", "sh", "-c", f"rm util.py; {ending}").status == status
    assert repo.status() == " D util.py"
    assert oxide("undo").status == 0 and repo.status() == ""


def test_a_second_ctrl_c_meant_for_the_program_costs_no_commit(oxide, repo, monkeypatch):
    close_span = TurnRecorder.close_span

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        return close_span(*arguments)

    monkeypatch.setattr(TurnRecorder, "close_span", interrupted)
    assert oxide("wrap", "--auto-commit", "--", "touch", "a").status == 0 and repo.changed_in() == {"a"}


def test_an_interrupted_commit_is_no_success(oxide, repo):
    oxide.models.weak.script = [lambda: os.kill(os.getpid(), signal.SIGTERM), asyncio.Event().wait]
    done = oxide("wrap", "--auto-commit", "--model", MODEL, "--", "touch", "a")
    assert done.status == 130 and "can be undone" in done.err and repo.status() == "?? a"


def test_a_program_that_cannot_start(oxide):
    assert [oxide("wrap", "--", name).status for name in ("no-such-program", "./poem.txt")] == [127, 126]


def test_the_programs_own_commit_is_part_of_its_turn(oxide, repo):
    before = repo.state()
    done = oxide("wrap", "--auto-commit", "--", "sh", "-c", "rm util.py; git commit -qam Own; touch more")
    assert done.status == 0 and repo.subjects()[1] == "Own" and repo.changed_in() == {"more"}
    assert oxide("undo").status == 0 and repo.state() == before


def test_the_program_keeps_terminal_environment_and_ignored_signals(spawn):
    report = (
        "import os, signal;"
        "print(os.isatty(0), os.environ['OPENAI_API_KEY'], os.environ['GIT_DIR'],"
        " os.getsid(0) == os.getppid(),"
        " signal.getsignal(signal.SIGHUP).name, signal.getsignal(signal.SIGQUIT).name)"
    )
    keyboard, terminal = os.openpty()
    process = spawn(
        *("wrap", "--", sys.executable, "-c", report),
        before=("sh", "-c", 'trap "" HUP; exec "$@"', "sh"),
        stdin=terminal,
        env=os.environ | {"OPENAI_API_KEY": "kept", "GIT_DIR": "too"},
        preexec_fn=lambda: signal.signal(signal.SIGQUIT, signal.SIG_DFL),
    )
    assert process.communicate()[0] == "True kept too True SIG_IGN SIG_DFL\n"
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_signals_are_the_programs_to_handle(spawn, repo, send, number):
    script = "trap 'touch handled; exit 0' INT TERM; sleep 0.1; echo ready; while :; do sleep 0.05; done"
    process = spawn(
        *("wrap", "--auto-commit", "--", "sh", "-c", script),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.wait() == 0 and repo.changed_in() == {"handled"}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_terminated_programs_children_end_within_the_turn(spawn, repo):
    child = "trap 'touch last; exit' TERM; echo $$; while :; do sleep 0.05; done"
    process = spawn("wrap", "--", "sh", "-c", 'setsid sh -c "$0" & wait', child)
    writer = int(process.stdout.readline())
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    with pytest.raises(ProcessLookupError):
        os.kill(writer, signal.SIGKILL)
    assert repo.exists("last") and spawn("undo").wait() == 0 and repo.status() == ""
