"""What `GitContext` returns and raises. Paths are from the worktree's root."""

from time import localtime, strftime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.errors import NotCommitted, Refused
from oxide_tui.git.types.drafts import CommitProposal, PlannedStep
from oxide_tui.git.types.patch import Diff, OfEdit, OfOwnEdits, Target
from oxide_tui.git.types.records import is_under

Action = Literal["undo", "redo", "rewind", "revert", "squash", "tidy", "land", "sync", "restore"]


class RepositoryStatus(Struct, frozen=True):
    branch: str  # empty on a detached HEAD, and with no repository
    head: str | None  # None before the first commit
    has_repository: bool


class TurnInfo(Struct, frozen=True):
    """A turn, or a revert, squash, tidy, landing or sync, which share the undo stack with turns."""

    id: str
    kind: str  # "turn", "revert", "squash", "tidy", "land" or "sync"
    state: str  # "running", "done", "undone" (redo can reach it), "dropped", "retired" or "pruned"
    prompt: str  # for the other kinds, its title
    model: str
    session: str
    branch: str
    time: float
    files: tuple[str, ...]
    commit: str | None = None
    pushed: bool = False  # filled by `GitContext.turns` alone
    notes: tuple[str, ...] = ()  # such as what cannot come back
    agent: str = ""  # an attached or hosted one
    uncertain: tuple[str, ...] = ()  # files whose change may be the user's
    was_reset_away: bool = False  # its commit is no longer on the branch; filled by `GitContext.turns` alone
    is_partly_committed: bool = False  # the user committed only some of it; filled likewise
    is_cancelled: bool = False  # a tidy left it out, because later work took it all back
    reply: str = ""  # the start of the agent's closing reply
    earlier_prompt: str = ""  # the one before it in the session, if that changed nothing
    worktree: str = ""  # filled by `GitContext.all_turns` alone

    @property
    def is_undone(self) -> bool:
        """Whether it is undone, even if redo can no longer reach it."""
        return self.state in ("undone", "dropped")


class RecordedEdit(Struct, frozen=True):
    """What one write or command changed."""

    target: OfEdit
    paths: tuple[str, ...]
    notes: tuple[str, ...] = ()


class HistoryRow(Struct, frozen=True):
    """One line of the history."""

    key: str  # unique, and stable across refreshes
    # ai: an AI commit. dirty: the user's work, saved ahead of one. user: any other commit. revert: our
    # revert commit. turn: an uncommitted turn. changes: the user's uncommitted work. undone: open to redo.
    # edits: what the user changed between two turns. A turn that `is_past` has no commit of its own.
    kind: Literal["ai", "dirty", "user", "revert", "turn", "changes", "undone", "edits"]
    subject: str
    target: Target
    author: str = ""
    time: float = 0.0
    commit: str | None = None
    pushed: bool = False
    turns: tuple[str, ...] = ()  # the journal's turns behind it, oldest first; none for another clone's
    session: str = ""
    running: bool = False
    step: str = "turn"  # or the other kind that an uncommitted or undone row stands for
    is_past: bool = False  # of a turn: its lines are no longer uncommitted
    held_in: str = ""  # the commit that holds such a turn, where that is known
    uncertain: bool = False  # some of its turns' changes may be the user's
    own_edits: OfOwnEdits | None = None  # the user's changes since the turn before it
    worktree: str = ""  # of a turn that was made in another one


class HistoryFilter(Struct, frozen=True):
    who: Literal["all", "ai", "user"] = "all"
    session: str = ""
    path: str = ""  # a file or folder
    text: str = ""  # in the message, prompt, author, a changed file's path or a changed line, in any case
    name: str = ""  # with `path`: a file or folder of this name, in any folder, will do too
    author: str = ""  # a part of the name of the person, agent or model
    all_worktrees: bool = False  # also list the turns of the repository's other worktrees

    def has_path(self, path: str) -> bool:
        return is_under(path, self.path) or self.name in path.split("/")


class HistoryPage(Struct, frozen=True):
    rows: tuple[HistoryRow, ...]
    next: int | None  # the cursor of the next page


class ChangedFile(Struct, frozen=True):
    path: str
    status: str  # "modified", "deleted", "added" or "untracked"
    staged: bool


class LineOrigin(Struct, frozen=True):
    """Who wrote a line, and in which turn or commit."""

    by_ai: bool
    text: str  # the line itself
    commit: str | None = None  # None while it is uncommitted
    subject: str = ""
    author: str = ""
    time: float = 0.0
    turn: str = ""
    prompt: str = ""
    model: str = ""
    session: str = ""
    from_message: bool = False  # the journal does not know the turn; this is what the commit says
    agent: str = ""
    from_note: bool = False  # likewise, what the commit's authorship note says
    uncertain: bool = False  # `turn` may have written it, or a person; `by_ai` is then false

    @property
    def caveat(self) -> str:
        source = "note" if self.from_note else "message" if self.from_message else ""
        return source and f"This is a claim in the commit's {source}; this clone has no record of the turn."

    @property
    def label(self) -> str:
        """The line's author, in a few words."""
        if self.uncertain:
            return f"{self.turn} uncertain"
        if not self.by_ai:
            return self.author or "you"
        return " ".join(filter(None, (self.turn, self.agent or self.model.rpartition("/")[2]))) or "AI"

    @property
    def sign(self) -> str:
        return "?" if self.caveat or self.uncertain else "◆" if self.by_ai else " "

    @property
    def verdict(self) -> str:
        if self.uncertain:
            return f"It is uncertain who wrote this line: the AI in turn {self.turn}, or a person meanwhile."
        return "The AI wrote this line." if self.by_ai else "A person wrote this line, not the AI."

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Labels and values to show, all but the prompt."""
        facts = {
            "Agent": self.agent,
            "Model": "" if self.model == self.agent else self.model,
            "Author": "" if self.by_ai or self.uncertain else self.author,
            "When": strftime("%d %b %Y, %H:%M", localtime(self.time)) if self.time else "",
            "Turn": self.turn,
            "Session": self.session,
            "Commit": f"{self.commit[:7]} {self.subject[:300]}" if self.commit else "not committed yet",
        }
        return [(label, value) for label, value in facts.items() if value]


class FileVersion(Struct, frozen=True):
    id: str
    time: float
    by_ai: bool = False
    uncertain: bool = False
    turn: str | None = None
    kind: str = ""  # of the step that wrote it; empty for the user
    prompt: str = ""
    agent: str = ""

    @property
    def author(self) -> str:
        if self.kind != "turn":
            return self.kind or "you"
        name = self.agent or "the AI"
        return name if self.by_ai else f"you or {name}" if self.uncertain else f"git, run by {name}"


class FileBlame(Struct, frozen=True):
    """A file's lines, with the origin of each. Lines of one origin share one source, which has no `text`."""

    texts: list[str]
    sources: list[LineOrigin]

    def origin(self, index: int) -> LineOrigin:
        return replace(self.sources[index], text=self.texts[index])


class CommitSummary(Struct, frozen=True):
    subject: str
    files: tuple[str, ...]
    turns: tuple[TurnInfo, ...]  # oldest first
    has_own_edits: bool = False  # whether the user's edits go into it, other than as an old commit's copy


class StepPlan(Struct, frozen=True):
    """A planned step, such as an undo, with its preview. `GitContext.apply` carries it out."""

    action: Action
    title: str  # "Undo turn 7k2m9x"
    turns: tuple[TurnInfo, ...]  # newest first
    diff: Diff  # what happens to the files; for a squash, what the new commit holds
    notes: tuple[str, ...]  # what happens to commits, and what cannot come back
    prompt: str = ""  # to put back in the input
    message: str = ""  # of the commit that it makes; `apply` takes an edited one
    # Files whose change may be the user's. They are left alone unless `restore_uncertain` is given.
    uncertain: tuple[str, ...] = ()
    step: PlannedStep | None = None
    left: tuple[str, ...] = ()  # other files that it does not take back: skipped, in use, or never kept
    commits: tuple[CommitSummary, ...] = ()  # of a tidy: all of the work's, once it is taken, oldest first
    # Where a prompt changed several worktrees: the plan of each, this one's last. The rest shows them all.
    parts: tuple["StepPlan", ...] = ()


class FileConflict(Struct, frozen=True):
    path: str
    lines: tuple[tuple[int, int], ...] = ()  # first and last line of each place, in the file as it is now


class StalePlan(Refused):
    def __init__(self) -> None:
        super().__init__("The files or the repository changed meanwhile, so nothing was done. Try again.")


class UncheckedTree(Exception):
    """Nothing was committed, since `tree` has yet to pass the check. `plan` is the step to take then."""

    def __init__(self, tree: str) -> None:
        super().__init__("The commit waits for the check.")
        self.tree = tree
        self.plan: StepPlan | None = None


class PlanRefused(Refused):
    """A step through history was refused. `revert` is what can be reverted in its place, if anything."""

    def __init__(
        self, message: str, *, revert: Target | None = None, conflicts: tuple[FileConflict, ...] = ()
    ) -> None:
        super().__init__(message)
        self.revert = revert
        self.conflicts = conflicts


class SpansUsersWork(PlanRefused):
    """A squash that can be made only by taking the user's work into its commit."""

    def __init__(self, why: str) -> None:
        super().__init__(
            f"Cannot squash: {why}. Add --include-mine to make it all one commit of yours, with the AI as "
            "co-author, or squash from a later turn."
        )


class NothingToTidy(PlanRefused):
    def __init__(self, message: str, notes: tuple[str, ...]) -> None:
        super().__init__(message)
        self.notes = notes


class CommitDraft(Struct, frozen=True):
    """The commits that some turns would become. With no `files` there is nothing to commit."""

    turns: tuple[TurnInfo, ...]  # oldest first
    files: tuple[str, ...]
    created: tuple[str, ...]  # those of `files` that did not exist
    diff: Diff
    dirty_diff: Diff  # the user's work that goes first
    kept_out: tuple[str, ...]  # a line for each reason
    branch: str
    proposal: CommitProposal | None = None


class CommitResult(Struct, frozen=True):
    commit: str
    subject: str
    dirty_commit: str | None = None
    dirty_subject: str = ""
    notes: tuple[str, ...] = ()


class CommitStopped(NotCommitted):
    """No commit was made, and the edits stay.

    `skipped`: by a rule. `untrusted`: a hook needs the user's consent. `hook`: one rejected it.
    `check`: `checks.command` fails on it. All but the first may come with `output`.
    """

    def __init__(
        self,
        message: str,
        cause: Literal["skipped", "untrusted", "hook", "check", "failed"] = "skipped",
        output: str = "",
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.output = output


class ReversalSummary(Struct, frozen=True):
    """The net result of the undos, redos or reverts in a period, for one `action`."""

    action: str
    turns: tuple[TurnInfo, ...]
    files: tuple[str, ...]
    operations: tuple[str, ...] = ()  # the ids of the reverts, or of what was undone or redone


class RemovedContent(Struct, frozen=True):
    """A file's content that an undo or redo removed or overwrote."""

    operation: str
    time: float
    path: str


class AuditEntry(Struct, frozen=True):
    time: str
    event: str
    turn: str = ""
    files: tuple[str, ...] = ()
    reason: str = ""
    commit: str = ""


class HealthCheck(Struct, frozen=True):
    name: str
    state: Literal["ok", "warning", "problem"]
    finding: str
    remedy: str = ""
