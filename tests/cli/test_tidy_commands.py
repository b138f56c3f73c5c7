"""`oxide tidy` and `oxide pr` as they are typed."""

import json

import pytest

from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.attached import Agent
from tests.support.repository import POEM
from tests.support.session import MODEL
from tests.support.tmux import OXIDE

EDITED = POEM.replace("verse 03", "early")


def take_turn(agent, prompt, files, reply=""):
    agent.prompt(prompt)
    for path, content in files.items():
        agent.write(path, content)
    agent.stop(reply)


@pytest.fixture
def agent(repo):
    repo.git("checkout", "-qb", "feature")
    agent = Agent(repo)
    take_turn(agent, "yes", {"poem.txt": EDITED}, "Done. I've renamed the third verse.")
    take_turn(agent, "Could you double the size?", {})
    take_turn(agent, "go on, heron", {"util.py": "size = 2\n"})
    return agent


def test_the_json_is_a_plan_and_subjects_come_from_what_was_said(oxide, repo, agent):
    shown = json.loads(oxide("tidy", "--dry-run", "--json").out)
    assert [each["message"] for each in shown["commits"]] == ["Rename the third verse", "double the size"]
    assert shown["changes"][1]["patch"] == "@@ -1,1 +1,1 @@\n-size = 1\n+size = 2\n"
    assert repo.subjects() == ["Start"]
    shown["commits"].reverse()
    assert oxide("tidy", "--plan", "-", stdin=json.dumps(shown).encode("utf-16")).status == 0
    assert repo.subjects() == ["Rename the third verse", "double the size", "Start"]


def test_the_proposal_says_which_commit_takes_the_users_edits(oxide, repo, agent):
    assert "Your own edits" not in oxide("tidy", "--dry-run").out
    take_turn(agent, "Add a limit", {"limit.py": "the_limit = 100  # in secnods\nother = 1\n"})
    repo.replace("limit.py", "secnods", "seconds")
    first, _, rest = oxide("tidy", "--dry-run").out.partition("limit.py")
    assert "Your own edits" not in first and rest.count("Your own edits") == 1


def test_a_check_that_is_not_set_is_refused_before_the_screen_opens(oxide, agent, monkeypatch):
    monkeypatch.setattr("oxide_tui.cli.commands.tidy.can_ask", lambda: True)
    done = oxide("tidy", "-i", "--check")
    assert done.status == 3 and "There is no check to run" in done.err


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        (b"{", "cannot be read"),
        (b'{"commits": [{"changes": []}]}', "`message`"),
        (b'[{"message": " ", "changes": ["a"]}]', "no message"),
    ],
)
def test_a_malformed_plan_is_refused(oxide, plan, said):
    done = oxide("tidy", "--plan", "-", stdin=plan)
    assert done.status == 3 and said in done.err


def test_a_tidy_inside_a_turn_is_a_step_of_its_own(oxide, repo):
    agent, start = Agent(repo), repo.state()
    agent.prompt("Edit the poem")
    agent.write("poem.txt", EDITED)
    edited = repo.state()
    agent.run(f"{OXIDE} tidy")
    tidied = repo.state()
    agent.write("util.py", "size = 2\n")
    agent.stop()
    assert repo.subjects() == ["Edit the poem", "Start"]
    for state in (tidied, edited, start):
        assert oxide("undo").status == 0 and repo.state() == state


def test_a_tidy_inside_a_wrapped_program_is_undone_first(oxide, repo):
    start = repo.state()
    assert oxide("wrap", "--", "sh", "-c", f"echo ai >> util.py; {OXIDE} tidy").status == 0
    assert (repo.show("%an").endswith("(openoxide)"), repo.status()) == (True, "")
    assert (oxide("undo").status, repo.status()) == (0, " M util.py")
    assert (oxide("undo").status, repo.state()) == (0, start)


@pytest.mark.parametrize(("answer", "commits"), [("[[1, 2]]", 1), ("[[2], [2]]", 2), ("No idea", 2)])
def test_the_models_grouping_is_checked(oxide, repo, agent, answer, commits):
    oxide.models.weak.script = [
        ScriptedAnswer(answer),
        ScriptedAnswer("feat: one"),
        ScriptedAnswer("feat: one"),
    ]
    assert oxide("tidy", "--model", MODEL).status == 0
    assert repo.subjects() == ["feat: one"] * commits + ["Start"]


def test_the_description_has_only_what_is_true_and_no_prompts(oxide, repo, agent):
    agent.prompt("Run the tests")
    agent.end(agent.begin(command=f"cd {repo.path} && python -m pytest -q 2>&1"))
    agent.end(agent.begin(command="mypy . | tail -1"))
    agent.stop()
    assert oxide("pr").status == 3
    check = "-c", "checks.command=test -f util.py", "-c", "sandbox.enabled=false"
    assert oxide("tidy", "--check", *check).status == 0
    text = oxide("pr").out
    assert (
        text.startswith("# Rename the third verse\n") and "heron" not in text and str(repo.path) not in text
    )
    assert "`test -f util.py` passed on every commit." in text and "- claude: 2 commits" in text
    assert (
        "`python -m pytest -q` passed in claude's session, after its last change." in text
        and "`mypy .` ran" in text
    )
    assert "> go on, heron" in oxide("pr", "--prompts").out
    repo.commit({"util.py": "size = 3\n"}, "Use <b>three</b>")
    text = oxide("pr", "--body").out
    assert "was not run on the last commit" in text and r"Use \<b>three" in text


def test_a_model_fills_in_the_template_and_is_sent_no_prompt(oxide, repo, agent):
    assert oxide("tidy").status == 0
    repo.commit({".github/pull_request_template.md": "## Why\n"})
    weak = oxide.models.weak
    weak.script = [ScriptedAnswer("feat: all of it"), ScriptedAnswer("## Why\n\nIt was wanted.")]
    made = json.loads(oxide("pr", "--json", "--model", MODEL).out)
    assert made["title"] == "feat: all of it" and made["body"].startswith(
        "## Why\n\nIt was wanted.\n\n## Commits"
    )
    assert "Template:\\n## Why" in str(weak.requests) and "heron" not in str(weak.requests)
