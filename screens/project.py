"""The throwaway project in the pictures, and what the scripted model does to it."""

import os
import subprocess
import time

from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.repository import Repository

LINKS = '''\
"""Short links, kept in memory."""

import secrets
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field
from time import time

DAY = 24 * 60 * 60


@dataclass
class Link:
    """An address behind a short code, with who made it and how it is used."""

    url: str
    created: float
    owner: str | None = None
    tags: frozenset[str] = field(default_factory=frozenset, compare=False)
    visits: int = 0


class Links:
    def __init__(
        self, store: MutableMapping[str, Link] | None = None, clock: Callable[[], float] = time
    ) -> None:
        self._links: MutableMapping[str, Link] = {} if store is None else store
        self._clock = clock

    def shorten(self, url: str, *, owner: str | None = None, tags: tuple[str, ...] = ()) -> str:
        """Store an address, and return the code that leads to it from now on."""
        code = secrets.token_urlsafe(4)
        self._links[code] = Link(url, created=self._clock(), owner=owner, tags=frozenset(tags))
        return code

    def resolve(self, code: str) -> str:
        """Return the address behind a code. Raises `KeyError` for an unknown one."""
        link = self._links[code]
        return link.url
'''
TESTS = """\
import unittest

from links import Links

URL = "https://example.com"


class LinksTest(unittest.TestCase):
    def test_round_trip(self):
        links = Links()
        code = links.shorten(URL)
        self.assertEqual(links.resolve(code), URL)
"""
HISTORY = (
    (216, "chore: start the project", {"README.md": "# Shortlink\n", ".gitignore": "__pycache__/\n"}),
    (190, "feat: shorten and resolve links", {"links.py": LINKS}),
    (120, "test: cover the round trip", {"test_links.py": TESTS}),
    (50, "build: add the package metadata", {"pyproject.toml": '[project]\nname = "shortlink"\n'}),
    *(
        (48 - 3 * number, subject, {"CHANGES.md": f"- {subject}\n"})
        for number, subject in enumerate(
            (
                "feat: let callers pass their own store, such as a shelf on disk",
                "refactor: take the clock as an argument so that tests can move it",
                "feat: record who owns each link",
                "fix: do not compare tags when checking two links for equality",
                "ci: run the tests on Python 3.11, 3.12 and 3.13",
            )
        )
    ),
    (26, "docs: say what it is for", {"README.md": "# Shortlink\n\nA tiny link shortener.\n"}),
)


def create(folder):
    repo = Repository.create(folder, commit=False)
    for hours_ago, subject, files in HISTORY:
        for name, content in files.items():
            repo.write(name, content)
        repo.git("add", ".")
        moment = f"{int(time.time()) - hours_ago * 3600} +0000"
        dated = os.environ | {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
        subprocess.run(["git", "commit", "-qm", subject], cwd=folder, env=dated, check=True)
    repo.add_remote()
    return repo


def _read(path):
    return "read_file", {"path": path}


def _edit(path, old, new):
    return "edit_file", {"path": path, "old_string": old, "new_string": new}


COUNT_VISITS = (
    "Count the visits to each link",
    ScriptedAnswer(
        calls=[
            _read("links.py"),
            _edit("links.py", "        return link.url", "        link.visits += 1\n        return link.url"),
        ]
    ),
    ScriptedAnswer("`resolve` now counts each visit."),
)
VALIDATE = (
    "Only accept http and https addresses",
    ScriptedAnswer(
        calls=[
            _edit(
                "links.py",
                "        code = secrets",
                '        if not url.startswith(("http://", "https://")):\n'
                '            raise ValueError(f"not a web address: {url}")\n'
                "        code = secrets",
            )
        ]
    ),
    ScriptedAnswer("Anything else now raises `ValueError`."),
)
EXPIRE = (
    "Let links expire after 30 days, and test it",
    ScriptedAnswer(
        "Each link knows when it was made, so `resolve` can check its age.",
        [
            _read("test_links.py"),
            _edit(
                "links.py",
                "code: str) -> str:",
                "code: str, *, max_age: float = 30 * DAY) -> str:",
            ),
            _edit(
                "links.py",
                "        link = self._links[code]\n",
                "        link = self._links[code]\n"
                "        if (age := self._clock() - link.created) > max_age:\n"
                '            raise KeyError(f"{code} has expired: it is {age / DAY:.0f} days old")\n',
            ),
            _edit(
                "test_links.py",
                "resolve(code), URL)\n",
                "resolve(code), URL)\n"
                "        with self.assertRaises(KeyError):\n"
                "            links.resolve(code, max_age=0)\n",
            ),
        ],
    ),
    ScriptedAnswer(calls=[("run_command", {"command": "python3 -m unittest"})]),
    ScriptedAnswer("An old link now raises `KeyError`, **just like an unknown one**."),
)
DOCUMENT = (
    "Show how to use it in the README",
    ScriptedAnswer(
        calls=[
            _read("README.md"),
            _edit(
                "README.md",
                "shortener.\n",
                'shortener.\n\n    code = Links().shorten("https://example.com")\n',
            ),
        ]
    ),
    ScriptedAnswer("The README now has an example."),
)
SHORTEN = (
    "Make the codes shorter",
    ScriptedAnswer(calls=[_read("links.py"), _edit("links.py", "token_urlsafe(4)", "token_urlsafe(3.5)")]),
    ScriptedAnswer("Codes are now a little shorter."),
    ScriptedAnswer("The number of bytes has to be whole.", [_edit("links.py", "urlsafe(3.5)", "urlsafe(3)")]),
    ScriptedAnswer("A code now has four characters."),
)
EXPLAIN = (
    "/ask How likely is it that two codes collide?",
    ScriptedAnswer(calls=[_read("links.py")]),
    ScriptedAnswer(
        "A code holds **32 random bits**, and `shorten` does not check for a clash.\n\n"
        "| Links | Chance of a clash |\n|---|---|\n| 1,000 | 0.01% |\n| 77,000 | 50% |\n\n"
        "A loop would rule it out:\n\n"
        "```python\nwhile code in self._links:\n    code = secrets.token_urlsafe(4)  # draw again\n```"
    ),
)
PLAN = (
    "/plan Keep the links of @links.py in SQLite",
    ScriptedAnswer(calls=[_read("test_links.py")]),
    ScriptedAnswer(
        "1. Give `Links` a `path`, by default `:memory:`, and a `links` table.\n"
        "2. Make `shorten` and `resolve` query it, with their signatures unchanged.\n"
        "3. Test in `test_links.py` that a link outlives its `Links`.\n"
        "4. Run `python3 -m unittest`.\n\n"
        "**Open question:** should expired links be deleted?"
    ),
)
_STEPS = (
    ("Read how links are kept", "completed"),
    ("Find what relies on the dictionary", "in_progress"),
    ("Move shorten and resolve to SQLite", "pending"),
    ("Test that links outlive a restart", "pending"),
)
_TASKS = (
    "Which code reaches into Links._links?",
    "What do the tests assume of Links?",
    "Which Python is needed?",
)
CHECKLIST = (
    ScriptedAnswer(
        calls=[("update_plan", {"plan": [{"step": text, "status": now} for text, now in _STEPS]})]
    ),
    ScriptedAnswer("First, what a database would break.", [("delegate", {"task": task}) for task in _TASKS]),
)
FIRST_STEP_OF_HELPER = {
    _TASKS[0]: ScriptedAnswer(calls=[("search", {"pattern": "_links"})]),
    _TASKS[1]: ScriptedAnswer(calls=[_read("test_links.py")]),
    _TASKS[2]: ScriptedAnswer(calls=[_read("pyproject.toml")]),
}
LIST_LINKS = (
    "List all links",
    ScriptedAnswer(
        "`Links` keeps them in a dictionary, so a listing needs no new state.",
        [
            _read("links.py"),
            _edit(
                "links.py",
                "    def resolve(",
                "    def all(self) -> dict[str, str]:\n"
                "        return {code: link.url for code, link in self._links.items()}\n\n"
                "    def resolve(",
            ),
        ],
    ),
    ScriptedAnswer("`all` returns each code with its address."),
)
RUN_TESTS = ("Run the tests", ScriptedAnswer(calls=[("run_command", {"command": "python3 -m unittest"})]))
# What the weak model answers, by a word that it is shown. The first match wins.
SUBJECTS = (
    ("addresses\nLet links expire", "feat: check addresses, and expire links"),
    ("List all links", "feat: list all links"),
    ("codes shorter", "feat: shorten the codes"),
    ("Show how to use", "docs: add a usage example"),
    ("Let links expire", "feat: expire links after 30 days"),
    ("Only accept", "feat: reject addresses that are not http"),
    ("Count the visits", "feat: count visits"),
    ("", "docs: reword the module's summary"),
)


def subject(messages):
    shown = messages[-1]["content"]
    return ScriptedAnswer(next(line for word, line in SUBJECTS if word in shown))


# An attached agent's day: each prompt, the closing reply, and the changes as path, old text and new text.
DAY = (
    (
        "Count the visits to each link",
        "",
        ("links.py", "        return link.url", "        link.visits += 2\n        return link.url"),
    ),
    (
        "Add a way to delete a link",
        "",
        (
            "links.py",
            "    def resolve(",
            "    def delete(self, code):\n        del self._links[code]\n\n    def resolve(",
        ),
    ),
    ("it counts each visit twice", "", ("links.py", "visits += 2", "visits += 1")),
    (
        "don't fail on an unknown code",
        "",
        ("links.py", "del self._links[code]", "self._links.pop(code, None)"),
    ),
    (
        "yes",
        "I've made the codes two characters longer.",
        ("links.py", "token_urlsafe(4)", "token_urlsafe(6)"),
    ),
    ("test the delete", "", ("test_delete.py", "", 'from links import Links\n\nLinks().delete("unknown")\n')),
)
