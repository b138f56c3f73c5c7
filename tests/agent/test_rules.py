from pathlib import Path

import pytest

from oxide_tui.agent.events import Notice
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.agent.rules import PermissionRules, ToolUse, denied_paths
from oxide_tui.config.table import PermissionSettings, SandboxSettings, Settings
from tests.support.programs import needs

ROOT = Path("/project")


def judge(use, **lists):
    return PermissionRules(PermissionSettings(**lists), ROOT, ROOT).judge(use)


def test_each_part_of_a_command_has_to_be_allowed():
    allowed = ("ls", "ls -l 'a; rm x'", "ls | wc -l", "(ls && ls) 2>&1", "ls $(ls)", "ls >/dev/null # rm")
    others = (
        *("lsof", "ls; rm x", "ls\nrm x", "ls & rm x", "ls | rm x", "ls || rm x", "ls $(rm x)", "ls `rm x`"),
        *('ls "$(rm x)"', "ls <(rm x)", "ls > x", "PATH=. ls", "ls <<E\n$(rm x)\nE", "ls ${x:-$(rm x)}"),
        *("ls() { rm x; }; ls", "if ls; then rm x; fi", "ls 'open", "ls \r rm", "$PROGRAM", "ls " * 40_000),
    )
    allow = "run_command(ls *)", "run_command(wc *)"
    verdicts = {
        line: judge(ToolUse("run_command", line), allow=allow).verdict for line in (*allowed, *others)
    }
    assert verdicts == dict.fromkeys(allowed, "allow") | dict.fromkeys(others, "none")


def test_a_denied_command_is_found_however_it_is_spelled_and_what_cannot_be_parsed_asks():
    denied = ("rm x", "ls && rm x", "echo $(rm x)", "/bin/rm x", "'rm' x", "A=1 rm x", "sudo rm x")
    expected = dict.fromkeys((*denied, "bash -c 'rm x'", "ls | xargs rm -f"), "deny")
    expected |= {"echo rm x": "allow", "echo 'open": "ask", "$PROGRAM x": "ask", "git push -f": "ask"}
    lists = {"allow": ("run_command",), "ask": ("run_command(git push *)", "run_command(rm *)")}
    lists["deny"] = ("run_command(rm *)",)
    assert {line: judge(ToolUse("run_command", line), **lists).verdict for line in expected} == expected


@pytest.mark.parametrize(
    ("verdict", "lines"),
    {
        "deny": (
            *(
                "echo == Cleanup ==\nrm notes.md",
                "git >/dev/null push",
                "ls && git 2>&1 push -f",
                ">out rm x",
            ),
            *(
                "$'rm' x",
                "$'\\x72m' x",
                "git $'push'",
                "bash <<E\nrm x\nE",
                "sh <<< 'rm x'",
                "trap 'rm x' EXIT",
            ),
            *("sudo -u me env A=1 timeout 5 rm x", "find . -exec rm {} +", "bash -o pipefail -c 'rm x'"),
        ),
        "ask": (
            *("echo rm x | sh", "git $ACTION", "git {push,}", "echo push | xargs git", "env $PROGRAM"),
            *("time { rm x; }", 'eval "$CODE"', "source <(echo rm x)", "printf -v 'a[$(rm x)]' 1"),
        ),
        "allow": (
            *("echo == Done ==\nls", "git log $RANGE", "ls *.py 2>/dev/null | wc -l", "command -v bash"),
            *("cat > a.py <<'E'\nrm = `x`\nE\npython a.py", "python - <<E\nprint(1)\nE", "bash build.sh $X"),
            *(
                'for f in *.py; do echo "${f%.py}"; done',
                "pytest \\\n  -q",
                'find "$D" -name rm',
                "[ $a == b ]",
            ),
            *('A="$(pwd)/x" make -j$(nproc)', "grep -l a * | xargs -I{} wc {}", ". .venv/bin/activate && ls"),
            *(
                "sed -i 's/a[0-9]$/b/' x",
                'grep -E "^(a|b)$" x',
                "export A=$B:c; echo $((1 + 2))",
                "echo {1..3}",
            ),
            *("cat <<'E' > a\n  indented\nE", "if [[ -f a && $b =~ ^c ]]; then ls; fi", 'echo "a $b c" # d'),
        ),
    }.items(),
)
def test_rules_read_a_line_as_bash_does(verdict, lines):
    lists = {"allow": ("run_command",), "deny": ("run_command(rm *)", "run_command(git push *)")}
    verdicts = {line: judge(ToolUse("run_command", line), **lists).verdict for line in lines}
    assert verdicts == dict.fromkeys(lines, verdict)


def test_the_rule_on_offer_allows_the_command_and_is_no_blank_cheque():
    expected = {
        "pytest -q tests": ("pytest *",),
        "git status -s | wc -l": ("git status *", "wc *"),
        "uv run pytest -x": ("uv run pytest *",),
        "python3 -m unittest": ("python3 -m unittest *",),
        "python3 fix.py": ("python3 fix.py",),
        "rm -r build": ("rm -r build",),
        "rm *.o": (),
        "echo 'open": (),
    }
    for line, globs in expected.items():
        offered = judge(ToolUse("run_command", line)).would_allow
        assert offered == tuple(f"run_command({glob})" for glob in globs)
        assert judge(ToolUse("run_command", line), allow=offered).verdict == ("allow" if globs else "none")


@pytest.mark.parametrize(
    ("rule", "matching", "others"),
    [
        ("read(.env*)", [".env", "a/.env.local", "a/../.ENV", "/project/.env"], ["env", "a.env"]),
        (
            "write(migrations/**)",
            ["migrations/a/1.sql", "./migrations/1"],
            ["app/migrations/1", "migrations2"],
        ),
        ("edit_file(docs/*.md)", ["docs/a.md"], ["docs/deep/a.md"]),
    ],
)
def test_globs_of_paths(rule, matching, others):
    paths = (*matching, *others)
    assert [
        path for path in paths if judge(ToolUse("edit_file", writes=[path]), deny=(rule,)).why
    ] == matching


def test_no_part_of_a_url_passes_for_its_host():
    allowed = ["https://docs.example/a?b", "https://DOCS.example:443/"]
    others = ["https://docs.example.other/", "https://docs.example@other/", "https://other/docs.example/"]
    allow = ("fetch_url(https://docs.example/*)",)
    verdicts = [judge(ToolUse("fetch_url", url=url), allow=allow).verdict for url in (*allowed, *others)]
    assert verdicts == ["allow"] * 2 + ["none"] * 3


async def test_file_tools_obey_also_through_a_symlink(use, host, repo):
    host.settings = Settings(
        permissions=PermissionSettings(deny=("read(.env*)", "write(util.py)"), ask=("read(*.md)",))
    )
    repo.write("app/.env", "size = hidden\n")
    (repo.path / "link").symlink_to("app/.env")
    for path in ("app/.env", "link"):
        assert "read(.env*)" in await use("read_file", path=path)
        assert "read(.env*)" in await use("search", pattern="size", path=path)
        assert "read(.env*)" in await use("edit_file", path=path, old_string="size", new_string="x")
    assert await use("search", pattern="size =") == "util.py:1:size = 1"
    assert not {"app/.env", "README.md"} & set((await use("list_files")).split())
    assert "write(util.py)" in await use("write_file", path="util.py", content="")
    assert not (host.asked or host.written)
    assert "denied" in await use("read_file", path="README.md") and "read(*.md)" in host.asked[0].insisted


@needs("bwrap")
async def test_commands_neither_see_nor_change_what_is_denied(run, host, repo, home):
    for name in (".env", "a b/.env é", "keys/one", "db/migrations/1.sql"):
        repo.write(name, "kept\n" if "sql" in name else "placeholder\n")
    repo.git("add", "-f", ".")
    repo.git("commit", "-qm", "Add them")
    (home / "notes").write_text("placeholder\n")
    deny = "read(.env*)", "read(keys/)", "read(~/notes)", "write(db/migrations/**)", "read(absent/x)"
    host.settings = Settings(
        permissions=PermissionSettings(deny=deny), sandbox=SandboxSettings(writable=("db/migrations",))
    )
    before = repo.state()
    told = await run("cat .env a*/.env* keys/* ~/notes db/*/*; grep -r holder .; git diff; git show; true")
    assert "kept" in told and "placeholder" not in told
    host.answers["unsandboxed"] = ApprovalAnswer("once")
    told = await run("mv db d; mv .env e; rm -r keys db; echo x > db/migrations/2.sql")
    assert "The rule read(.env*)" in told and repo.state() == before
    assert {each.kind for each in host.asked} == {"command"}


@needs("bwrap")
async def test_a_rule_for_every_path_closes_the_worktree_and_a_new_denied_file_is_named(run, host, repo):
    host.settings = Settings(permissions=PermissionSettings(deny=("write",)))
    assert "The rule write" in await run("touch new") and not repo.exists("new")
    host.settings = Settings(permissions=PermissionSettings(deny=("write(*.lock)",)))
    assert "write(*.lock)" in await run("touch new.lock") and "write(*.lock)" in host.of(Notice)[-1].text


@needs("bwrap")
async def test_a_rule_that_covers_too_much_runs_nothing(run, host, repo, monkeypatch):
    monkeypatch.setattr(denied_paths, "MOST_PLACES", 1)
    host.settings = Settings(permissions=PermissionSettings(deny=("read(*.*)",)))
    assert "Name folders instead" in await run("touch ran") and not repo.exists("ran")
