"""What an attached agent's own app shows: `/oxide ...`, and notices."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from oxide_tui.attach import chat, install
from oxide_tui.attach.events import parse
from oxide_tui.attach.hook import HookDelivery
from oxide_tui.base.places import last_hook_file
from oxide_tui.cli import main
from tests.support.attached import Agent


@pytest.fixture
def agent(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return Agent(repo)


def typed(agent, text):
    answer = json.loads(agent.prompt(text))
    assert answer["decision"] == "block"
    return answer["reason"]


def turns(capfd):
    capfd.readouterr()
    assert main(["log", "--json"]) == 0
    return [(row["agent"], row["prompt"], row["files"]) for row in json.loads(capfd.readouterr().out)]


def test_undo_is_answered_in_the_chat_and_told_to_the_model_with_the_next_prompt(agent, repo):
    before = repo.state()
    agent.prompt("Write it")
    agent.write("new.txt", "one\n")
    agent.stop()
    overview = typed(agent, "/oxide")
    assert "1 turn recorded" in overview and "1 hunk in 1 file unread" in overview
    assert "new.txt" in typed(agent, " /oxide undo\n") and repo.state() == before
    assert "new.txt" in json.loads(agent.prompt("Go on"))["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    "words", ["wrap -- touch made", "log; touch made", "tidy --check -cchecks.command='touch made'", "why 'a"]
)
def test_nothing_but_our_history_commands_is_run(agent, monkeypatch, words):
    monkeypatch.setattr(chat, "_output_of", lambda *_: "it ran")
    assert "nothing was run" in typed(agent, f"/oxide {words}")


def test_a_command_that_cannot_start_is_still_kept_from_the_model(agent, monkeypatch):
    monkeypatch.setattr("sys.executable", "/nowhere/python")
    assert "could not be run" in typed(agent, "/oxide undo")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("claude", {"prompt": "/oxide undo", "agent_id": "a subagent"}),
        ("claude", {"prompt": "<task-notification>\n/oxide undo"}),
        ("claude", {"prompt": "What does\n/oxide undo do?"}),
        ("claude", {"prompt": "/oxide-record undo"}),
        ("claude", {"prompt": "$oxide undo"}),
        ("pi", {"prompt": "/oxide undo", "is_typed": False}),
        ("copilot", {"prompt": "/oxide undo", "agent_id": "a", "parent_agent_id": "s"}),
    ],
)
def test_only_the_users_own_words_are_a_command(name, fields):
    event = parse(name, {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/", **fields})
    assert event is None or event.command is None


def test_the_model_cannot_schedule_a_command_as_a_prompt(agent, repo):
    def schedule(prompt):
        return agent.send("PreToolUse", tool_name="CronCreate", tool_input={"prompt": prompt})

    assert json.loads(schedule("/oxide undo"))["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert schedule("Run the tests") == ""
    repo.write(".claude/scheduled_tasks.json", json.dumps({"tasks": [{"prompt": "/oxide undo"}]}))
    assert "block" not in agent.prompt("/oxide undo")


def test_the_app_says_once_that_it_is_recorded_and_then_only_what_is_not_covered(agent, repo):
    assert main(["config", "set", "store.max_megabytes", "1"]) == 0
    repo.write("data.bin", bytes(11 * 2**20))
    assert "is recording" in json.loads(agent.send("SessionStart"))["systemMessage"]
    assert agent.send("SessionStart", source="compact") == agent.prompt() == ""
    call = agent.begin(command="./clean")
    (repo.path / "data.bin").unlink()
    assert "cannot come back: data.bin" in agent.send("PostToolUse", **call)
    assert agent.send("Stop") == ""


def test_the_app_says_so_where_recording_is_off(agent):
    assert main(["config", "set", "--repo", "attach.record", "false"]) == 0
    assert "is not recording" in agent.send("SessionStart")


def cursor(repo, hooks, name, **fields):
    message = {"cursor_version": "3", "conversation_id": "c", "workspace_roots": [str(repo.path)], **fields}
    return "".join(
        HookDelivery(hook).handle(json.dumps(message | {"hook_event_name": name}).encode()) for hook in hooks
    )


@pytest.mark.parametrize("hooks", [["claude"], ["cursor"], ["claude", "cursor"]])
def test_cursors_work_is_its_own_and_counts_once_whichever_hooks_it_runs(agent, repo, capfd, hooks):
    for name in hooks:
        install.attaching(name).make()
    call = {"tool_name": "Shell", "tool_input": {"command": "rm util.py"}, "tool_use_id": "1", "cwd": ""}
    cursor(repo, hooks, "beforeSubmitPrompt", prompt="Remove it")
    cursor(repo, hooks, "preToolUse", **call)
    (repo.path / "util.py").unlink()
    cursor(repo, hooks, "postToolUse", **call, duration=5)
    cursor(repo, hooks, "afterAgentResponse", text="It is gone.")
    cursor(repo, hooks, "stop", status="completed")
    assert turns(capfd) == [("cursor", "Remove it", ["util.py"])]
    assert not (repo.path / last_hook_file("claude")).exists()
    assert main(["sessions", "export", "c"]) == 0 and capfd.readouterr().out.count("Remove it") == 2

    # Its prompt takes no note for the model, so that waits for a tool's result.
    assert main(["undo"]) == 0 and cursor(repo, hooks, "beforeSubmitPrompt", prompt="Go on") == ""
    cursor(repo, hooks, "preToolUse", **call)
    assert "util.py" in json.loads(cursor(repo, hooks, "postToolUse", **call))["additional_context"]


def test_vs_code_is_not_taken_for_claude_and_a_renamed_tool_is_still_recorded(agent, repo, capfd):
    def send(name, **fields):
        message = {
            "hookEventName": name,
            "sessionId": "v",
            "cwd": str(repo.path),
            "timestamp": "now",
            **fields,
        }
        return HookDelivery("claude").handle(json.dumps(message).encode())

    send("UserPromptSubmit", prompt="Edit it")
    for tool, name in (("create_file", "a.txt"), ("a_tool_of_next_year", "b.txt")):
        call = {"tool_name": tool, "tool_input": {"filePath": name, "content": "new\n"}, "tool_use_id": tool}
        send("PreToolUse", **call)
        repo.write(name, "new\n")
        send("PostToolUse", **call, tool_response="Done")
    send("Stop")
    assert turns(capfd) == [("copilot", "Edit it", ["a.txt", "b.txt"])]


def test_a_call_ended_when_its_agent_says_and_not_when_the_hook_got_going():
    ended = datetime.now(UTC) - timedelta(seconds=3)
    message = {"hook_event_name": "AfterTool", "session_id": "s", "cwd": "/", "tool_name": "any"}
    assert parse("gemini", message | {"timestamp": ended.isoformat()}).time == pytest.approx(
        ended.timestamp(), abs=0.01
    )


def test_copilots_skill_patches_and_subagents_are_read():
    def read(name, **fields):
        return parse("copilot", {"hook_event_name": name, "session_id": "s", "cwd": "/p", **fields})

    expanded = 'The user explicitly invoked the "/oxide" skill. Go.\n\n<skill-context name="oxide">\nText\n'
    assert (
        read("UserPromptSubmit", prompt=f"{expanded}\nARGUMENTS: log -n 1\n</skill-context>").command
        == "log -n 1"
    )
    assert read("UserPromptSubmit", prompt=f"{expanded}</skill-context>").command == ""
    patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch\n"
    call = read("PreToolUse", tool_name="Edit", tool_input=patch, agent_id="s", parent_agent_id="parent")
    assert (call.paths, call.session, call.subagent) == (("/p/a.txt",), "parent", "s")


def test_qwens_prompt_event_for_a_tools_result_begins_no_turn():
    message = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/"}
    for text in ("", "<system-reminder>Plan mode</system-reminder>\n"):
        assert parse("qwen", message | {"prompt": text}) is None
