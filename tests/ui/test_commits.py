from oxide_tui.config import LayeredConfig
from tests.support.app import SMALL, WIDE, edits, opened, writes


async def test_the_menu_stores_both_switches_and_commits_now(repo):
    async with opened(repo.path, *writes("a.txt"), size=SMALL) as ui:
        await ui.press("f4")
        await ui.see("Allowed roots everywhere")
        await ui.press("p")
        await ui.see("A pushed turn cannot be undone")
        await ui.press("up", "enter", "p")
        await ui.see("Auto-push ● on disabled", "Auto-push waits while auto-commit is off.")
        stored = LayeredConfig(repo.path, repo.path).settings
        assert (stored.commit.auto, stored.push.auto) == (False, True)
        await ui.press("escape")
        await ui.turn("Add a")
        await ui.read("Auto-commit is off.")
        await ui.see("1 unread")  # which moves the rest of the header
        await ui.click("○ auto")
        await ui.see("Commit the uncommitted turns now")
        await ui.press("n")
        await ui.until(lambda: repo.changed_in() == {"a.txt"})
        await ui.read(f"✓ {repo.head()[:7]} Add a.txt")


async def test_the_status_line_follows_keys_commands_and_other_windows(repo):
    async with opened(repo.path, size=WIDE) as ui:
        status = ui.main.status
        await ui.press("ctrl+t")
        await ui.see("auto-commit off", within=status)
        assert LayeredConfig(repo.path, repo.path).settings.commit.auto
        await ui.send("/autocommit on")
        await ui.see("auto-commit on", within=status)
        LayeredConfig(repo.path, repo.path).set_for_repository("commit.auto", False)
        repo.git("switch", "-q", "-c", "elsewhere")
        await ui.see("auto-commit off", "elsewhere", within=status)


async def test_with_no_repository_and_no_sandbox_the_app_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("oxide_tui.agent.sandbox.sandbox_problem", lambda: "There is no sandbox: none here.")
    (folder := tmp_path / "plain").mkdir()
    async with opened(folder) as ui:
        await ui.read("Run `git init`", "There is no sandbox: none here.")
        await ui.press("f4")
        await ui.see("Auto-commit ● on disabled", "git init")


async def test_an_ignored_project_setting_is_shown(repo):
    repo.write(".oxide.toml", "[push]\nauto = true\n")
    async with opened(repo.path) as ui:
        await ui.read("Ignored `push.auto`")


async def test_commit_offers_files_when_nothing_is_staged(repo):
    for name in ("README.md", "util.py", "new.txt"):
        repo.write(name, "mine\n")
    async with opened(repo.path) as ui:
        await ui.send("/commit My words")
        await ui.see("README.md ●", "new.txt ○")
        await ui.press("space", "enter")
        await ui.read("✓")
        assert (repo.subjects()[0], repo.changed_in()) == ("My words", {"util.py"})
        repo.git("add", "new.txt")
        await ui.send("/commit Staged")
        await ui.until(lambda: repo.changed_in() == {"new.txt"})


async def test_branch_names_the_next_commits_branch(repo):
    async with opened(repo.path, *writes("a.txt")) as ui:
        await ui.send("/branch")
        await ui.turn("Add a cache!")
        await ui.see("oxide/add-a-cache", within=ui.main.status)


async def test_one_key_hands_a_hooks_complaint_to_the_model_also_with_planning_on(repo):
    repo.hook("pre-commit", "if grep -q bad a.txt; then echo 'a.txt: bad [/word]'; exit 1; fi")
    async with opened(repo.path, *writes("a.txt", "bad\n"), *edits("a.txt", "bad", "good")) as ui:
        await ui.turn("Add a")
        await ui.read("a.txt: bad [/word]", "Ctrl+X f hands this to the model")
        await ui.send("/plan")
        await ui.press("ctrl+f")
        await ui.until(lambda: repo.changed_in() == {"a.txt"})
        assert ui.workspace.planning
        assert "a.txt: bad [/word]" in ui.model.requests[2][0][-1]["content"]


async def test_a_changed_hook_is_shown_and_runs_once_agreed(repo):
    repo.hook("pre-commit", "true", folder="hooks")
    repo.git("add", ".")
    repo.git("commit", "-qm", "Add a hook")
    repo.git("config", "core.hooksPath", "hooks")
    async with opened(repo.path, *edits("hooks/pre-commit", "true", "touch ../ran")) as ui:
        await ui.turn("Change the hook")
        await ui.read("Ctrl+X f shows the hooks")
        await ui.press("ctrl+f")
        await ui.see("Run the changed hooks?")
        await ui.press("escape")
    async with opened(repo.path) as ui:
        await ui.read("commits wait until you agree")
        await ui.send("/hooks")
        await ui.see("Run the changed hooks?", "#!/bin/sh touch ../ran")
        assert not repo.exists("../ran")
        await ui.press("y")
        await ui.until(lambda: repo.subjects()[0] == "Change the hook")
        assert repo.exists("../ran")


async def test_auto_push_shows_that_it_pushed_or_gits_reason(repo):
    remote = repo.add_remote()
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), settings={"push.auto": True}) as ui:
        await ui.turn("Add a")
        await ui.read("· pushed")
        remote.hook("pre-receive", "echo closed today; exit 1", folder="hooks")
        await ui.turn("Add b")
        await ui.read(f"✓ {repo.head()[:7]}", "closed today")
