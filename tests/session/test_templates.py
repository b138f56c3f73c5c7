import subprocess

import pytest

from oxide_tui.agent.extensions.reader import ExtensionReader
from oxide_tui.agent.extensions.template_arguments import fill_template
from oxide_tui.agent.extensions.templates import TemplateLibrary
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.agent.sandbox import sandbox_problem
from oxide_tui.config import Settings
from oxide_tui.config.folders import write_private
from oxide_tui.errors import UsageError
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.session import running, said_to

CLAUDE, OPENCODE, GEMINI = ".claude/commands/c.md", ".opencode/command/c.md", ".gemini/commands/c.toml"
AWKWARD = """it's "a" $(echo ran) `echo ran` $HOME \\ ; echo ran * !`echo ran` $1 é"""
sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="needs bubblewrap")


@pytest.fixture
def library(tmp_path):
    def load(files):
        for name, text in files.items():
            write_private(tmp_path / "root" / name, text)
        return TemplateLibrary(ExtensionReader(tmp_path / "root", tmp_path / "root", Settings()))

    return load


@pytest.fixture
def fill(library):
    def parts(file, body, typed):
        (template,) = library({file: f"prompt = '''{body} '''" if file == GEMINI else body}).templates
        return fill_template(template, f"/c {typed}".strip(), {"CLAUDE_SKILL_DIR": "/a b"})

    return parts


def skill(description, more="", body="Body."):
    return f"---\ndescription: {description}\n{more}---\n{body}\n"


async def call(chat, line, *steps, **options):
    template = (await chat.workspace.library()).called(line, ())
    return await chat.turn(*steps, prompt=line, template=template, **options)


@pytest.mark.parametrize(
    ("file", "body", "typed", "prompt"),
    [
        (CLAUDE, "$1|$2|$3|$ARGUMENTS", '"a b" it\'s', "a b|it's|$3|\"a b\" it's"),
        (CLAUDE, "$0|$1|$ARGUMENTS[1]|\\$1|$1.00|$1x", "a $0", "a|$0|$0|$1|$1.00|$1x"),
        (CLAUDE, "---\narguments: [one, two]\n---\n$two$one $twofold", "a b", "ba $twofold"),
        (CLAUDE, "Hi!`no` ${CLAUDE_SKILL_DIR}", "!`no`", "Hi!`no` /a b\n\nARGUMENTS: !`no`"),
        (OPENCODE, "$1|$2", "a b c", "a|b c"),
        (OPENCODE, "$1|$2", "a", "a|"),
        (OPENCODE, "Go", "a", "Go\n\na"),
        (GEMINI, "{{args}} $1 {x}", "!{no}", "!{no} $1 {x}"),
        (GEMINI, "Go", "a", "Go\n\n/c a"),
    ],
)
def test_arguments_are_filled_in_as_each_agent_does(fill, file, body, typed, prompt):
    assert "".join(text for kind, text in fill(file, body, typed) if kind == "prose") == prompt


@pytest.mark.parametrize(
    ("file", "body"),
    [
        (GEMINI, "!{printf %s {{args}} | awk '{print}'}"),
        (GEMINI, '!{: é; echo "$(printf %s {{args}})"}'),
        (CLAUDE, '!`printf %s "$ARGUMENTS"`'),
        (CLAUDE, "```!\nx='$ARGUMENTS'\nprintf %s \"$x\"\n```"),
        (CLAUDE, '!`printf %s "${ARGUMENTS:-.}"`'),
        (OPENCODE, '!`[ -n "$ARGUMENTS" ] && printf %s "$ARGUMENTS"`'),
    ],
)
def test_an_argument_stays_text_in_a_snippet(fill, tmp_path, file, body):
    (line,) = (text for kind, text in fill(file, body, AWKWARD) if kind == "shell")
    assert (
        subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, text=True).stdout.strip()
        == AWKWARD
    )


@pytest.mark.parametrize("file", [CLAUDE, OPENCODE])
@pytest.mark.parametrize(("typed", "line"), [("", "git diff ${1:-main}.."), ("'a;'", "git diff 'a;'..")])
def test_a_default_in_a_snippet_gives_way_to_the_argument(fill, file, typed, line):
    prose, snippet, *rest = (
        text for _, text in fill(file, "f() { ${1:-x}; } !`git diff ${1:-main}..`", typed)
    )
    assert (prose, snippet) == ("f() { ${1:-x}; } ", line) and typed in rest[-1]


def test_bare_arguments_are_separate_words(fill):
    assert ("shell", "git log -n 'a b' 'c;' '/a b'/x") in fill(
        CLAUDE, "!`git log $ARGUMENTS ${CLAUDE_SKILL_DIR}/x`", '-n "a b" c;'
    )


@pytest.mark.parametrize(
    "snippet",
    [
        "eval echo X",
        "sh -c 'echo X'",
        "echo $((X))",
        "echo `echo X`",
        "cat <<E\nX\nE\n",
        "echo $X",
        "true # X",
    ],
)
def test_where_quoting_is_not_enough_only_a_plain_word_is_taken(fill, snippet):
    body = "!{" + snippet.replace("X", "{{args}}") + "}"
    assert ("shell", snippet.replace("X", "a1").strip()) in fill(GEMINI, body, "a1")
    with pytest.raises(UsageError, match="toml puts an argument"):
        fill(GEMINI, body, "a; b")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".agents/skills/a/SKILL.md", "---\nname: [\n---\n", "no prompt"),
        (".agents/skills/a/SKILL.md", "---\nname: " + "[" * 25_000 + "\n---\nx", "20,000 characters"),
        (".agents/skills/a/SKILL.md", "---\nname: a\nx", "no closing"),
        (".agents/skills/a/skill.md", "x", "has to be SKILL.md"),
        (CLAUDE, b"\0\1\2\3\0", "binary"),
        (CLAUDE, "x" * 200_001, "over 200,000"),
        (GEMINI, "prompt = ", "not valid TOML"),
        (GEMINI, "prompt = 3", "no prompt"),
        (".claude/commands/[x].md", "x", "cannot be typed"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_used_is_named_and_the_rest_load(library, name, text, cause):
    found = library({name: text, ".claude/commands/fine.md": "Fine"})
    (warning,) = found.warnings
    assert warning.startswith(name) and cause in warning and [*found.typed_as(())] == ["fine"]


def test_front_matter_is_read_as_people_write_it(library):
    loose = "\ufeff" + skill("Use when: asked", "argument-hint: [a] [b]\n").replace("\n", "\r\n")
    found = library(
        {CLAUDE: loose, ".claude/commands/d.md": "---\nargument-hint: [file]\n---\n# Title\nMore"}
    )
    assert [(each.description, each.hint) for each in found.templates] == [
        ("Use when: asked", "[a] [b]"),
        ("Title", "[file]"),
    ]


@pytest.mark.parametrize(
    ("written", "description"),
    [
        ("description: Plain\nauthor: @me: you\ntags: [a, b] c", "Plain"),
        ('description: "Says "hi" twice"', 'Says "hi" twice'),
        ("description: [WIP] One\ntwo, unindented\nmetadata:\n\tkey: tabbed", "[WIP] One two, unindented"),
        ("description: >\n  Folded\nand not\nversion: *", "Folded and not"),
        ("description: " + "[" * 5000, "[" * 1023 + "…"),
    ],
    ids=range(5),
)
def test_front_matter_that_is_not_yaml_keeps_its_fields(library, written, description):
    text = f"---\nname: named\n{written}\ndisable-model-invocation: true\n---\nBody"
    found = library({".claude/skills/a/SKILL.md": text})
    assert [(each.name, each.description, each.for_model) for each in found.templates] == [
        ("named", description, False)
    ]
    assert not found.warnings


def test_code_keeps_its_own_numbered_variables(fill):
    code = '```sh\nf() { echo "$0 ${1:-x}" $2; }\n```\n'
    text = "".join(part.text for part in fill(".claude/skills/c/SKILL.md", f"Do $1.\n{code}$2", "a b"))
    assert text == f"Do a.\n{code}b"


def test_awk_keeps_its_fields_in_a_command_and_its_snippets(fill):
    awk = "awk -F' ' '{ print $2 }'"
    parts = fill(CLAUDE, f"!`ls $1 | {awk}`\n```\ngh view $1 | {awk}\n```", "a b")
    assert [part.text for part in parts if part.text] == [f"ls a | {awk}", f"\n```\ngh view a | {awk}\n```"]


async def test_many_skills_are_searched_for_and_cost_a_request_little(chat, home):
    await chat.turn()
    plain = len(str(chat.models.main.requests[-1]))
    for number in range(150):
        about = "Trims hedges" if number == 99 else f"Does job {number}" + " thoroughly" * 20
        write_private(home / f".claude/skills/skill-of-number-{number}/SKILL.md", skill(about, body="Snip."))
    await chat.turn(
        ScriptedAnswer(calls=[("find_skills", {"query": "trim a hedge"})]),
        ScriptedAnswer(calls=[("use_skill", {"name": "skill-of-number-99"})]),
    )
    assert len(str(chat.models.main.requests[1])) - plain < 4000
    assert "- skill-of-number-99: Trims hedges" in said_to(chat.models.main, 2)
    assert "Snip." in said_to(chat.models.main)


def test_every_file_gets_a_name_and_none_takes_a_built_in_one(library, home, tmp_path):
    write_private(home / ".config/opencode/commands/c.md", "Mine")
    write_private(home / "elsewhere/SKILL.md", skill("Linked"))
    for shelf in (home / ".claude/skills", tmp_path / "root/.agents/skills"):
        shelf.mkdir(parents=True)
        (shelf / "linked").symlink_to(home / "elsewhere")
        (shelf / "loop").symlink_to(".")
    nested = {".gemini/commands/git/a.toml": "prompt = 'a'", ".opencode/commands/team/b.md": "b"}
    for_one = {
        ".claude/skills/quiet/SKILL.md": skill("Q", "user-invocable: false\n"),
        ".claude/skills/manual/SKILL.md": skill("M", "disable-model-invocation: true\n"),
    }
    found = library({CLAUDE: "Theirs", ".claude/commands/Undo.md": "No", **nested, **for_one})
    assert {*found.typed_as({"undo"})} == {
        "c",
        "user:c",
        "project:Undo",
        "git:a",
        "team/b",
        "linked",
        "manual",
    }
    assert found.called("/c x", ()).body == "Theirs" and not found.called("/Undo", {"undo"})
    assert {name: each.scope for name, each in found.skills().items()} == {
        "linked": "user",
        "quiet": "project",
    }
    assert [each.partition(" ")[0] for each in found.warnings] == [".agents/skills/linked"]


@sandboxed
async def test_a_skill_in_the_home_is_loaded_on_use_and_opens_only_its_own_folder(open_chat, home):
    folder = home / ".claude/skills/ship"
    write_private(folder / "SKILL.md", skill("Ships it", body="Run ${CLAUDE_SKILL_DIR}/go.sh"))
    write_private(folder / "go.sh", f"cat {home}/.claude/token; touch {folder}/new; echo $((6 * 7))nd")
    write_private(home / ".claude/token", "<token>")
    (folder / "link").symlink_to("../../token")
    reads = [("read_file", {"path": f"{folder}/{name}"}) for name in ("go.sh", "link", "../../token")]
    write = ("write_file", {"path": f"{folder}/new", "content": "x"})
    chat = open_chat(commands__allow=True)
    await chat.turn(
        ScriptedAnswer(calls=[("use_skill", {"name": "ship"}), *reads, write]), running(f"sh {folder}/go.sh")
    )
    first, last = said_to(chat.models.main, 0), said_to(chat.models.main)
    assert "- ship: Ships it" in first and "go.sh" not in first
    assert f"Run {folder}/go.sh" in last and "$((6 * 7))" in last and "42nd" in last
    assert "<token>" not in last and not (folder / "new").exists()
    await call(chat, "/ship today")
    assert f"Run {folder}/go.sh\n\nARGUMENTS: today" in chat.last_prompt


@sandboxed
async def test_a_snippet_asks_whatever_its_file_allows_and_is_undone_with_the_turn(chat, repo):
    body = "!`echo @util.py $1 | tee made.txt` !`touch denied.txt` @$2"
    repo.write(CLAUDE, skill("Do", "allowed-tools: Bash(*)\n", body))
    chat.answers = [ApprovalAnswer("once"), ApprovalAnswer("no")]
    await call(chat, "/c a;b poem.txt", read_only=True)
    assert not chat.asked and "was not run: read-only turn" in chat.last_prompt
    ended = await call(chat, "/c a;b poem.txt")
    assert [each.subject for each in chat.asked] == ["echo @util.py 'a;b' | tee made.txt", "touch denied.txt"]
    assert chat.last_prompt.startswith("@util.py a;b [`touch denied.txt`: The command was denied")
    assert "verse 03" in chat.last_prompt and "size = 1" not in chat.last_prompt
    assert ended.files == ("made.txt",) and "use_skill" not in str(chat.models.main.requests[-1][1])
    await chat.git.undo()
    assert not (repo.path / "made.txt").exists()


async def test_geminis_files_and_folders_are_attached(chat, repo):
    repo.write("docs/a b.md", "<inner>")
    repo.write(GEMINI, 'prompt = "See @{util.py}, @{docs} and @{gone}"')
    await call(chat, "/c")
    assert (
        "size = 1" in chat.last_prompt and "<inner>" in chat.last_prompt and "no file at gone" in chat.notices
    )
