"""Who may be changing files, and when: the evidence for each change's label. It is stored as one note."""

from typing import Any, Literal

from msgspec import Struct, field

from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, GitChange

OPEN_WORK = "open work"  # the journal's note


class Span(Struct, omit_defaults=True):
    """A stretch of time in which something that a turn started may have been changing files.

    edit: a file tool. command: a shell command, or a tool that we do not know. background: a command that
    goes on after its call. hooks: the agent's own hooks, after a call. program: one that owns all its time.
    """

    id: str
    turn: str
    kind: Literal["edit", "command", "background", "hooks", "program"]
    opened: float
    after: int = 0  # it can claim only changes with a higher sequence
    through: int | None = None  # and, once it is closed, none higher than this
    outcome: Literal["unknown", "finished", "denied"] = "unknown"
    began: float | None = None  # when it really started, which is after any dialog
    ended: float | None = None
    asked: bool = False  # the agent showed a permission dialog for it
    was_approved: bool = False  # so it ran, though nothing says from when
    left_behind: float | None = None  # when its agent went on without closing it
    paths: list[str] = field(default_factory=list)  # the files, folders and globs that it may write
    endangered: list[str] = field(default_factory=list)  # those that it names for removal or overwriting
    uncopied: dict[str, FileState] = field(default_factory=dict)  # outside paths that it only mentions
    command: str = ""  # the start of its line, with secrets masked
    git_verbs: list[str] = field(default_factory=list)
    only_moves: bool = False  # it does nothing but have git bring other content
    sandboxed: bool = False  # so it cannot write `.git`
    idle: list[tuple[float, float]] = field(default_factory=list)  # when a hosted agent ran no call
    known_until: float | None = None  # up to when we have been told of a hosted agent's calls
    request: dict[str, Any] | None = None  # what a file tool asked for
    fulfilled_by: list[int] = field(default_factory=list)  # the changes that hold just that
    pinned: list[int] = field(default_factory=list)  # inodes that no new file can get while it is open
    # For an attached agent's call:
    session: str = ""
    subagent: str = ""
    task: str = ""  # the agent's id for it in the background
    process: tuple[int, float] | None = None  # its id and start time, once it has been seen
    tick: float = 0.0  # the monotonic clock at `opened`
    clock_jumped: bool = False

    @property
    def is_open(self) -> bool:
        return self.through is None

    @property
    def awaits_its_event(self) -> bool:
        """Whether its agent may still report its end, even if its process has been seen to go."""
        return bool(self.session) and self.outcome == "unknown" and self.left_behind is None

    @property
    def runs_programs(self) -> bool:
        return self.kind in ("command", "background", "program")

    def set_duration(self, seconds: float) -> None:
        """Set `began` from the span's end and duration.

        A short wait with no permission dialog is only the hooks' own time, and counts as part of the span.
        """
        began = (self.ended or self.opened) - seconds
        self.began = max(began, self.opened) if self.asked or began - self.opened > 2 else self.opened

    def includes(self, sequence: int) -> bool:
        return self.after < sequence and (self.through is None or sequence <= self.through)


class AttachedSession(Struct, omit_defaults=True):
    """One session of an attached agent, in one worktree."""

    agent: str
    id: str
    turn: str  # of its newest prompt
    began: float = 0.0
    heard: float = 0.0
    is_active: bool = True  # its turn is running, as far as we know
    causes: dict[str, str] = field(default_factory=dict)  # the turn of each prompt, subagent and task, by id
    process: tuple[int, float] | None = None  # the agent's id and start time
    transcript: str = ""
    has_ended: bool = False
    messages: list[str] = field(default_factory=list)  # sent in mid-turn, and not yet acted on
    started_here: bool = False  # so its turns here list the other worktrees that they changed

    @property
    def key(self) -> str:
        return f"{self.agent} {self.id}"


class OpenWork(Struct, omit_defaults=True):
    """The spans, sessions and turns that may still change who a change is attributed to."""

    spans: list[Span] = field(default_factory=list)
    git_changes: list[GitChange] = field(default_factory=list)  # those whose label is not final
    sessions: dict[str, AttachedSession] = field(default_factory=dict)
    # Attached agents' turns as they began. One that has changed nothing yet has no other record.
    turns: dict[str, Operation] = field(default_factory=dict)
    last_event: str = ""  # the newest entry of the spool that has been journaled

    @property
    def open_spans(self) -> list[Span]:
        return [span for span in self.spans if span.is_open]

    @property
    def open_commands(self) -> list[Span]:
        return [span for span in self.spans if span.is_open and span.runs_programs]

    def active_turns(self) -> set[str]:
        return {session.turn for session in self.sessions.values() if session.is_active}
