from pathlib import Path

from tests.support.session import UTIL


def test_a_task_from_its_first_turn_to_its_drop(oxide, repo):
    assert oxide.run(UTIL, flags=("--task", "one"), prompt="Make it bigger").status == 0
    assert oxide("task", "list").out.split() == ["one", "ready", "util.py"]
    assert "+size = 2" in oxide("task", "land", "one", "--dry-run").out and repo.subjects() == ["Start"]
    assert oxide("task", "land", "one", "-m", "Grow").status == oxide("task", "drop", "one").status == 0
    assert repo.subjects() == ["Grow", "Start"] and "Make it bigger" in oxide("why", "util.py:1").out


def test_setup_runs_when_it_is_the_users_own_and_is_not_landed(oxide, repo):
    repo.commit({".oxide.toml": '[tasks]\nsetup = "touch proposed"\n'})
    started = oxide("task", "start", "one")
    assert "Not run" in started.err and not Path(started.out.strip(), "proposed").exists()
    repo.git("rm", "-q", ".oxide.toml")
    setup = "-c", "sandbox.enabled=false", "-c", "tasks.setup=touch made; exit 7"
    failed = oxide("task", "start", "two", *setup)
    assert failed.status == 1 and "exited with status 7" in failed.err
    assert Path(oxide("task", "path", "two").out.strip(), "made").exists()
    assert "Nothing to land" in oxide("task", "diff", "two").out
