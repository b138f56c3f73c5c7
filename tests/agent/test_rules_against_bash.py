"""Generated command lines, judged by the rules and then run by bash with programs that only log their words.

For a long run: BASH_LINES=50000 BASH_SEED=3 uv run pytest --timeout=0 tests/agent/test_rules_against_bash.py
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from oxide_tui.agent.rules import PermissionRules, ToolUse
from oxide_tui.config.table import PermissionSettings
from tests.support.programs import needs

LINES, SEED = int(os.environ.get("BASH_LINES", 600)), int(os.environ.get("BASH_SEED", 1))
# No piece holds a slash, so that whatever a line writes stays in its folder.
WORDS = (
    *(
        "a",
        "-f",
        "==",
        "=~",
        "===",
        "==a",
        "=",
        "!=",
        "!",
        "'a b'",
        '"a b"',
        "a\\ b",
        "\\;",
        "\\#",
        "a#b",
        "$x",
        '"$x"',
        "${x}",
    ),
    *("$", "$'a\\'b'", "$'\\\\'", "{}", "{a,b}", "[", "]", "[[", "]]", "}", "{", "1", "é", "''", "x=1", "--"),
    *("'; bad a'", '"; bad a"', "do", "in", "\\\n", '$"a"', "*", "$#", "$$", "\\\\", '"\\\\"', "$((1))", "-"),
)
BAD = (
    "bad",
    "'bad'",
    'b"a"d',
    "\\bad",
    "b\\ad",
    "$'bad'",
    "$'\\x62ad'",
    "$'b\\141d'",
    '$"bad"',
    "b''ad",
    "ba${x}d",
)
PUSH = (
    "push",
    "'push'",
    "$'pus\\x68'",
    "p\\ush",
    "{push,a}",
    "${x:-push}",
    "$x push",
    "$(echo push)",
    "pu''sh",
)
REDIRECTS = (
    ">out",
    "2>&1",
    "> out",
    ">>out",
    "<in",
    "&>out",
    ">&2",
    "2>&-",
    "<<<a",
    "<<< a",
    "3<in",
    ">|out",
)
JOINTS = ("; ", "\n", " && ", " || ", " | ", " & ", ";", "\n\n", " # a\n", " |& ", " &&\n", " \\\n; ", "|")
FRAMES = (
    *("(@)", "{ @; }", "ok $(@)", 'ok "$(@)"', "ok `@`", "ok <(@)", "x=$(@)", "! @", "time @", "x=1 @"),
    *("if @; then @; fi", "for i in a; do @; done", "case a in a) @;; esac", "ok ${x:-$(@)}", "ok >$(@)out"),
    *(
        "env @",
        "command @",
        "env -u x @",
        "exec @",
        "xargs @",
        "nice -n 1 @",
        "time { @; }",
        "[[ a == $(@) ]]",
    ),
    *(
        "eval %",
        "bash -c %",
        "bash -ec -- %",
        "bash -o pipefail -c %",
        "trap % EXIT",
        "trap -- % 0",
        "eval @",
    ),
    *("bash <<E\n@\nE\n@", "bash -s <<'E'\n@\nE\n", "bash <<< %", "echo % | bash", ". <(echo %)", "env -S %"),
    *(
        "ok <<E\n@\nE\n@",
        "ok <<'E'\n$(@)\nE\n@",
        "ok <<E\n$(@)\nE\n",
        "ok <<-E\n\ta\n\tE\n@",
        "ok <<E | @\na\nE\n",
    ),
    *(
        "ok <<E && @\nEa\n E\nE\n@",
        "ok \"${x:-'$(@)'}\"",
        "[ a = a ] && @",
        "export x=a\n@",
        "ok $(( $(@) ))",
    ),
)
SIGNS = (*"\n\n \t;&|()<>'\"`\\#${}=!-", "\\\n", "==", "<<", "$(", "E")


def simple_command(dice):
    words = dice.choices((["ok"], [dice.choice(BAD)], ["tool", dice.choice(PUSH)], ["tool"]), (6, 1, 1, 1))[0]
    words += dice.choices(WORDS, k=dice.randrange(3))
    if dice.random() < 0.3:
        words.insert(dice.randrange(len(words) + 1), dice.choice(REDIRECTS))
    return " ".join(words)


def command(dice, depth):
    if not depth or dice.random() < 0.25:
        return simple_command(dice)
    if dice.random() < 0.5:
        return command(dice, depth - 1) + dice.choice(JOINTS) + command(dice, depth - 1)

    def filled(sign):
        inner = command(dice, depth - 1) if sign in "@%" else sign
        return "'" + inner.replace("'", "'\\''") + "'" if sign == "%" else inner

    return "".join(map(filled, dice.choice(FRAMES)))


def generated(dice):
    line = command(dice, dice.randint(1, 2))
    for _ in range(dice.choice((0, 0, 1, 2))):  # slips of the hand find what no grammar would write
        at = dice.randrange(len(line) + 1)
        line = line[:at] + dice.choice(("", *SIGNS)) + line[at + dice.randrange(2) :]
    return line


@pytest.fixture
def ran_by_bash(tmp_path):
    programs, work = tmp_path / "programs", tmp_path / "work"
    programs.mkdir()
    work.mkdir()
    (work / "in").touch()
    for name in ("ok", "bad", "tool"):
        (programs / name).write_text(f'#!/bin/sh\nprintf "%s\\0" "{name} $* " >&9\n')
        (programs / name).chmod(0o755)
    for name in ("bash", "env", "xargs", "nice"):
        (programs / name).symlink_to(shutil.which(name))

    def run(line):
        # The log is a pipe, so reading it waits for whatever the line left in the background.
        start = [programs / "bash", "-c", 'exec bash -c "$0" 9>&1 >/dev/null 2>&1', line]
        options = {"cwd": work, "env": {"PATH": str(programs)}, "stdin": subprocess.DEVNULL, "timeout": 20}
        return subprocess.run(start, stdout=subprocess.PIPE, **options).stdout.decode(errors="replace")

    return run


def verdict(line, **lists):
    return (
        PermissionRules(PermissionSettings(**lists), Path("/"), Path("/"))
        .judge(ToolUse("run_command", line))
        .verdict
    )


@needs("bash")
def test_bash_runs_nothing_that_is_denied_and_only_what_is_allowed(ran_by_bash):
    dice, wrong, passed = random.Random(SEED), [], 0
    deny = "run_command(bad *)", "run_command(tool push *)"
    for line in (generated(dice) for _ in range(LINES)):
        forbidden = ("bad ", "tool push ") * (verdict(line, allow=("run_command",), deny=deny) == "allow")
        forbidden += ("bad ", "tool ") * (verdict(line, allow=("run_command(ok *)",)) == "allow")
        if forbidden:
            passed += 1
            wrong += [line for ran in ran_by_bash(line).split("\0") if ran.startswith(forbidden)][:1]
    assert not wrong, "\n".join(map(repr, sorted(wrong, key=len)[:40]))
    assert passed > LINES / 5, "asking about everything is no answer"
