"""The table of evidence. Each span opens at second 100, and by default belongs to the turn `a`."""

import pytest

from oxide_tui.calls.command_effects import effects_of
from oxide_tui.git.recording.labels import ChangeEvidence, label
from oxide_tui.git.types.spans import Span

TURN, UNCERTAIN, USER = ("a", False), ("a", True), ("", False)


def span(kind="command", turn="a", **facts):
    return Span(f"call of {turn}", turn, kind, 100, **facts)


def finished(began=100, ended=160, **facts):
    return span(outcome="finished", began=began, ended=ended, **facts)


def saved(at, **facts):
    return ChangeEvidence(5, "src/app.py", at, **facts)


EDIT = {"kind": "edit", "paths": ["src", "src/app.py"]}
CASES = {
    "no span is open": (saved(130), [], USER),
    "the span closed before it": (saved(130), [finished(through=4)], USER),
    "the span opened after it": (saved(100), [finished(after=5)], USER),
    "it holds what a tool asked for": (saved(130), [span(**EDIT, fulfilled_by=[5])], TURN),
    "a tool that never ended, and other content": (saved(130), [span(**EDIT)], USER),
    "at a tool's dialog": (saved(110), [finished(159, **EDIT, fulfilled_by=[6])], USER),
    "a formatter that raced our hook": (saved(160), [finished(159, **EDIT, fulfilled_by=[4])], TURN),
    "the agent's hooks, before its next event": (saved(101), [finished(kind="hooks", ended=102)], TURN),
    "after the agent's next event": (saved(103), [finished(kind="hooks", ended=102)], USER),
    "a reformatting soon after": (saved(103, reformats=frozenset("a")), [span("hooks")], TURN),
    "a reformatting long after": (saved(130, reformats=frozenset("a")), [span("hooks")], USER),
    "at a command's dialog": (saved(110), [finished(159, asked=True, paths=["src"])], USER),
    "a moment before the command began": (saved(158), [finished(159, asked=True)], UNCERTAIN),
    "a denied command": (saved(100), [span(outcome="denied", paths=["src"])], USER),
    "a short command": (saved(102.5), [finished(ended=104)], TURN),
    "a long command names it": (saved(130), [finished(paths=["src/*.py"])], TURN),
    "at a long command's start": (saved(101), [finished()], TURN),
    "at its end": (saved(159.5), [finished()], TURN),
    "one of several at once": (saved(130, files_at_once=3), [finished()], TURN),
    "the command wrote it before": (saved(130, earlier_span="call of a"), [finished()], TURN),
    "alone in a long command": (saved(130), [finished()], UNCERTAIN),
    "a pull in a long test run": (saved(130, by_git=True, files_at_once=9), [finished()], UNCERTAIN),
    "a pull by the command": (saved(130, by_git=True), [finished(git_verbs=["pull"])], TURN),
    "a pull beside the sandbox": (saved(101, by_git=True), [finished(sandboxed=True)], USER),
    "interrupted, and named": (saved(100.5), [span(paths=["src"])], TURN),
    "interrupted, and seen to run": (saved(100.5), [span(began=100, ended=150)], TURN),
    "interrupted, with nothing known": (saved(100.5), [span()], UNCERTAIN),
    "after the interruption": (saved(151), [span(began=100, ended=150, paths=["src"])], USER),
    "a named removal that seems later": (
        saved(151, is_removal=True),
        [span(began=100, ended=150, paths=["src"])],
        UNCERTAIN,
    ),
    "another removal after it": (saved(151, is_removal=True), [span(began=100, ended=150)], USER),
    "approved, then interrupted": (saved(130), [span(asked=True, was_approved=True, ended=150)], UNCERTAIN),
    "a removal, and the answer is unknown": (saved(130, is_removal=True), [span(asked=True)], UNCERTAIN),
    "a dialog that was never answered": (saved(130), [span(asked=True)], USER),
    "the agent went on without it": (saved(102), [span(left_behind=101)], USER),
    "beside a background command": (saved(130), [span("background")], UNCERTAIN),
    "beside a server that has run for long": (saved(900), [span("background")], USER),
    "a wrapped program": (saved(130), [span("program")], TURN),
    "a hosted agent's idle time": (saved(130), [span("program", idle=[(120, 140)])], UNCERTAIN),
    "a hosted agent's long command": (saved(130), [span("program"), finished()], UNCERTAIN),
    "the clock jumped": (saved(-3500), [finished(clock_jumped=True)], TURN),
    "another session's interrupted call": (saved(101), [span(turn="b"), finished(ended=102)], TURN),
    "two short commands": (
        saved(101),
        [finished(turn="b", ended=102), finished(after=1, ended=102)],
        UNCERTAIN,
    ),
    "of which one names it": (saved(101), [finished(turn="b", ended=102), finished(paths=["src"])], TURN),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_gets_its_author(case):
    change, spans, expected = CASES[case]
    found = label(change, spans)
    assert (found.turn, found.uncertain) == expected


@pytest.mark.parametrize(
    ("command", "named", "endangered"),
    [
        ("rm -rf build 'a b'; sleep 60", "build|a b", "build|a b"),
        ("uv run pytest tests/test_a.py 2>/dev/null", "", ""),
        ("python tool.py out.csv", "out.csv", ""),
        ("cd web && sed -i.bak -e s/a/b/ x.js >> ../log", "web/s/a/b|web/x.js|log", None),
        ("sudo cp new old", "old", "old"),
        ("bash -lc 'echo 1 > one'", "one", "one"),
        ('rm -r ~/notes "$HOME/mail" $OTHER', "home/notes|home/mail", "home/notes|home/mail"),
        ("git clean -fdx", ".", "."),
        ("rm ~/{a,b{1,2}}.md '{c,d}'", "home/a.md|home/b1.md|home/b2.md|{c,d}", None),
        ('D=~/notes; export E="$D/old"; rm -r "${E}/a" \'$D\'', "home/notes/old/a|$D", None),
        ("D=notes; D=$(mktemp -d); rm -r $D/a", "", ""),
        ('for f in ~/a ~/b; do : > "$f.md"; done', "home/a.md|home/b.md", "home/a.md|home/b.md"),
        ('cd home && rm -rf "$PWD"', "home", "home"),
        ("find ~/notes -newer x | xargs -r rm", "home/notes|x", "home/notes"),
        ("curl -so x -o ~/.gitconfig", "x|home/.gitconfig", "home/.gitconfig"),
        ("git config --global user.name Sam", "home/.gitconfig", "home/.gitconfig"),
    ],
)
def test_a_command_line_says_what_it_writes(home, command, named, endangered):
    def relative(paths):
        return "|".join(path.removeprefix(str(home.parent)).lstrip("/") or "." for path in paths)

    effects = effects_of(command, str(home.parent))
    assert relative(effects.named) == named
    assert endangered is None or relative(effects.endangered) == endangered


@pytest.mark.parametrize(
    ("command", "only_moves"),
    [("git -C . stash apply && pytest", True), ("git pull && make", False), ("git commit -am x", False)],
)
def test_a_command_line_says_whether_git_only_moves_content(command, only_moves):
    assert effects_of(command, "/").only_moves == only_moves
