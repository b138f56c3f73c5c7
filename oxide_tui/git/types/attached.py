"""What is known of an attached agent between its hooks. Field names are the stored format."""

from typing import Any

from msgspec import Struct, field

from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.records import Head, State

SITTING = "attached "  # how the journal's note for a `Sitting` starts
Files = dict[str, State | None]


class Heard(Struct, frozen=True, omit_defaults=True):
    """One event. `kind` is prompt, before, after, stop, abort, or leave: the session has a new prompt."""

    kind: str
    agent: str
    session: str
    time: float
    prompt: str = ""
    model: str = ""
    workspace: str = ""
    call: str = ""
    verb: str = ""
    subject: str = ""
    request: dict[str, Any] | None = None
    failed: bool = False
    lingers: bool = False  # a command may go on after this
    files: Files = field(default_factory=dict)  # a file tool's, as they were then


class OpenCall(Struct, omit_defaults=True):
    id: str
    time: float  # when its files were last looked at
    files: Files  # none for a command
    request: dict[str, Any] | None = None
    unsure: list[float] = field(default_factory=list)  # the times of what its end would prove to be its own


class Sitting(Struct, omit_defaults=True):
    """One prompt of one session, in one worktree."""

    agent: str
    session: str
    turn: str
    prompt: str
    model: str = ""
    workspace: str = ""
    heard: float = 0.0
    entry: str = ""  # of the spool: the last that was journaled
    calls: list[OpenCall] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)  # calls that were still open when this prompt came
    lingers: bool = False
    paused: Head | None = None  # where HEAD was when its turn was put on the stack

    @property
    def key(self) -> str:
        return f"{SITTING}{self.agent} {self.session}"

    @property
    def commands(self) -> list[OpenCall]:
        return [call for call in self.calls if not call.files]


class Activity(Struct, frozen=True, omit_defaults=True):
    """What an attached agent did, for showing. `kind` is as in `Heard`, or landed."""

    kind: str
    turn: str
    time: float
    agent: str = ""
    text: str = ""  # the prompt, the call's subject, or what became of the commit
    call: str = ""
    verb: str = ""
    failed: bool = False
    edit: OfEdit | None = None  # what a call changed
    notes: tuple[str, ...] = ()
