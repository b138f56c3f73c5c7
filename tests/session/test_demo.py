import os

from oxide_tui.cli.batch import Batch
from oxide_tui.session.demo import demo
from oxide_tui.session.session import Session


async def test_each_scene_gets_its_subject_and_nothing_is_left(tmp_path):
    environment = dict(os.environ)
    with demo(delay=0) as (git, models):
        session = Session(git, models, Batch())
        subjects = [(await session.run_turn("Go")).outcome.subject for _ in range(4)]
        await git.undo()
        again = await session.run_turn("Go")
        await session.close()
        await git.close()
    assert subjects == [
        "feat: reject empty carts",
        "fix: print prices in dollars",
        "refactor: make items immutable",
        "",
    ]
    assert again.outcome.subject == subjects[2]
    assert os.environ == environment
    assert not git.location.root.exists() and not (tmp_path / "oxide-home").exists()
