"""What the real agents sent: read rightly, and undone exactly."""

import json

import pytest

from oxide_tui.attach.events import parse
from oxide_tui.calls.requests import fulfilled
from oxide_tui.cli import main
from tests.attach.replay import (
    PROMPTS,
    RECORDED,
    begin,
    check_denial,
    check_trouble,
    lines,
    replay,
    with_hand_edit,
)


def recorded_for(story):
    agents = sorted(file.name.partition("-")[0] for file in RECORDED.glob(f"*-{story}.jsonl"))
    return pytest.mark.parametrize("agent", agents)


def events(agent, story, top):
    return [event for line in lines(agent, story, top) if (event := parse(agent, line["message"]))]


@recorded_for("undo")
def test_prompts_and_calls_are_read(agent, tmp_path):
    read = events(agent, "undo", tmp_path)
    assert {(event.session, event.folder) for event in read} == {(read[0].session, str(tmp_path))}
    assert tuple(event.prompt.strip('"') for event in read if event.kind == "prompt") == PROMPTS
    calls = [event for event in read if event.call]
    assert [event.kind for event in calls] == ["before", "after"] * 5
    assert [event.call for event in calls[::2]] == [event.call for event in calls[1::2]]
    assert len({event.call for event in calls}) == 5
    assert [event.paths or event.subject for event in calls[::2]] == [
        (str(tmp_path / "poem.txt"),),
        "rm draft.txt",
        (str(tmp_path / "notes/plan.txt"),),
        (str(tmp_path / "util.py"),),
        "git reset -q --hard && rm README.md",
    ]
    assert not any(event.failed or event.lingers for event in read)


@recorded_for("trouble")
def test_failures_subagents_and_denials_are_read(agent, tmp_path):
    check_trouble(agent, events(agent, "trouble", tmp_path), tmp_path)
    check_denial(agent, events(agent, "denied", tmp_path))


@recorded_for("undo")
def test_each_file_tool_wrote_what_we_take_it_to_ask_for(agent, repo):
    begin(repo)
    verdicts = []
    for event, _ in replay(repo, agent, lines(agent, "undo", repo.path)):
        if event and event.call and event.paths:
            file = repo.path / event.paths[0]
            held = file.read_bytes() if file.exists() else None
            if event.kind == "before":
                request, old = event.request, held
            verdicts.append(fulfilled(request, str(file), old, held))
    assert verdicts == [False, True] * 3
    assert repo.status() == " D README.md\n?? notes/"


@recorded_for("undo")
def test_two_prompts_are_undone_exactly(agent, repo, capfd, monkeypatch):
    monkeypatch.chdir(repo.path)
    begin(repo)
    start = with_hand_edit(repo)
    recorded = lines(agent, "undo", repo.path)
    middle, _ = [repo.state() for event, _ in replay(repo, agent, recorded) if event and event.kind == "stop"]

    assert main(["log", "--json"]) == 0
    rows = json.loads(capfd.readouterr().out)
    assert [(row["prompt"].strip('"'), row["agent"]) for row in rows] == [
        (prompt, agent) for prompt in reversed(PROMPTS)
    ]
    assert main(["undo"]) == 0 and repo.state() == middle
    assert main(["undo"]) == 0 and repo.state() == start
    prompt = next(line for line in recorded if "prompt" in line["message"])
    (_, note), (_, again) = replay(repo, agent, [prompt] * 2)
    assert "plan.txt" in note and not again
