"""The prefix key, slash commands for every action, and the `keys` setting."""

import pytest

from oxide_tui.ui.actions import ACTIONS, GLOBAL_SCOPES, SLASH_COMMANDS, load_every_action
from oxide_tui.ui.keymap import rebind
from oxide_tui.ui.keys import is_shortcut, read_key
from tests.support.app import WIDE, opened, writes
from tests.ui.pane_harness import asked, open_diff


@pytest.fixture(autouse=True)
def default_keys_afterwards():
    yield
    rebind({})


def test_every_action_has_its_own_command_and_a_key_that_no_terminal_takes():
    load_every_action()
    assert len({action.command for action in ACTIONS}) == len(ACTIONS)
    for action in ACTIONS:
        assert any(key.startswith("prefix ") or not is_shortcut(key) for key in action.keys), action.command
        if action.scope in GLOBAL_SCOPES:
            assert action.best_key(typing=True), action.command


@pytest.mark.parametrize(
    ("typed", "key"),
    [
        *(("J", "J"), ("shift+j", "J"), ("Ctrl+Y", "ctrl+y"), ("?", "question_mark"), ("+", "plus")),
        *(("Esc", "escape"), ("prefix ]", "prefix right_square_bracket"), ("shift+ctrl+up", "ctrl+shift+up")),
        *(("comma", "comma"), ("ctrl+", None), ("hyper+x", None), ("a b", None), ("f99", None)),
    ],
)
def test_a_key_is_read_as_people_write_it(typed, key):
    assert read_key(typed) == key


@pytest.mark.parametrize(
    ("setting", "warning"),
    [
        ({"undoo": "x"}, "Did you mean undo"),
        ({"undo": "control-y"}, "`control-y` is not a key"),
        ({"undo": "ctrl+x"}, "is the prefix key"),
        ({"prefix": "a"}, "The prefix is one Ctrl"),
        ({"chat-send": "s"}, "has to type its character"),
        ({"redo": "f12", "undo": "f12"}, "also given F12 to redo"),
    ],
)
def test_an_unusable_entry_is_named_and_the_default_stays(setting, warning):
    (said,) = rebind(setting)[1]
    assert warning in said and SLASH_COMMANDS["undo"].keys == ("prefix u",)


async def test_the_prefix_opens_a_menu_and_a_panes_action_has_a_command(repo):
    async with opened(repo.path, *writes("a.txt"), size=WIDE, after=["Add a"]) as ui:
        await ui.press("ctrl+x")
        await ui.see("u Undo", "w Rewind")
        await ui.press("escape", "u", "ctrl+x", "u")
        await asked(ui, "Undo")
        await ui.press("escape")
        await ui.back_in_main()
        assert ui.typed == "u"
        await ui.press("ctrl+c")
        await ui.send("/rewind")
        await ui.see("Rewind to before which turn?", "Add a")
        await ui.press("enter")
        await asked(ui, "Rewind")
        await ui.press("escape")
        await ui.back_in_main()
        await ui.send("/history-cycle-author")
        await ui.see("History · AI")
        await ui.press("?")
        await ui.see("In the history", "/history-undo")


async def test_the_setting_moves_keys_at_once_and_the_screen_names_the_new_ones(repo):
    repo.commit({"a.txt": "a\n", "b.txt": "b\n"}, "Two files")
    keys = {"prefix": "ctrl+a", "diff-next-file": "p", "toggle-history": "H", "stop": "f12", "nothing": "x"}
    async with opened(repo.path, size=WIDE, settings={"keys": keys}) as ui:
        await ui.read("keys.nothing is ignored")
        await ui.see("Ctrl+A ? Help")
        await ui.press("H", "f3")
        assert ui.typed == "H" and ui.main.panes.history.display
        pane = await open_diff(ui, "Two files")
        await ui.see("p Next file")
        await ui.press("p", "H")
        assert pane.view.row.file == 1 and not ui.main.panes.history.display
        await ui.press("ctrl+a", "1")
        assert not ui.main.chat.display
        ui.workspace.config.set_for_session("keys.zoom", "f11")
        await ui.press("z")
        assert not ui.main.panes.enlarged
        await ui.press("f11")
        assert ui.main.panes.enlarged
        await ui.press("escape")  # which Stop had shared with Back
        assert not ui.main.panes.enlarged
