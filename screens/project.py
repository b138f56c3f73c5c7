"""The project in the pictures, and what the scripted model does to it.

The code is that of the installed `rich` package, copied into a scratch repository with a made-up history.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

import rich

from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.repository import Repository

PROMPT, FILESIZE, RULE = "rich/prompt.py", "rich/filesize.py", "rich/rule.py"
# Each commit after the first adds one of these modules.
HISTORY = (
    ("filesize", "feat: format file sizes with SI prefixes"),
    ("rule", "feat: draw a horizontal rule, with a title that can be aligned"),
    ("prompt", "feat: ask for text, numbers and confirmations"),
    ("spinner", "feat: add spinners"),
    ("status", "feat: show a spinner beside a message while work goes on"),
    ("tree", "feat: render trees with guide lines"),
    ("layout", "feat: divide the terminal into rows and columns of a fixed height"),
    ("json", "feat: pretty-print JSON"),
    ("logging", "feat: add a logging handler that highlights its messages"),
    ("diagnose", "feat: report what the terminal supports"),
)
TESTS = """\
import unittest

from rich.prompt import Confirm


class ConfirmTest(unittest.TestCase):
    def test_whole_words(self):
        self.assertTrue(Confirm().process_response("Yes"))
        self.assertFalse(Confirm().process_response(" no "))
"""


def create(folder):
    repo = Repository.create(folder, commit=False)
    shutil.copytree(Path(rich.__file__).parent, folder / "rich", ignore=shutil.ignore_patterns("__pycache__"))
    repo.write(".gitignore", "__pycache__/\n")
    commits = [([".", *(f":!rich/{module}.py" for module, _ in HISTORY)], "feat: add the console")]
    commits += [([f"rich/{module}.py"], subject) for module, subject in HISTORY]
    for number, (paths, subject) in enumerate(commits):
        repo.git("add", *paths)
        moment = f"{int(time.time()) - (len(commits) - number) * 7 * 3600} +0000"
        dated = os.environ | {"GIT_AUTHOR_DATE": moment, "GIT_COMMITTER_DATE": moment}
        subprocess.run(["git", "commit", "-qm", subject], cwd=folder, env=dated, check=True)
    repo.add_remote()
    return repo


# A change is a path, the old text and the new text. A new file has no old text.
_STRIP = "        value = value.strip().lower()\n"
WHOLE_WORDS = (PROMPT, _STRIP, _STRIP + '        value = {"yes": "y", "no": "n"}.get(value, value)\n')
MORE_WORDS = (PROMPT, '"no": "n"}', '"true": "y", "no": "n", "false": "n"}')
NEW_ERROR = (PROMPT, "Please enter Y or N", "Please enter yes or no")
NEW_TEST = ("test_prompt.py", "", TESTS)
NEGATIVE_SIZES = (
    FILESIZE,
    '    if size == 1:\n        return "1 byte"\n',
    "    if size < 0:\n"
    '        raise ValueError(f"a file size cannot be negative, but got {size}")\n'
    '    if size == 1:\n        return "1 byte"\n',
)
BINARY_SIZES = (
    FILESIZE,
    "def decimal(\n",
    'def binary(size: int, *, precision: int = 1, separator: str = " ") -> str:\n'
    '    """Convert a filesize to a string (powers of 1024, IEC prefixes)."""\n'
    '    suffixes = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB", "ZiB", "YiB")\n'
    "    return _to_str(size, suffixes, 1000, precision=precision, separator=separator)\n"
    "\n\ndef decimal(\n",
)
RIGHT_BASE = (FILESIZE, "suffixes, 1000, precision", "suffixes, 1024, precision")
RULE_REPR = (RULE, '{self.characters!r})"', '{self.characters!r}, align={self.align!r})"')
# What the user changes by hand.
OWN_WORDING = (PROMPT, "A yes / no confirmation prompt.", "A prompt that is answered with yes or no.")
OWN_REPR = (RULE, "Rule({self.title!r}", "Rule(title={self.title!r}")
OWN_ALIGN = (RULE, "invalid value for align", "unknown alignment")
OWN_EXAMPLE = (FILESIZE, "A string containing a abbreviated", "A string containing an abbreviated")


def changed(repo, path, old, new):
    """Return a file's text after a change."""
    assert not old or old in repo.read(path), f"This release of rich has no {old!r} in {path}."
    return repo.read(path).replace(old, new) if old else new


def _calls(*changes):
    reads = [("read_file", {"path": path}) for path in dict.fromkeys(path for path, old, _ in changes if old)]
    return reads + [
        ("edit_file", {"path": path, "old_string": old, "new_string": new})
        if old
        else ("write_file", {"path": path, "content": new})
        for path, old, new in changes
    ]


_RUN_TESTS = ScriptedAnswer(calls=[("run_command", {"command": "python3 -m unittest -q test_prompt"})])
# The built-in agent's turns: a prompt, and then the model's answers.
REFUSE_NEGATIVE = (
    "Refuse negative file sizes",
    ScriptedAnswer(calls=_calls(NEGATIVE_SIZES)),
    ScriptedAnswer("A negative size now raises `ValueError`."),
)
ADD_BINARY = (
    "Add binary sizes",
    ScriptedAnswer(
        "`_to_str` takes any base, so `binary` only has to name its units.", _calls(BINARY_SIZES, RIGHT_BASE)
    ),
    ScriptedAnswer("`binary(2048)` gives `2.0 KiB`."),
)
ACCEPT_WORDS = (
    "Let Confirm take yes and no",
    ScriptedAnswer(
        "`Confirm` knows only `y` and `n`, so I will map the words to those.",
        _calls(WHOLE_WORDS, NEW_ERROR, NEW_TEST),
    ),
    _RUN_TESTS,
    ScriptedAnswer("Both words now work, **in any case**."),
)
SHOW_ALIGNMENT = (
    "Show the alignment of a rule",
    ScriptedAnswer(calls=_calls(RULE_REPR)),
    ScriptedAnswer("A rule's `repr` now has its alignment."),
)
RUN_TESTS = ("Run the tests", _RUN_TESTS)
# What the weak model answers, by words that it is shown. The first match wins.
SUBJECTS = (
    ("Show the alignment", "feat: show a rule's alignment in its repr"),
    ("Let Confirm", "feat: accept yes and no in Confirm"),
    ("Add binary", "feat: format sizes in powers of 1024"),
    ("Refuse negative", "fix: refuse negative file sizes"),
    ("", "docs: reword Confirm's summary"),
)


def subject(messages):
    shown = messages[-1]["content"]
    return ScriptedAnswer(next(line for words, line in SUBJECTS if words in shown))


# An attached agent's day: each prompt, the closing reply, and the changes.
DAY = (
    ("Add binary file sizes, such as KiB", "", BINARY_SIZES),
    ("Let Confirm take yes and no", "", WHOLE_WORDS),
    ("a KiB is 1024 bytes", "", RIGHT_BASE),
    ("also true and false", "", MORE_WORDS),
    ("yes", "I've added the alignment to a rule's repr.", RULE_REPR),
    ("Test the new answers", "", NEW_TEST),
)
