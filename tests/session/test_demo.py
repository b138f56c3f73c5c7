import os

from oxide_tui.session.demo import demo
from oxide_tui.session.stop import Stop


async def test_each_scene_gets_its_subject_and_nothing_is_left(tmp_path):
    environment = dict(os.environ)
    with demo(delay=0) as workspace:
        session, git = workspace.open(), workspace.git
        subjects = [(await session.run_turn(Stop(), "Go")).outcome.subject for _ in range(4)]
        await git.undo()
        again = await session.run_turn(Stop(), "Go")
        await workspace.aclose()
    assert subjects == [
        "feat: reject empty carts",
        "fix: print prices in dollars",
        "refactor: make items immutable",
        "",
    ]
    assert again.outcome.subject == subjects[2]
    assert os.environ == environment
    assert not git.location.root.exists() and not (tmp_path / "oxide-home").exists()
