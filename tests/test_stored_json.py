from typing import get_args

import msgspec
import pytest

from oxide_tui.base import stored_json
from oxide_tui.git.types.attached import AgentActivity
from oxide_tui.git.types.operations import AtomicChange, Operation
from oxide_tui.git.types.records import FileState, FileWrite, GitEntry
from oxide_tui.git.types.snapshot import ScannedFile, ScannedFiles, Snapshot
from oxide_tui.git.types.spans import OpenWork
from oxide_tui.git.types.views import AuditEntry
from oxide_tui.session.events import Event
from oxide_tui.session.storage.catalog import SessionInfo

STORED = (AtomicChange, Snapshot, OpenWork, AgentActivity, AuditEntry, SessionInfo, *get_args(Event))


def test_an_entry_is_the_same_with_or_without_our_copy():
    entry = GitEntry("100644", "a", copy="one")
    assert {entry, GitEntry("100644", "a", copy="two")} == {entry} != {GitEntry("100644", "b")}
    assert (entry != GitEntry("100644", "a")) is False


def test_every_stored_kind_can_be_read_and_defaults_are_left_out():
    assert all(map(msgspec.json.Decoder, STORED))
    op = Operation("id", "turn", "done", 1, 2.0, "b", writes=(FileWrite("\udcff", after=FileState(1)),))
    snapshot = Snapshot(
        None, "", 1.5, files=ScannedFiles({"a": None, "\udcff": ScannedFile(1)}, crlf={"z", "y"})
    )
    assert stored_json.to_json(op.writes) == r'[{"path":"\udcff","after":{"mode":1}}]'
    assert [stored_json.from_json(stored_json.to_json(each), type(each)) for each in (op, snapshot)] == [
        op,
        snapshot,
    ]
    assert stored_json.from_json('{"mode":1,"newer":2}', FileState) == FileState(1)


@pytest.mark.parametrize(
    "text",
    ["[]", "null", '{"mode":"1"}', '{"mode":"1","oid":"a","flag":"no"}', '{"mode":"","oid":"","stages":1}'],
)
def test_a_damaged_record_is_a_value_error(text):
    with pytest.raises(ValueError, match=r"Expected|Object|Invalid"):
        stored_json.from_json(text, GitEntry)
