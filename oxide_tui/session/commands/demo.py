"""`oxide demo`: a throwaway repository with a local remote, and a model that plays a script."""

import asyncio
import os
import re
import tempfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from oxide_tui.git.program.runner import GitRunner
from oxide_tui.llm.model import Message, StreamItem, ToolSchema
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from oxide_tui.session.workspace import OpenWorkspace

MODEL = "demo/scripted"
WELCOME = """\
### A demo, with a scripted model

This is the real app on a throwaway repository. The model plays four prepared changes, whatever you type.

1. Type **Reject empty carts** and press Enter. The turn lands as a commit.
2. Type **/undo** and press Enter twice to take it back. **/redo** brings it back.
3. Send two more prompts. The last only mends the first, so **/tidy** folds it in.
4. Type **!git push**. Now **/undo** is refused, and offers to revert.
5. Two tasks are at work in the tabs above. **/tasks** goes to one, and **/land** lands it once it is ready.
"""
_FILES = {
    "README.md": "# Corner shop\n\nWorks out what a shopping cart costs.\n",
    "cart.py": '''\
"""What a shopping cart costs."""

from dataclasses import dataclass


@dataclass
class Item:
    name: str
    cents: int
    quantity: int = 1


def total(items: list[Item]) -> int:
    return sum(item.cents * item.quantity for item in items)


def receipt(items: list[Item]) -> str:
    lines = [f"{item.name}: {item.cents}" for item in items]
    return "\\n".join(lines)
''',
}


class _DemoScene(Struct, frozen=True):
    plan: str
    old: str
    new: str
    subject: str
    summary: str
    new_file: tuple[str, str] | None = None
    file: str = "cart.py"


_SCENES = (
    _DemoScene(
        "An empty cart should be an error, not a total of zero.",
        "-> int:\n    return sum(",
        '-> int:\n    if not items:\n        raise ValueError("the cart is empty")\n    return sum(',
        "feat: reject empty carts",
        "`total` now raises `ValueError` for an empty cart, and **test_cart.py** covers that.",
        (
            "test_cart.py",
            "import pytest\n\nfrom cart import total\n\n\ndef test_an_empty_cart_is_refused():\n"
            "    with pytest.raises(ValueError):\n        total([])\n",
        ),
    ),
    _DemoScene(
        "The receipt prints raw cents. It should show money.",
        'f"{item.name}: {item.cents}"',
        'f"{item.name}: ${item.cents / 100:.2f}"',
        "fix: print prices in dollars",
        "The receipt now shows `$3.50` where it showed `350`.",
    ),
    _DemoScene(
        "The error for an empty cart does not say what to do about it.",
        '"the cart is empty"',
        '"add an item to the cart first"',
        "fix: say how to fill an empty cart",
        "The error now says what to do. This only mends the first commit: **/tidy** makes the two one.",
    ),
    _DemoScene(
        "Nothing should change an item once it is in the cart.",
        "@dataclass\nclass Item:",
        '@dataclass(frozen=True)\nclass Item:\n    """One line of a cart."""\n',
        "refactor: make items immutable",
        "`Item` is frozen now, so it can also be a dictionary key.",
    ),
)
# By their prompts. They start with the demo, and conflict with no other scene.
TASKS = {
    "Add discounts": _DemoScene(
        "A discount is a share of the total, so it can have a module of its own.",
        '"""What a shopping cart costs."""',
        '"""What a shopping cart costs, before any discount."""',
        "feat: add discounts",
        "`discounted` takes a percentage off the total. **/land** puts it in your own checkout.",
        (
            "discount.py",
            "from cart import Item, total\n\n\ndef discounted(items: list[Item], percent: int) -> int:\n"
            "    return total(items) * (100 - percent) // 100\n",
        ),
    ),
    "Document usage": _DemoScene(
        "The README says what the shop is for, but not how to use it.",
        "costs.\n",
        'costs.\n\n## Usage\n\n```python\ntotal([Item("tea", 350, quantity=2)])  # 700\n```\n',
        "docs: show how to use the cart",
        "The README has an example now. **/land** lands it, and **/drop** puts it away.",
        file="README.md",
    ),
}
_TASK_PAUSE = 120  # before each answer, in words' time: long enough to be seen at work


@contextmanager
def demo(delay: float = 0.025) -> Iterator[OpenWorkspace]:
    """Yield a workspace on a throwaway repository.

    Inside the block, this process has the demo's own state folder and git config.
    """
    earlier = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="oxide-demo-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        (folder / "gitconfig").write_text("[user]\nname = You\nemail = you@example.com\n")
        for variable in [variable for variable in earlier if variable.startswith(("OXIDE_", "GIT_"))]:
            del os.environ[variable]
        os.environ.update(
            OXIDE_HOME=str(folder / "oxide"),
            GIT_CONFIG_GLOBAL=str(folder / "gitconfig"),
            GIT_CONFIG_NOSYSTEM="1",
        )
        try:
            shop = _make_repository(folder)
            models = ScriptedModels(
                _DemoModel(MODEL, _answer, delay=delay, context=128_000),
                weak=ScriptedModel("demo/scripted-subjects", _subject),
            )
            yield OpenWorkspace(shop, {"model": MODEL}, models)
        finally:
            os.environ.clear()
            os.environ.update(earlier)


def _make_repository(folder: Path) -> Path:
    shop = folder / "corner-shop"
    GitRunner(folder).run("init", "--bare", "--initial-branch=main", "remote.git")
    GitRunner(folder).run("init", "--initial-branch=main", shop.name)
    git = GitRunner(shop)
    for (path, text), subject in zip(
        _FILES.items(), ("docs: describe the shop", "feat: add the cart"), strict=True
    ):
        (shop / path).write_text(text)
        git.run("add", path)
        git.run("commit", "-m", subject)
    git.run("remote", "add", "origin", "../remote.git")
    git.run("push", "--set-upstream", "origin", "main")
    return shop


class _DemoModel(ScriptedModel):
    """The demo's model, which answers slowly in a task so that it can be seen at work."""

    async def stream(
        self, messages: Sequence[Message], tools: Sequence[ToolSchema] = (), *, retry: bool = True
    ) -> AsyncGenerator[StreamItem, None]:
        if _task_in(_this_turn(messages)):
            await asyncio.sleep(self.delay * _TASK_PAUSE)
        async for item in super().stream(messages, tools):
            yield item


def _this_turn(messages: Sequence[Message]) -> Sequence[Message]:
    return messages[max(at for at, message in enumerate(messages) if message["role"] == "user") :]


def _task_in(turn: Sequence[Message]) -> _DemoScene | None:
    return next(
        (scene for prompt, scene in TASKS.items() if prompt in str(turn[0]["content"]).split("\n")), None
    )


def _answer(messages: Sequence[Message]) -> ScriptedAnswer:
    """Play the first scene that the file does not show yet, so that undo makes it playable again."""
    turn = _this_turn(messages)
    scenes = [task] if (task := _task_in(turn)) else _SCENES
    step, path = sum(message["role"] == "assistant" for message in turn), scenes[0].file
    if step == 0:
        return ScriptedAnswer(f"Let me look at {path} first.", [("read_file", {"path": path})])
    code = re.sub(r"(?m)^ *\d+\t", "", f"{turn[2]['content']}\n")
    if not (scene := next((each for each in scenes if each.old in code and each.new not in code), None)):
        return ScriptedAnswer(
            "That was the whole script. Undo a turn to play it again, or start `oxide` with a real model."
        )
    if step == 1:
        calls = [("edit_file", {"path": path, "old_string": scene.old, "new_string": scene.new})]
        if scene.new_file:
            calls.append(("write_file", {"path": scene.new_file[0], "content": scene.new_file[1]}))
        return ScriptedAnswer(scene.plan, calls)
    return ScriptedAnswer(scene.summary)


def _subject(messages: Sequence[Message]) -> ScriptedAnswer:
    """Return the scripted commit subject for the diff of one scene, and an empty one for any other."""
    added = "\n".join(line for line in str(messages[-1]["content"]).split("\n") if line.startswith("+"))
    played = [each for each in (*_SCENES, *TASKS.values()) if max(each.new.split("\n"), key=len) in added]
    return ScriptedAnswer(played[0].subject if len(played) == 1 else "")
