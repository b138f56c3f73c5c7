import stat
import tomllib
from pathlib import Path

import pytest

from oxide_tui.cli.commands.settings import reference_table
from oxide_tui.config import SETTINGS, LayeredConfig
from oxide_tui.config.files import write_setting
from oxide_tui.config.values import as_toml, check, from_text
from oxide_tui.errors import OxideError, Refused, UsageError


@pytest.fixture
def load(tmp_path):
    return lambda flags=None, **options: LayeredConfig(tmp_path, tmp_path, flags, **options)


@pytest.fixture
def user_file(load):
    file = load().user_file
    file.parent.mkdir()
    return file


def test_later_sources_win(load, user_file, monkeypatch):
    key, config = "commit.max_files_listed", load()
    user_file.write_text("commit.max_files_listed = 1")
    seen = [load()]
    config.project_file.write_text("commit.max_files_listed = 2")
    seen.append(load())
    write_setting(config.switches_file, key, 3)
    seen.append(load())
    monkeypatch.setenv("OXIDE_COMMIT_MAX_FILES_LISTED", "4")
    seen += [load(), load({key: 5}), load({key: 5})]
    seen[-1].set_for_session(key, 6)
    assert [each.value(key) for each in (config, *seen)] == [20, 1, 2, 3, 4, 5, 6]
    assert len({each.source(key) for each in (config, *seen)}) == 7


def test_auto_commit_is_off_in_batch_until_it_is_stored(load):
    assert load().settings.commit.auto and not load(batch=True).settings.commit.auto
    load().set_for_repository("commit.auto", True)
    assert load(batch=True).settings.commit.auto


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"[commit]\ndirtty = 'all'", "`commit.dirtty`. Did you mean `commit.dirty`"),
        (b"[commit]\nmodel = 'x'", "Did you mean `model`"),
        (b"commit.per = 'edits'", "nearest is `edit`"),
        (b"commit.auto = 'yes'", "true or false"),
        (b"commit.timeout = nan", "seconds above 0"),
        (b"limits.steps = true", "is true, but must be a whole number"),
        (b"commit.exclude = 'a'", "a list of strings"),
        (b"commit.subject = '{sumary}'", "{summary}"),
        (b"model = 2020-01-01", "a string"),
        (b"[commit", "not valid TOML"),
        (b"a = " + b"[" * 2000, "not valid TOML"),
        ("model = 'x'".encode("utf-16"), "Save it as UTF-8"),
        (b"version = 2", "Upgrade oxide"),
    ],
    ids=range(13),
)
def test_a_wrong_file_is_named_with_what_was_meant(load, user_file, content, said):
    user_file.write_bytes(content)
    with pytest.raises(OxideError) as raised:
        load()
    assert str(user_file) in str(raised.value) and said in str(raised.value)
    assert raised.value.exit_status == 1


def test_a_repository_sets_only_the_style_of_commits_and_stricter_rules(load):
    style = {"commit.subject", "commit.instructions", "commit.exclude", "commit.max_files_listed"}
    style |= {"permissions.ask", "permissions.deny"}
    file = load().project_file
    for key, setting in SETTINGS.items():
        file.write_text(f"{key} = {as_toml(setting.default)}")
        config, allowed = load(), key in style or (key.startswith("attribution.") and "note" not in key)
        assert (config.source(key) == str(config.project_file)) == allowed
        assert (f"Ignored `{key}`" in "".join(config.warnings)) != (allowed or setting.proposed)


@pytest.mark.parametrize(
    ("text", "said"), [("<<<<<<< HEAD", "not valid TOML"), ("commit.exlude = []", "`commit.exclude`")]
)
def test_a_wrong_repository_file_warns_and_locks_nobody_out(load, text, said):
    load().project_file.write_text(text)
    (warning,) = load().warnings
    assert said in warning and ".oxide.toml" in warning


def test_a_repository_file_is_not_written_through_a_symlink(load, user_file):
    file = load().project_file
    file.symlink_to(user_file)
    with pytest.raises(Refused, match="symlink"):
        write_setting(file, "commit.subject", "x")


def test_damage_while_running_keeps_the_last_good_values(load, user_file):
    config = load()
    user_file.write_text("model = 'a'")
    assert config.refresh() and not config.refresh()
    user_file.write_text("model = ")
    assert config.refresh() and config.settings.model == "a" and "stay in force" in config.warnings[0]


@pytest.mark.parametrize(
    ("mark", "newline", "end"), [("", "\n", "\n"), ("\ufeff", "\r\n", ""), ("", "\n", "")]
)
def test_a_file_keeps_its_comments_and_its_form(load, user_file, mark, newline, end):
    user_file.write_bytes((mark + newline.join(["# Mine", "[commit]", "per = 'turn' # why"]) + end).encode())
    for key, value in {"commit.per": "edit", "commit.review": True, "model": "m", "agents.a.b": "c"}.items():
        load().set_for_user(key, value)
        assert load().value(key) == value
    text = user_file.read_bytes().decode()
    assert text.startswith(mark + "# Mine") and "'edit' # why" in text
    assert text.count("\n") == text.count(newline)


@pytest.mark.parametrize("text", ["commit.per = 'edit'\nui.bell = true", "commit = {per = 'edit'}"])
def test_dotted_keys_and_inline_tables_can_be_changed(load, user_file, text):
    user_file.write_text(text)
    write_setting(user_file, "commit.review", True)
    assert not write_setting(user_file, "commit", None)
    assert write_setting(user_file, "commit.per", None)
    assert tomllib.loads(user_file.read_text())["commit"] == {"review": True}


def test_a_new_file_is_private_and_a_linked_one_stays_linked(load, tmp_path):
    config = load()
    config.set_for_user("model", "a")
    assert stat.S_IMODE(config.user_file.stat().st_mode) == 0o600
    config.user_file.symlink_to(config.user_file.rename(tmp_path / "dotfile"))
    config.set_for_user("model", "b")
    assert 'model = "b"' in (tmp_path / "dotfile").read_text()


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("model", "3.10", "3.10"),
        ("model", '"a b"', "a b"),
        ("commit.subject", "[{branch}] {summary}", "[{branch}] {summary}"),
        ("commit.auto", "Off", False),
        ("commit.exclude", "*.log", ("*.log",)),
        ("commit.exclude", '["a", "b"]', ("a", "b")),
        ("agents.mine", "mine --acp", {"mine": "mine --acp"}),
    ],
)
def test_a_typed_value_is_toml_or_plain_text(key, text, value):
    assert check(key, from_text(key, text, "-c"), "-c")[1] == value


def test_a_wrong_variable_is_named(load, monkeypatch):
    monkeypatch.setenv("OXIDE_PUSH_AUTO", "maybe")
    with pytest.raises(UsageError, match="OXIDE_PUSH_AUTO"):
        load()


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert reference_table() in page.read_text(), "Paste in the output of `oxide config reference`."
