"""What an attached agent's hooks report. Field names are the stored format."""

from typing import Any

from msgspec import Struct, field

from oxide_tui.git.types.patch import OfEdit
from oxide_tui.git.types.views import TurnInfo


class SpooledEvent(Struct, frozen=True):
    """One hook's event, as it waits in the spool. `attach.events.HookEvent` describes its fields."""

    kind: str
    agent: str
    session: str
    time: float
    tick: float = 0.0
    prompt: str = ""
    prompt_id: str = ""
    prompt_key: str = ""  # the same for the prompt's turn in each worktree
    started_here: bool = False  # the agent was started in this worktree
    other_roots: list[str] = field(
        default_factory=list
    )  # the worktrees that keep their own paths of a command
    keeps_outside: bool = True  # this one keeps those that are in none
    reply: str = ""
    model: str = ""
    workspace: str = ""
    subagent: str = ""
    call: str = ""
    calls: list[str] = field(default_factory=list)
    verb: str = ""
    subject: str = ""
    workdir: str = ""
    request: dict[str, Any] | None = None
    seconds: float | None = None
    failed: bool = False
    denied: bool = False
    lingers: bool = False
    task: str = ""
    running_tasks: list[str] | None = None
    transcript: str = ""
    process: tuple[int, float] | None = None
    changed_at: dict[str, float] = field(default_factory=dict)  # when each file of a file tool changed


class AgentActivity(Struct, frozen=True, omit_defaults=True):
    """What an attached agent did, for showing.

    `kind` is prompt, message (one sent in mid-turn), before, after, reply, stop, abort or landed.
    """

    kind: str
    turn: str
    time: float
    agent: str = ""
    text: str = ""  # what was said, the call's subject, or what became of the commit
    call: str = ""
    verb: str = ""
    failed: bool = False
    edit: OfEdit | None = None  # what a call changed
    notes: tuple[str, ...] = ()
    session: str = ""


class AttachedConversation(Struct, frozen=True):
    """What is kept of one session of an attached agent, in all the worktrees that it reached."""

    session: str
    agent: str
    worktree: str
    activity: list[AgentActivity] = field(default_factory=list)
    turns: dict[str, TurnInfo] = field(default_factory=dict)  # those that changed something
