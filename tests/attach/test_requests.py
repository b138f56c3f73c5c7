"""What a call touches, and whether a file holds what it asked for."""

import json

import pytest

from oxide_tui.attach.events import parse
from oxide_tui.calls.requests import fulfilled


def before(agent, tool, folder="/project", **given):
    name = "BeforeTool" if agent == "gemini" else "PreToolUse"
    message = {"hook_event_name": name, "session_id": "s", "cwd": str(folder)}
    return parse(agent, message | {"tool_name": tool, "tool_input": given})


def patch(body, folder="/project"):
    return before("codex", "apply_patch", folder, command=f"*** Begin Patch\n{body}*** End Patch\n")


def notebook(*sources):
    return json.dumps({"cells": [{"id": text[0], "source": [text]} for text in sources]}).encode()


EDIT = before("claude", "Edit", file_path="f", old_string="one", new_string="1")
CELL = before("claude", "NotebookEdit", notebook_path="f", cell_id="b", new_source="beta")


@pytest.mark.parametrize(
    ("event", "old", "asked"),
    [
        (before("claude", "Write", file_path="/project/f", content="ü\n"), None, "ü\n".encode()),
        (before("gemini", "write_file", file_path="f", content="a\nb\n"), b"x\r\n", b"a\r\nb\r\n"),
        (EDIT, b"one\ntwo\n", b"1\ntwo\n"),
        (EDIT, b"\xef\xbb\xbfone\r\n\xff", b"\xef\xbb\xbf1\r\n\xff"),
        (
            before("opencode", "edit", filePath="f", oldString="a", newString="b", replaceAll=True),
            b"aa",
            b"bb",
        ),
        (CELL, notebook("a", "b"), notebook("a", "beta")),
        (patch("*** Add File: f\n+new\n"), None, b"new\n"),
        (patch("*** Delete File: f\n"), b"old\n", None),
        (patch("*** Update File: f\n@@ two\n-x\n+y\n"), b"one\nx\ntwo\nx\n", b"one\nx\ntwo\ny\n"),
    ],
)
def test_only_what_was_asked_for_fulfils_a_call(event, old, asked):
    request = json.loads(json.dumps(event.request))  # as the journal keeps it
    assert event.paths == ("/project/f",)
    assert fulfilled(request, "/project/f", old, asked)
    assert not fulfilled(request, "/project/f", old, old)
    assert not fulfilled(request, "/project/f", old, (asked or b"") + b"and a hand edit\n")
    assert not fulfilled(request, "/project/other", old, asked)


def test_a_move_names_both_ends(tmp_path):
    (tmp_path / "old").write_text("a\nb\n")
    event = patch("*** Update File: old\n*** Move to: sub/new\n@@\n-a\n+c\n", tmp_path)
    old, new = event.paths
    assert (old, new) == (str(tmp_path / "old"), str(tmp_path / "sub/new"))
    assert fulfilled(event.request, old, b"a\nb\n", None) and fulfilled(event.request, new, None, b"c\nb\n")


@pytest.mark.parametrize(
    "event",
    [
        before("claude", "mcp__files__save", file_path="f"),
        before("claude", "Write", file_path=7),
        before("gemini", "replace", file_path="elsewhere.py", old_string="a", new_string="b"),
        patch("no file at all\n"),
    ],
)
def test_in_doubt_a_call_may_write_anywhere(event):
    assert (event.kind, event.paths) == ("before", None)


@pytest.mark.parametrize(
    ("command", "lingers"),
    [("serve &", True), ("setsid serve", True), ("a && b 2>&1 &> log", False), ("echo 'a & b'", False)],
)
def test_a_command_that_may_outlive_its_call(command, lingers):
    assert before("claude", "Bash", command=command).lingers == lingers
