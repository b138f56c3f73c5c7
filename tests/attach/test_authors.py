"""Who is credited on a day with dialogs, interruptions, formatters and background work."""

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from oxide_tui.git.plumbing import status
from oxide_tui.git.recording import labels
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from tests.cli.conftest import oxide  # noqa: F401
from tests.support.claude_session import ClaudeSession
from tests.support.repository import POEM

MOMENT = 0.12  # long enough to count as a dialog or a long command, with the limits below


@pytest.fixture
def cli(oxide):  # noqa: F811
    oxide.turns = lambda: {row["prompt"]: row["files"] for row in json.loads(oxide("log", "--json").out)}
    oxide.by_ai = lambda path: [
        row["line"] for row in json.loads(oxide("blame", "--json", path).out) if row["by_ai"]
    ]
    return oxide


@pytest.fixture
def claude(repo, monkeypatch):
    for limit in ("SHORT_COMMAND", "_FIRST_SECONDS", "_LAST_SECONDS", "_HOOK_DELAY", "_LONGEST_HOOK_DELAY"):
        monkeypatch.setattr(labels, limit, MOMENT / 2)
    repo.write("draft.txt", "hours of work\n")
    session = ClaudeSession(repo, "one")

    def shell(command):
        subprocess.run(["sh", "-c", command], cwd=repo.path, check=True, capture_output=True)

    def run(command, subagent=""):
        with session.running(session.begin("Bash", {"command": command}, subagent)):
            shell(command)

    def write(path, content, subagent=""):
        with session.running(
            session.begin("Write", {"file_path": str(repo.path / path), "content": content}, subagent)
        ):
            repo.write(path, content)

    session.shell, session.run, session.write, session.before = shell, run, write, repo.state()
    return session


def test_what_is_saved_at_a_dialog_stays_the_users_even_in_the_same_file(repo, claude, cli):
    claude.prompt("Edit")
    call = claude.begin(
        "Edit", {"file_path": str(repo.path / "poem.txt"), "old_string": "verse 03", "new_string": "ai"}
    )
    claude.open_dialog(call)
    repo.replace("poem.txt", "verse 30", "mine")
    with claude.running(call):
        repo.replace("poem.txt", "verse 03", "ai")
    claude.stop()
    assert cli.by_ai("poem.txt") == [3]
    assert cli("undo").status == 0 and repo.read("poem.txt") == POEM.replace("verse 30", "mine")


def test_after_esc_a_plain_undo_takes_back_the_command_and_not_later_work(repo, claude, cli):
    claude.prompt("Clean up")
    call = claude.begin("Bash", {"command": "./clean; sleep 60"})
    claude.shell("rm draft.txt")
    claude.interrupt(call)
    time.sleep(MOMENT)
    repo.write("util.py", "mine\n")
    assert "done" in cli("undo").out and repo.exists("draft.txt") and repo.read("util.py") == "mine\n"


@pytest.mark.parametrize("script", ["rm draft.txt", "git clean -fq", "rm -rf .git", 'rm -rf "$PWD"'])
def test_after_esc_a_new_file_does_not_make_a_removal_beside_it_the_users(repo, claude, cli, script):
    before = repo.whole_state()
    claude.prompt("Clean up")
    call = claude.begin("Bash", {"command": f"{script}; sleep 60"})
    claude.shell(script)
    claude.interrupt(call)
    time.sleep(MOMENT)
    repo.write("later.txt", "mine\n")
    assert "done" in cli("-C", str(repo.path), "undo").out
    (repo.path / "later.txt").unlink()
    assert repo.whole_state() == before


@pytest.mark.parametrize("with_comment", [False, True])
def test_a_denied_command_claims_nothing(repo, claude, cli, with_comment):
    claude.prompt("Remove it")
    call = claude.begin("Bash", {"command": "rm draft.txt"})
    claude.open_dialog(call)
    claude.shell("rm draft.txt")
    claude.deny(call, with_comment=with_comment)
    assert cli.turns() == {}


def test_a_lone_save_in_a_long_command_is_uncertain_until_the_user_says(repo, claude, cli):
    claude.prompt("Test")
    claude.write("new.py", "new = 1\n")
    with claude.running(claude.begin("Bash", {"command": "pytest util.py"})):
        time.sleep(MOMENT)
        repo.write("util.py", "size = 'mine'\n")
        time.sleep(MOMENT)
    claude.stop()
    assert json.loads(cli("why", "--json", "util.py:1").out)["uncertain"]
    after, first = repo.state(), cli("undo")
    assert "done" not in first.out and "util.py" in first.out and "mine" in repo.read("util.py")
    assert "done" in cli("undo", "--restore-uncertain").out and repo.state() == claude.before
    assert cli("redo").status == 0 and repo.state() == after


@pytest.mark.parametrize("event", ["PostToolUse", "Stop"])
def test_the_agents_own_formatter_is_part_of_its_turn(repo, claude, cli, event):
    claude.prompt("Write")
    call = claude.begin("Write", {"file_path": str(repo.path / "util.py"), "content": "size='2'\n"})
    repo.write("util.py", "size='2'\n")
    claude.send("PostToolUse", **call)
    repo.write("util.py", 'import os\nsize = "2"\n' if event == "PostToolUse" else "size='2'\n")
    claude.send("PostToolBatch", tool_calls=[call])
    claude.stop()
    repo.replace("util.py", "size='2'", 'size = "2"') if event == "Stop" else None
    assert "done" in cli("undo").out and repo.state() == claude.before


def test_background_work_stays_with_its_prompt_and_under_later_ones(repo, claude, cli):
    claude.prompt("Build the feature")
    subagent = claude.start_subagent()
    claude.stop()
    claude.prompt("Fix the typo")
    claude.write("README.md", "Typo\n")
    claude.stop()
    claude.write("feature.py", "feature = 1\n", subagent)
    claude.end_task(subagent)
    assert cli.turns() == {"Fix the typo": ["README.md"], "Build the feature": ["feature.py"]}
    assert cli("undo").status == 0 and repo.exists("feature.py")


def test_a_message_in_mid_turn_joins_the_running_turn(repo, claude, cli):
    claude.prompt("First")
    with claude.running(claude.begin("Bash", {"command": "rm draft.txt"})):
        claude.add_to_prompt("Second")
        claude.shell("rm draft.txt")
    claude.write("util.py", "size = 2\n")
    claude.stop()
    assert cli.turns() == {"First\n\nSecond": ["draft.txt", "util.py"]}


def test_the_answer_to_a_typed_command_is_a_turn_of_its_own(repo, claude, cli):
    claude.prompt("First")
    claude.write("util.py", "size = 2\n")
    claude.stop()
    claude._prompt_id = "typed"
    claude._transcript.write_text(
        json.dumps({"promptId": "typed", "message": {"content": "<bash-input>make</bash-input>"}})
    )
    claude.write("fix.py", "fix = 1\n")
    claude.stop()
    assert cli.turns() == {"!make": ["fix.py"], "First": ["util.py"]}


@pytest.mark.parametrize("command", ["git stash pop", "git stash apply; touch -c none"])
def test_a_stash_that_the_agent_brings_back_stays_the_users(repo, claude, cli, command):
    repo.replace("poem.txt", "verse 30", "mine")
    repo.git("stash", "-q")
    claude.prompt("Pop it")
    claude.run(command)
    claude.stop()
    cli("auto-commit", "now")
    assert cli.by_ai("poem.txt") == [] and repo.subjects() == ["Start"]
    assert cli("revert").status == 0 and "mine" in repo.git("stash", "show", "-p")


def test_interleaved_sessions_are_rewound_as_one(repo, claude, cli):
    other = ClaudeSession(repo, "two")
    claude.prompt("Long")
    claude.run("echo 2 > util.py; git commit -qm Two util.py")
    other.prompt("Quick")
    with other.running(other.begin("Bash", {"command": "echo 3 > util.py; git commit -qm Three util.py"})):
        claude.shell("echo 3 > util.py; git commit -qm Three util.py")
    other.stop()
    claude.run("echo 4 > util.py; git commit -qm Four util.py")
    claude.stop()
    assert cli("rewind", json.loads(cli("log", "--json").out)[-1]["id"]).status == 0
    assert repo.state() == claude.before


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_clock_that_jumps_in_a_command_loses_nothing(repo, claude, cli, monkeypatch, jump):
    claude.prompt("Work")
    claude.write("util.py", "size = 2\n")
    call, real = claude.begin("Bash", {"command": "./work"}), time.time
    claude.shell("rm draft.txt; echo 3 > util.py")
    monkeypatch.setattr(time, "time", lambda: real() + jump)
    claude.send("PostToolUse", **call, duration_ms=10)
    claude.write("util.py", "size = 4\n")
    claude.stop()
    assert "done" in cli("undo").out and repo.state() == claude.before


def test_a_path_that_is_too_long_blocks_nothing(repo, claude, cli):
    deep = "mkdir -p deep; cd deep; for n in $(seq 25); do mkdir $name; cd -P $name || break; done"
    subprocess.run(["bash", "-c", f"name={'x' * 200}; {deep}"], cwd=repo.path, capture_output=True)
    claude.prompt("Remove")
    claude.run("rm draft.txt")
    claude.stop()
    try:
        assert "done" in cli("undo").out and repo.exists("draft.txt")
    finally:
        claude.shell("rm -r deep")


def test_hooks_alone_keep_the_store_to_its_size_and_thin_a_busy_file_first(tmp_path, repo, claude, cli):
    cli("config", "set", "store.max_megabytes", "1")
    for number in range(8):
        repo.write("quiet.txt", "the first\n" if number == 0 else "the second\n")
        claude.shell("head -c 300000 /dev/urandom > busy.db")
        claude.prompt(f"Turn {number}")
        claude.write("util.py", f"size = {number}0\n")
        claude.stop()
    assert (
        sum(file.stat().st_size for file in (tmp_path / "oxide-home").rglob("store/objects/??/*"))
        < 1.2 * 2**20
    )
    kept = {name: len(json.loads(cli("versions", "--json", name).out)) for name in ("busy.db", "quiet.txt")}
    assert kept["quiet.txt"] == 2 and kept["busy.db"] < 5
    assert [row["state"] for row in json.loads(cli("log", "--json").out)] == ["done"] * 8


def test_a_folder_that_the_user_removed_is_not_the_work_of_the_turn_that_makes_it_again(repo, claude, cli):
    repo.write("out/old.txt", "mine\n")
    claude.prompt("Serve")
    server = claude.start_background_command("serve")
    claude.stop()
    time.sleep(MOMENT)
    claude.shell("rm -r out")
    before = repo.state()
    claude.prompt("Build")
    claude.run("mkdir out; echo new > out/new.txt")
    claude.stop()
    claude.end_task(server)  # which has all since its start labelled again
    assert cli("undo").status == 0 and repo.state() == before


@pytest.mark.parametrize("command", ["git commit -qam all", "git add -A"])
def test_git_at_work_during_a_scan_leaves_the_users_edits_theirs(repo, claude, cli, monkeypatch, command):
    repo.replace("poem.txt", "verse 30", "mine")
    before, waiting, real = repo.state(), [command], status.tracked_changes

    def just_after_git(*arguments, **options):
        while waiting:
            claude.shell(waiting.pop())
        return real(*arguments, **options)

    claude.prompt("Use git")
    with claude.running(claude.begin("Bash", {"command": command})):
        monkeypatch.setattr(status, "tracked_changes", just_after_git)
        cli("log")  # scans in mid-command, as the watcher does
        assert not waiting
    claude.stop()
    assert cli("undo").status == 0 and repo.state() == before


def test_a_stash_that_the_turn_made_and_popped_does_not_come_back(repo, claude, cli):
    repo.replace("poem.txt", "verse 30", "mine")
    before = repo.state()
    claude.prompt("Did it fail before?")
    claude.run("git stash -q")
    claude.run("git stash pop -q; echo yes > answer.txt")
    claude.stop()
    assert cli("undo").status == 0 and repo.state() == before


def test_a_command_that_a_scan_saw_end_still_has_its_result_and_its_background_work(repo, claude, cli):
    claude.prompt("Serve")
    call = claude.begin("Bash", {"command": "./serve notes.txt &"})
    claude.interrupt(call)  # which is how the transcript shows any end
    cli("log")
    claude.send("PostToolUse", **call, duration_ms=1)
    repo.write("notes.txt", "by the server\n")
    claude.stop()
    assert cli.turns() == {"Serve": ["notes.txt"]}
    assert "after" in [each.kind for each in WorktreeStorage(repo.path).journal.activity(0).values()]


def test_the_log_says_when_only_a_part_of_a_turn_is_committed(repo, claude, cli):
    claude.prompt("Edit twice")
    claude.run("sed -i 's/verse 03/early/; s/verse 38/late/' poem.txt")
    claude.stop()
    repo.git("add", "-p", input=b"y\nn\n")
    repo.git("commit", "-qm", "Half")
    assert f"{repo.head()[:7]} in part" in cli("log").out
    repo.git("commit", "-qam", "The rest")
    repo.replace("poem.txt", "verse 20", "mine")
    assert "in part" not in cli("log").out


def test_a_chmod_just_after_a_turn_is_not_taken_for_its_formatter(repo, claude, cli):
    claude.prompt("Write")
    claude.write("run.sh", "echo\n")
    claude.stop()
    time.sleep(MOMENT)
    (repo.path / "run.sh").chmod(0o755)
    assert [each["by_ai"] for each in json.loads(cli("versions", "--json", "run.sh").out)] == [False, True]


@contextmanager
def in_a_shell(repo, command):
    """Keep a shell waiting, with the command quoted in its arguments as Claude Code quotes it."""
    line = f"read _ && eval {shlex.quote(command)} < /dev/null && pwd -P"
    with subprocess.Popen(["bash", "-c", line], cwd=repo.path, stdin=subprocess.PIPE) as shell:
        yield shell.pid


@pytest.mark.parametrize(
    ("refused", "other", "is_reported"),
    [
        ("rm -rf .", "rm -rf .cache", False),
        ("rm -rf out", "rm -rf out/old", False),
        ("rm -rf out", "rm -rf out && make", True),
        ("rm -rf out", "rm -rf out", True),
    ],
)
def test_another_commands_process_is_no_sign_that_a_call_ran(repo, claude, cli, refused, other, is_reported):
    claude.prompt("Clean")
    claude.begin("Bash", {"command": refused})
    repo.commit({"mine.txt": "mine\n"})
    if is_reported:
        claude.begin("Bash", {"command": other})
    with in_a_shell(repo, other) as pid:
        cli("log")
        spans = WorktreeStorage(repo.path).open_work().spans
        assert [span.process and span.process[0] for span in spans] == [None] + [pid] * is_reported
    cli("undo")
    assert repo.subjects()[0] == "A commit by hand"


@pytest.mark.parametrize(
    "command", ["./clean", 'echo "it\'s" a\\ b; (rm -r {a,b})', f"touch {'long/' * 60}name {'x' * 600}"]
)
def test_a_commands_process_shows_that_it_began(repo, claude, cli, command):
    claude.prompt("Work")
    claude.begin("Bash", {"command": command})
    with in_a_shell(repo, command) as pid:
        cli("log")
    assert [span.process[0] for span in WorktreeStorage(repo.path).open_work().spans] == [pid]


@pytest.mark.parametrize(
    ("commands", "running"), [(["make && cat -u"], 0), (["rm -r out; cat -u", "cat -u"], 1)]
)
def test_a_shell_that_became_its_last_program_shows_that_it_began(repo, claude, cli, commands, running):
    claude.prompt("Work")
    for command in commands:
        claude.begin("Bash", {"command": command})
    with subprocess.Popen(["cat", "-u"], stdin=subprocess.PIPE) as program:
        cli("log")
        found = [span.process and span.process[0] for span in WorktreeStorage(repo.path).open_work().spans]
    assert found == [None] * running + [program.pid]


def test_a_script_under_its_interpreter_shows_that_it_began(repo, claude, cli):
    repo.write("bin/serve", "input()\n")
    claude.prompt("Work")
    claude.begin("Bash", {"command": "serve --port 1"})
    arguments = [sys.executable, repo.path / "bin/serve", "--port", "1"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as program:
        cli("log")
    assert [span.process[0] for span in WorktreeStorage(repo.path).open_work().spans] == [program.pid]


def test_a_commit_that_proves_to_be_the_agents_stays_under_the_turns_later_commit(repo, claude, cli):
    claude.prompt("Release")
    call = claude.begin("Bash", {"command": "./release"})
    claude.shell("git commit -q --allow-empty -m Release")
    claude.write("util.py", "size = 2\n")
    claude.stop()
    assert cli("auto-commit", "now").status == 0
    claude.send("PostToolUse", **call)
    assert "done" in cli("undo").out and repo.state() == claude.before


@pytest.mark.parametrize("ending", ["git commit -qam AI; git tag v1", "false && git commit -qam AI; :"])
def test_refs_and_settings_by_hand_in_a_long_command_with_git_stay(repo, claude, cli, monkeypatch, ending):
    monkeypatch.setattr(labels, "AT_ONCE", MOMENT / 2)
    repo.git("worktree", "add", "-q", "../linked")
    claude.prompt("Test and commit")
    with claude.running(claude.begin("Bash", {"command": f"echo ai >> util.py; pytest; {ending}"})):
        time.sleep(MOMENT)
        claude.shell("cd ../linked; git commit -q --allow-empty -m Mine; git branch backup; git tag mine")
        repo.git("config", "user.signingKey", "ABC")
        before = repo.whole_state()
        time.sleep(MOMENT)
        claude.shell(f"echo ai >> util.py; {ending}")
    claude.stop()
    assert "reset away" not in cli("log").out
    said = cli("undo").out
    assert repo.whole_state() == before and ".git/config, the branch backup, the tag mine." in said


@pytest.mark.parametrize("ending", ["git add util.py", "git commit -qm 'Set the size' util.py"])
def test_a_commit_by_hand_in_a_long_command_with_git_is_never_dropped(repo, claude, cli, ending):
    claude.prompt("Test and commit")
    with claude.running(claude.begin("Bash", {"command": f"pytest; echo ai >> util.py; {ending}"})):
        time.sleep(MOMENT)
        claude.shell("git add draft.txt; git commit -qm 'Keep my draft'")
        before = repo.state()
        cli("restore", "--dry-run", "--at", "HEAD", ".")  # it scans, as the watcher would
        time.sleep(MOMENT)
        claude.shell(f"echo ai >> util.py; {ending}")
    claude.stop()
    assert cli("undo").status == 0 and repo.state() == before


@pytest.mark.parametrize("options", ['-m "Set \\"size\\" anew"', "--amend --no-edit"])
def test_the_agents_commit_in_the_middle_of_a_long_command_is_its_own(repo, claude, cli, options):
    claude.prompt("Commit and test")
    claude.write("util.py", "size = 2\n")
    with claude.running(claude.begin("Bash", {"command": f"make; git commit -qa {options}; pytest"})):
        time.sleep(MOMENT)
        claude.shell(f"git commit -qa {options}")
        time.sleep(MOMENT)
    claude.stop()
    assert "done" in cli("undo").out and repo.state() == claude.before


@pytest.mark.parametrize("damage", ["echo junk > .git/index", "rm -rf .git/objects/*", "rm -rf .git"])
def test_damage_to_git_after_a_wait_at_a_dialog_is_the_commands(repo, claude, cli, damage):
    before, script = repo.whole_state(), f"git checkout -qb new; {damage}"
    claude.prompt("Branch")
    call = claude.begin("Bash", {"command": script})
    claude.open_dialog(call)
    time.sleep(MOMENT)
    with claude.running(call):
        claude.shell(script)
    claude.stop()
    assert "done" in cli("undo").out and repo.whole_state() == before


def approved_and_interrupted(claude, script):
    """With no watcher, nothing says when the dialog was answered."""
    claude.prompt("Clean")
    call = claude.begin("Bash", {"command": f"{script}; sleep 60"})
    claude.open_dialog(call)
    claude.shell(script)
    claude.interrupt(call)
    time.sleep(MOMENT)


@pytest.mark.parametrize(
    "script", ["git clean -fq", "git branch -qD topic", "git stash clear", "git tag -d v1", "rm -rf ./* .git"]
)
def test_what_an_approved_command_removed_before_esc_comes_back(repo, claude, cli, script):
    repo.write("util.py", "stashed\n")
    claude.shell("git stash; git branch --track topic; git tag v1")
    before = repo.whole_state()
    approved_and_interrupted(claude, script)
    assert "done" in cli("undo").out and repo.whole_state() == before


@pytest.mark.parametrize(("script", "named"), [("chmod 700 docs", "docs"), ("sh docs/edit", "util.py")])
def test_what_else_it_may_have_changed_is_uncertain(repo, claude, cli, script, named):
    repo.commit({"docs/edit": "echo ai > util.py\n"})
    before = repo.state()
    approved_and_interrupted(claude, script)
    assert f"another program's: {named}." in cli("undo").out
    assert "done" in cli("undo", "--restore-uncertain").out and repo.state() == before


def test_a_lone_save_of_an_outside_file_that_a_long_command_was_given_stays(home, repo, claude, cli):
    (home / "todo.txt").write_text("one\n")
    claude.prompt("Read")
    with claude.running(claude.begin("Bash", {"command": "python report.py ~/todo.txt"})):
        time.sleep(MOMENT)
        (home / "todo.txt").write_text("mine\n")
        time.sleep(MOMENT)
    claude.stop()
    assert "perhaps by your hand" in cli("undo").out and (home / "todo.txt").read_text() == "mine\n"
