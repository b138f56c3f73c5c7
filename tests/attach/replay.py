"""Events that the real agents sent, played again in process. `tests/real_agents` records them.

A line of a recording holds the hook's `message`, the `folder` that it ran in, and the files that had
`changed` since the line before.
"""

import json
import subprocess
from pathlib import Path

from oxide_tui.attach.events import parse
from oxide_tui.attach.hook import HookDelivery

RECORDED = Path(__file__).parent / "recorded"
PROMPTS = ("Reword the second verse", "Start again")
HAND_EDIT = ("poem.txt", "verse 30", "verse thirty, by hand")


def begin(repo):
    """Work of the user's that no commit holds: staged, unstaged and untracked."""
    repo.replace("poem.txt", "verse 20", "verse twenty, staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 10", "verse ten, mine")
    repo.write("draft.txt", "hours of work\n")


def with_hand_edit(repo):
    """The state that undoing both prompts must leave."""
    name, old, new = HAND_EDIT
    repo.replace(name, old, new)
    state = repo.state()
    repo.replace(name, new, old)
    return state


def lines(agent, story, top):
    text = (RECORDED / f"{agent}-{story}.jsonl").read_text()
    return [json.loads(line) for line in text.replace("<repo>", str(top)).splitlines()]


def replay(repo, agent, recorded):
    """Yields each event, and what its hook printed. Commands are run again, for what they do to git."""
    for line in recorded:
        event = parse(agent, line["message"])
        if event and (event.kind, event.verb) == ("after", "Run"):
            subprocess.run(["sh", "-c", event.subject], cwd=event.workdir, capture_output=True)
        for name, content in line["changed"].items():
            if content is None:
                (repo.path / name).unlink(missing_ok=True)
            elif not repo.exists(name) or repo.read(name) != content:
                repo.write(name, content)
        data = json.dumps(line["message"]).encode()
        yield event, HookDelivery(agent).handle(data, line["folder"] if agent == "codex" else "")


def check_trouble(agent, events, top):
    """A failing command, an edit that does not fit, and a subagent's write, all in one turn."""
    assert len({event.session for event in events}) == 1
    kinds = [event.kind for event in events]
    # Codex may stop a second time, on hearing from its subagent.
    assert kinds.count("prompt") == 1 and set(kinds[kinds.index("stop") :]) <= {"stop", "end", "resume"}
    command, *_, delegated = (event for event in events if event.kind == "after")
    assert command.subject == "rm README.md; exit 3"
    assert command.failed == (agent != "codex")  # which does not tell a hook the exit status
    assert delegated.paths == (str(top / "delegated.txt"),)
    edit = [(event.kind, event.failed) for event in events if event.subject == "poem.txt"]
    closed = [("before", False), ("after", True)]
    assert edit == {"claude": [], "codex": closed[:1]}.get(agent, closed)


def check_denial(agent, events):
    """Only OpenCode closes a denied call. With no screen, Gemini CLI never begins one."""
    calls = [event.kind for event in events if event.call and event.kind != "asked"]
    assert calls == {"gemini": [], "opencode": ["before", "after"]}.get(agent, ["before"])
    assert "stop" in [event.kind for event in events]
