"""Whatever is wrong, a hook exits 0, soon, and prints only what the agent expects."""

import errno
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from oxide_tui.attach import hook, install, recording
from oxide_tui.base.places import last_hook_file
from oxide_tui.calls import spool
from oxide_tui.cli import main
from oxide_tui.system import background

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/project", "prompt": "Go"}


@pytest.fixture
def missed(monkeypatch):
    reasons = []
    monkeypatch.setattr(recording, "missed", lambda agent, event, reason: reasons.append(reason))
    return reasons


def with_recorder(body, environment="", event=PROMPT):
    """A hook's process, with `body` as its recorder and a file for what it missed."""
    code = f"""
import os, sys, time, types
from oxide_tui.attach import hook
def record(event): {body}
def missed(agent, event, reason): open(os.environ["HOME"] + "/missed", "w").write(reason)
sys.modules["oxide_tui.attach.recording"] = types.SimpleNamespace(record=record, missed=missed)
{environment}
sys.exit(hook.main("claude"))
"""
    done = subprocess.run(
        [sys.executable, "-c", code], input=json.dumps(event), capture_output=True, text=True, timeout=30
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    "data",
    [b"", b"not json", b"[]", b"\xff\xfe\x00", b"[" * 100_000, json.dumps(PROMPT | {"cwd": "here"}).encode()],
    ids=range(6),
)
def test_junk_is_missed_in_silence(missed, data):
    assert hook.HookDelivery("claude").handle(data) == ""
    assert len(missed) == 1 and missed[0]


def test_a_recorder_that_fails_is_missed_with_its_cause(missed, monkeypatch):
    def record(event):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(recording, "record", record)
    assert (
        "No space left"
        in json.loads(hook.HookDelivery("claude").handle(json.dumps(PROMPT).encode()))["systemMessage"]
    )
    assert "No space left" in missed[0]


def test_only_the_note_is_printed():
    printed = with_recorder("print('stray', flush=True); print('stray', file=sys.stderr); return 'A note'")
    output = {"hookEventName": "UserPromptSubmit", "additionalContext": "A note"}
    assert json.loads(printed) == {"hookSpecificOutput": output}


def test_a_recorder_that_hangs_is_given_up(home):
    assert "took over" in json.loads(with_recorder("time.sleep(60)", "hook.PATIENCE = 0.5"))["systemMessage"]
    assert "took over" in (home / "missed").read_text()


def test_an_agent_that_we_host_is_not_recorded_twice(monkeypatch):
    monkeypatch.setenv("OXIDE_TURN", "1")
    assert with_recorder("return 'recorded'") == ""


def test_a_wrapped_program_is_marked_as_ours(repo):
    assert main(["wrap", "-C", str(repo.path), "--", "sh", "-c", 'test -n "$OXIDE_TURN"']) == 0


def test_a_hook_loads_nothing_heavy():
    heavy = {"argparse", "asyncio", "dataclasses", "pathlib", "subprocess", "typing", "pygit2"}
    code = "import sys; had = set(sys.modules); import oxide_tui.attach.hook; print(*set(sys.modules) - had)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "json" in loaded and not heavy & set(loaded)


def test_the_attached_command_needs_no_path_and_runs_nothing_of_the_repository(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    install.attaching("claude").make()
    repo.write("json.py", "open('ran', 'w')")
    command = install.read_settings("claude")["hooks"]["Stop"][0]["hooks"][0]["command"]
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("PYTHONPATH", str(repo.path))
    subprocess.run(["/bin/sh", "-c", command], cwd=repo.path, input=b"{}", check=True)
    assert Path(last_hook_file("claude")).exists() and not repo.exists("ran")


@pytest.mark.parametrize("words", [["claude"], ["nobody"], []])
def test_the_command_exits_0(repo, words):
    command = [sys.executable, "-m", "oxide_tui", "hook", *words]
    done = subprocess.run(command, cwd=repo.path, input=b"junk", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_a_process_stays_to_record_commands_and_ends_with_its_folder(repo, monkeypatch):
    def fire(name, **fields):
        message = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": name, **fields}
        command = install.hook_command("claude")
        listing = "lambda name, a: (name, *a[:1]) == ('import', 'sqlite3') and open('.git/loaded', 'w')"
        (repo.path / ".git/loaded").unlink(missing_ok=True)
        command[-1] = f"import sys; sys.addaudithook({listing}); {command[-1]}"
        subprocess.run(command, input=json.dumps(message).encode(), cwd=repo.path, capture_output=True)
        return repo.exists(".git/loaded")

    def wait_for(condition):
        while not condition():
            time.sleep(0.05)

    with tempfile.TemporaryDirectory() as short:  # a socket's path has a limit
        monkeypatch.setenv("OXIDE_HOME", short)
        monkeypatch.setenv("OXIDE_WORKER_KEEP_WARM", "60")
        assert fire("UserPromptSubmit", prompt="Go")
        wait_for(lambda: any(file.is_socket() for file in Path(short).glob("state/warm/*")))
        before, call = repo.state(), {"tool_name": "Bash", "tool_input": {"command": "rm util.py"}}
        assert not fire("PreToolUse", **call)
        (repo.path / "util.py").unlink()
        assert not fire("PostToolUse", **call)
        assert main(["-C", str(repo.path), "undo"]) == 0 and repo.state() == before
        wait_for(lambda: len(background.running()) == 2)
        processes = {Path(address).name.split("-")[0]: pid for address, pid in background.running().items()}
        os.kill(processes["hooks"], signal.SIGSTOP)
        assert fire("PreToolUse", **call)  # so the hook has done the frozen one's work itself
        (repo.path / "util.py").unlink()
        fire("PostToolUse", **call)
        assert main(["-C", str(repo.path), "undo"]) == 0 and repo.state() == before
        fire("SessionEnd")
        wait_for(lambda: processes["watcher"] not in background.running().values())
        wait_for(lambda: any(file.is_socket() for file in Path(short).glob("state/warm/*")))
        lock = next(Path(short).glob("state/warm/hooks*.lock")).open()
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # which it holds for as long as it lives


def test_a_command_whose_files_are_not_kept_in_time_is_put_to_the_user():
    call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git clean -fd"}}
    printed = with_recorder("time.sleep(60)", "hook.PATIENCE = 0.5", PROMPT | call)
    assert json.loads(printed)["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_an_entry_that_cannot_be_made_gives_the_true_cause(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk, pytest.raises(OSError, match="No space"):
        disk.setattr("os.open", full)
        spool.put("/project", {})
