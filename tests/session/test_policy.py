import pytest

from oxide_tui.errors import Refused
from oxide_tui.git.types.patch import DiffSelection
from oxide_tui.llm.model import ModelError
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.events import Landed, ReviewVerdict
from tests.support.repository import NAME, POEM
from tests.support.session import EARLY, LATE, MODEL, SUBJECT, UTIL, editing, said_to, writing

AI = f"{NAME} (openoxide)"


async def test_the_message_has_its_shape_and_cuts(repo, open_chat):
    chat = open_chat(commit__max_files_listed=2)
    ended = await chat.turn(EARLY, UTIL, writing("z.txt"), prompt="Two\nlines " + "x" * 400)
    assert repo.show("%B").split("\n\n") == [
        SUBJECT,
        "Prompt: Two lines " + "x" * 269 + "…",
        "Touched:\n  - poem.txt\n  - util.py\n  and 1 more",
        f"Assisted-by: openoxide ({MODEL})\nOxide-Turn: {ended.turn}",
    ]
    assert (ended.outcome.commit, repo.show("%an|%cn")) == (repo.head(), f"{AI}|{AI}")


async def test_the_style_settings_reach_the_commit(repo, open_chat):
    chat = open_chat(
        commit__subject="{repo}/{branch} {files} {turn} {session}: {summary}",
        commit__instructions="Write in German.",
        commit__include_prompt=False,
        attribution__co_authored_by=True,
        attribution__committer=True,
        attribution__message_prefix=True,
    )
    chat.models.weak.script = [ScriptedAnswer("Größe ändern")]
    ended = await chat.turn(UTIL)
    assert repo.show("%s") == f"openoxide: project/main 1 {ended.turn} {chat.session.info.id}: Größe ändern"
    assert repo.show("%an|%cn") == f"{NAME}|{AI}"
    assert "Prompt" not in repo.show("%b") and "Assisted-by" not in repo.show("%b")
    assert MODEL in repo.show("%(trailers:key=Co-authored-by)")
    assert "Write in German." in said_to(chat.models.weak)


@pytest.mark.parametrize("trouble", ["none", "fails", "junk", "slow"])
async def test_a_subject_never_costs_a_commit(repo, open_chat, trouble):
    chat = open_chat(
        weak_model="none" if trouble == "none" else "scripted/weak", limits__subject_timeout=0.05
    )
    answers = {"fails": ModelError("No."), "junk": ScriptedAnswer("```\nimport os\n```")}
    chat.models.weak.script = [answers.get(trouble, ScriptedAnswer(SUBJECT))] * 2
    chat.models.weak.delay = 60 if trouble == "slow" else 0
    repo.replace("poem.txt", "verse 20", "mine")
    await chat.turn(EARLY, prompt="Fix the poem")
    assert repo.subjects() == ["Fix the poem", "chore: save in-progress work", "Start"]


async def test_the_weak_model_sees_no_secret(repo, chat, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "shapeless0123456789")
    await chat.turn(
        writing("db.py", "url = 'pg://me:swordfish@db'\n"),
        writing(".env", "ONLY=here\n"),
        prompt="Use password=hunter22 for it, or shapeless0123456789",
    )
    seen = said_to(chat.models.weak) + repo.show("%B") + chat.session.info.title
    assert "db.py" in seen
    assert not [secret for secret in ("shapeless", "swordfish", "hunter22", "ONLY") if secret in seen]


@pytest.mark.parametrize(
    ("mode", "saved", "left"),
    [
        ("touched", {"poem.txt"}, "?? mine.txt"),
        ("all", {"poem.txt", "mine.txt"}, ""),
        ("off", None, " M poem.txt\n?? mine.txt"),
    ],
)
async def test_dirty_modes(repo, open_chat, mode, saved, left):
    chat = open_chat(commit__dirty=mode)
    chat.models.weak.script = lambda asked: ScriptedAnswer(
        SUBJECT if "Request" in asked[-1]["content"] else "fix: mine"
    )
    repo.replace("poem.txt", "verse 20", "mine")
    repo.write("mine.txt", "mine\n")
    dirty = (await chat.turn(EARLY)).outcome.dirty_commit
    assert (dirty and repo.changed_in(dirty), repo.status()) == (saved, left)
    assert repo.subjects() == [SUBJECT, *(["fix: mine"] if saved else []), "Start"]


@pytest.mark.parametrize(
    ("debounce", "subjects"),
    [(30, ["edit poem.txt", "create a.txt"]), (0, ["edit poem.txt", "create a.txt", "edit poem.txt"])],
)
async def test_commits_per_edit_are_each_shown_once_and_undo_as_one(repo, open_chat, debounce, subjects):
    chat, before = open_chat(commit__per="edit", commit__debounce=debounce), repo.state()
    ended = await chat.turn(EARLY, writing("a.txt"), LATE)
    outcomes = [each.outcome for each in (*chat.shown(Landed), ended)]
    assert [each.subject for each in outcomes] == [f"agent: {each}" for each in subjects]
    assert repo.subjects()[-2::-1] == [each.subject for each in outcomes]
    assert chat.session.info.commits == len(subjects) and not chat.models.weak.requests
    await chat.git.undo()
    assert repo.state() == before


async def test_an_edit_that_a_hook_rejects_is_tried_again_at_the_end(repo, open_chat):
    repo.hook("pre-commit", "! git show :util.py | grep -q 'size = 2'")
    chat = open_chat(commit__per="edit", commit__debounce=0)
    ended = await chat.turn(UTIL, writing(".env"), editing("util.py", "2", "3"), EARLY)
    assert repo.subjects() == ["agent: edit poem.txt", "agent: edit util.py", "Start"]
    assert ended.outcome.commit == repo.head() and ".env" in chat.notices


async def test_review_commits_the_edited_message_or_keeps_or_undoes(repo, open_chat):
    chat = open_chat(commit__review=True)
    chat.answers = [ReviewVerdict("commit", "fix: my words"), ReviewVerdict("undo"), ReviewVerdict("keep")]
    statuses = [(await chat.turn(step)).outcome.status for step in (UTIL, EARLY, writing("a.txt"))]
    assert statuses == ["committed", "undone", "uncommitted"]
    assert chat.asked[0].message.startswith(SUBJECT) and "undid" in chat.last_prompt
    assert (repo.subjects(), repo.status()) == (["fix: my words", "Start"], "?? a.txt")


async def test_what_review_drops_is_gone_and_the_model_is_told_after_a_restart(repo, open_chat):
    async def drop(review):
        poem = next(file for file in review.diff.files if file.path == "poem.txt")
        return ReviewVerdict(
            "commit", review.message, (DiffSelection("util.py"), DiffSelection("poem.txt", poem.hunks[1:]))
        )

    chat = open_chat(commit__review=True)
    chat.answers = [drop]
    await chat.turn(EARLY, LATE, UTIL)
    assert repo.read("poem.txt") == POEM.replace("verse 03", "an early line") and repo.status() == ""
    assert "util.py" not in repo.show("%B")
    assert chat.notices == "Dropped at review: util.py, 1 hunk of poem.txt."
    await chat.close()
    later = open_chat(chat.session.info.id)
    await later.turn()
    assert "dropped" in later.last_prompt and "+a late line" in later.last_prompt
    await later.turn()
    assert "dropped" not in later.last_prompt


async def test_a_branch_is_made_at_the_first_commit_and_again_after_its_undo(repo, open_chat):
    chat, before = open_chat(commit__branch=True), repo.state()
    await chat.turn(prompt="What is this?")
    assert repo.state() == before
    await chat.turn(EARLY, prompt="Add a cache!")
    assert repo.git("branch", "--show-current") == "oxide/add-a-cache"
    await open_chat().git.undo()
    assert repo.state() == before
    await chat.turn(EARLY, prompt="Кэш, token=abcd1234")
    await chat.turn(UTIL)
    assert repo.git("branch", "--show-current") == "oxide/кэш-token" and len(repo.subjects()) == 3
    chat.session.start_branch("Other work")
    await chat.turn(LATE)
    assert repo.git("branch", "--show-current") == "oxide/other-work"


async def test_a_squash_gets_a_fresh_subject_in_the_house_style(repo, open_chat):
    chat = open_chat(commit__subject="team: {summary}")
    first = await chat.turn(EARLY, prompt="First")
    await chat.turn(UTIL, prompt="Second")
    chat.models.weak.script = [ScriptedAnswer("feat: both")]
    await chat.do("apply", await chat.session.plan_squash(first.turn))
    assert repo.subjects() == ["team: feat: both", "Start"]
    assert "Prompt: First\n\nPrompt: Second" in repo.show("%b")


async def test_the_users_commit_credits_the_ai_lines_in_it(repo, open_chat):
    chat = open_chat(commit__auto=False)
    ended = await chat.turn(UTIL)
    with pytest.raises(Refused, match="Nothing is staged"):
        await chat.do("commit_for_user", "")
    await chat.do("commit_for_user", "", paths=["util.py"])
    assert repo.show("%an|%s") == f"{NAME}|{SUBJECT}" and ended.turn in repo.show("%(trailers)")
