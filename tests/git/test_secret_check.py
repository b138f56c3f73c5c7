import pytest

from oxide_tui.errors import NotCommitted
from oxide_tui.git.types.views import CommitStopped
from tests.support.tasks import Task
from tests.support.workspace import UTIL, command, write

TOKEN = "ghp_" + "a1B2" * 9
PASSWORD = "heron-4471-lantern"


@pytest.mark.parametrize(
    "step",
    [
        write("conf.py", f"TOKEN = '{TOKEN}'\n"),
        write("util.py", f"TOKEN = '{TOKEN}'\r\n"),
        command("cp .env conf.txt"),
        command("echo $DEPLOY_TOKEN > conf.txt"),
        write("prod.env", "DB_PASSWORD=otterlantern\n"),
    ],
)
async def test_an_ai_commit_never_adds_a_secret(repo, work, monkeypatch, step):
    repo.commit({".gitignore": ".env\n", "prod.env": "DB_PASSWORD=\n"})
    repo.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    monkeypatch.setenv("DEPLOY_TOKEN", "opaque-1234-value")
    head = repo.head()
    with pytest.raises(CommitStopped, match=r"The AI's work in \w+\.\w+ holds a secret"):
        await work.turn(step)
    assert repo.head() == head and repo.status()


async def test_placeholders_settings_and_committed_tokens_pass_and_npmrc_stays_out(repo, work):
    repo.commit({".gitignore": ".env\n", "fixture.txt": TOKEN})
    repo.write(".env", "MODEL=gpt-4o-2024-08-06\nAPI_KEY=your-key-1234\n")
    text = f"AKIAIOSFODNN7EXAMPLE ghp_{'x' * 36} .sk-circle-bounce-delay-12 {TOKEN}\n"
    await work.turn(write("docs.md", text), command("cp .env .env.example"), write(".npmrc", "a=b\n"))
    assert (repo.changed_in(), repo.status()) == ({"docs.md", ".env.example"}, "?? .npmrc")


@pytest.mark.parametrize("files", [{"conf.py": TOKEN}, {".env": "A=1\n"}])
async def test_a_push_stops_at_a_secret_in_any_commit_that_it_would_send(repo, work, files):
    remote = repo.add_remote()
    repo.commit(files)
    repo.git("revert", "--no-edit", "HEAD")
    await work.turn(UTIL)
    with pytest.raises(NotCommitted, match=f"Not pushed: commit {repo.head('HEAD~2')[:7]}"):
        await work.git.push()
    assert remote.subjects() == ["Start"]
    repo.git("push", "-q")
    await work.turn(write("new.txt", "new\n"))
    await work.git.push()
    assert remote.head() == repo.head()


async def test_no_landed_commit_holds_a_secret(repo, work, refused):
    task = await Task.start(work)
    task.write("conf.py", TOKEN)
    await refused(task.land(), "conf.py holds a secret")
    task.commit({"conf.py": TOKEN})
    task.commit({"conf.py": "from the environment\n"})
    await refused(task.land(), "conf.py holds a secret")
    await task.land(squash=True)
    assert repo.exists("conf.py") and TOKEN not in repo.git("log", "-p")


@pytest.mark.parametrize(("ignored", "committed"), [(True, True), (True, False), (False, True)])
async def test_a_file_that_the_task_stopped_tracking_is_not_committed_or_removed(
    repo, work, ignored, committed
):
    repo.commit({".env": "KEY=\n"})
    task = await Task.start(work)
    task.git("rm", "-q", "--cached", ".env")
    task.write(".gitignore", ".env\n" * ignored)
    if committed:
        task.commit({".gitignore": task.read(".gitignore")})
    task.write(".env", "KEY=the-tasks\n")
    repo.write(".env", "KEY=mine\n")
    before = repo.state()
    await task.land()
    assert (repo.git("ls-files", ".env"), repo.head("HEAD:.env"), repo.read(".env")) == ("", "", "KEY=mine\n")
    assert "KEY=the-tasks" not in repo.git("log", "-p") and "KEY=mine" not in repo.git("log", "-p")
    assert (await task.info()).state == "empty"
    await work.git.undo()
    assert repo.state() == before
