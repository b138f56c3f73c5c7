"""`oxide demo`: a throwaway repository with a local remote, and a model that plays a script."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oxide_tui.git.program.runner import Git
from oxide_tui.llm.model import Message
from oxide_tui.llm.scripted import Say, ScriptedModel, ScriptedModels
from oxide_tui.session.workspace import Workspace

MODEL = "demo/scripted"
WELCOME = """\
### A demo, with a scripted model

This is the real app on a throwaway repository. The model plays three prepared changes, whatever you type.

1. Type **Reject empty carts** and press Enter. The turn lands as a commit.
2. Press **Ctrl+G**, then **u** and Enter to undo it. **U** and Enter redoes it.
3. Go back with **Esc** and type **!git push**. Now undo is refused, and **r** reverts.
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


@dataclass(frozen=True)
class _Scene:
    plan: str
    old: str
    new: str
    subject: str
    summary: str
    new_file: tuple[str, str] | None = None


_SCENES = (
    _Scene(
        "An empty cart should be an error, not a total of zero.",
        "    return sum(item.cents",
        '    if not items:\n        raise ValueError("the cart is empty")\n    return sum(item.cents',
        "feat: reject empty carts",
        "`total` now raises `ValueError` for an empty cart, and **test_cart.py** covers that.",
        (
            "test_cart.py",
            "import pytest\n\nfrom cart import total\n\n\ndef test_an_empty_cart_is_refused():\n"
            "    with pytest.raises(ValueError):\n        total([])\n",
        ),
    ),
    _Scene(
        "The receipt prints raw cents. It should show money.",
        'f"{item.name}: {item.cents}"',
        'f"{item.name}: ${item.cents / 100:.2f}"',
        "fix: print prices in dollars",
        "The receipt now shows `$3.50` where it showed `350`.",
    ),
    _Scene(
        "Nothing should change an item once it is in the cart.",
        "@dataclass\nclass Item:",
        '@dataclass(frozen=True)\nclass Item:\n    """One line of a cart."""\n',
        "refactor: make items immutable",
        "`Item` is frozen now, so it can also be a dictionary key.",
    ),
)


@contextmanager
def demo(delay: float = 0.025) -> Iterator[Workspace]:
    """Inside the block, this process has the demo's own state folder and git config."""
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
            player = _Player(shop / "cart.py")
            models = ScriptedModels(
                ScriptedModel(MODEL, player.answer, delay=delay, context=128_000),
                weak=ScriptedModel("demo/scripted-subjects", player.subject),
            )
            yield Workspace(shop, {"model": MODEL}, models)
        finally:
            os.environ.clear()
            os.environ.update(earlier)


def _make_repository(folder: Path) -> Path:
    shop = folder / "corner-shop"
    Git(folder).run("init", "--bare", "--initial-branch=main", "remote.git")
    Git(folder).run("init", "--initial-branch=main", shop.name)
    git = Git(shop)
    for (path, text), subject in zip(
        _FILES.items(), ("docs: describe the shop", "feat: add the cart"), strict=True
    ):
        (shop / path).write_text(text)
        git.run("add", path)
        git.run("commit", "-m", subject)
    git.run("remote", "add", "origin", "../remote.git")
    git.run("push", "--set-upstream", "origin", "main")
    return shop


class _Player:
    """Plays the first scene that the file does not show yet, so that undo makes it playable again."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._scene: _Scene | None = None

    def answer(self, messages: Sequence[Message]) -> Say:
        roles = [message["role"] for message in reversed(messages)]
        step = roles[: roles.index("user")].count("assistant")
        if step == 0:
            code = self._file.read_text(errors="replace") if self._file.is_file() else ""
            self._scene = next((each for each in _SCENES if each.old in code and each.new not in code), None)
        if (scene := self._scene) is None:
            return Say(
                "That was the whole script. Undo a turn to play it again, or start `oxide` with a real model."
            )
        if step == 0:
            return Say("Let me look at the cart first.", [("read_file", {"path": "cart.py"})])
        if step == 1:
            calls = [("edit_file", {"path": "cart.py", "old_string": scene.old, "new_string": scene.new})]
            if scene.new_file:
                calls.append(("write_file", {"path": scene.new_file[0], "content": scene.new_file[1]}))
            return Say(scene.plan, calls)
        return Say(scene.summary)

    def subject(self, messages: Sequence[Message]) -> Say:
        """It knows a subject only for the diff of one of its own scenes."""
        added = "\n".join(line for line in str(messages[-1]["content"]).split("\n") if line.startswith("+"))
        played = [scene for scene in _SCENES if scene.new.splitlines()[0] in added]
        return Say(played[0].subject if len(played) == 1 else "")
