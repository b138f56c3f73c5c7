import os

from oxide_tui.git.types.rewrites import TidyScope
from oxide_tui.session.commands.demo import TASKS, demo
from oxide_tui.session.control.stop import StopSignal


async def test_each_scene_gets_its_subject_and_nothing_is_left(tmp_path):
    environment = dict(os.environ)
    with demo(delay=0) as workspace:
        session, git = workspace.open(), workspace.git
        subjects = [(await session.run_turn(StopSignal(), "Go")).outcome.subject for _ in range(5)]
        await git.undo()
        again = await session.run_turn(StopSignal(), "Go")
        tidied = await session.tidier().propose(TidyScope())
        of_tasks = [(await session.run_turn(StopSignal(), prompt)).outcome.subject for prompt in TASKS]
        await workspace.aclose()
    assert subjects == [
        "feat: reject empty carts",
        "fix: print prices in dollars",
        "fix: say how to fill an empty cart",
        "refactor: make items immutable",
        "",
    ]
    assert again.outcome.subject == subjects[3]
    assert [each.message for each in tidied.outlines] == [*subjects[:2], subjects[3]]
    assert of_tasks == ["feat: add discounts", "docs: show how to use the cart"]
    assert os.environ == environment
    assert not git.location.root.exists() and not (tmp_path / "oxide-home").exists()
