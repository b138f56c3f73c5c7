from pathlib import Path

import pytest

from oxide_tui.ui.commands.terminal import editor_command


@pytest.mark.parametrize(
    ("editor", "command"),
    [
        ("", ["vi", "+7", "/p/a b.py"]),
        ("emacs -nw", ["emacs", "-nw", "+7", "/p/a b.py"]),
        ("code --wait", ["code", "--wait", "--goto", "/p/a b.py:7"]),
        ("/opt/hx", ["/opt/hx", "/p/a b.py:7"]),
    ],
)
def test_each_editor_is_given_the_line_in_its_own_way(monkeypatch, editor, command):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", editor)
    assert editor_command(Path("/p/a b.py"), 7) == command
