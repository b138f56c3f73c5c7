"""What became of a turn's edits: its commit, or why there is none."""

from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.content import Content

from oxide_tui.base.text import count, one_line
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.session.events import CommitOutcome
from oxide_tui.ui import wording
from oxide_tui.ui.actions import key_for
from oxide_tui.ui.panes.chat.blocks import SignedText, notice
from oxide_tui.ui.widgets.prose import verbatim

_REMEDIES = {
    "hook": "hands this to the model to fix",
    "untrusted": "shows the hooks, and lets you agree to run them",
}


class TurnOutcomeView(VerticalGroup):
    def __init__(self, outcome: CommitOutcome, files: int = 0, seconds: float = 0.0) -> None:
        super().__init__()
        self._outcome = outcome
        self._facts = [count(files, "file")] if files else []
        self._facts += [wording.duration(seconds)] if seconds >= 1 else []
        self._since: tuple[bool, str | None] = (False, None)

    def learn(self, turn: TurnInfo) -> None:
        """Redraw if the turn has since been undone, or committed after all."""
        since = (turn.is_undone, None if self._outcome.commit else turn.commit)
        if since != self._since:
            self._since = since
            self.refresh(recompose=True)

    def compose(self) -> ComposeResult:
        outcome, (undone, later_commit) = self._outcome, self._since
        if undone:
            subject = (one_line(outcome.subject, 200), "strike")
            yield SignedText("↶", Content.assemble(("Undone  ", "bold"), subject), "quiet")
        elif later_commit:
            yield SignedText(
                "✓", Content.assemble("Committed later, in ", (later_commit[:7], "$primary")), "done"
            )
        elif outcome.commit:
            yield from self._commits(outcome.commit)
        elif outcome.status == "stopped":
            yield from self._stop()
        else:
            yield SignedText("○", Content(wording.beginning(outcome.reason)), "quiet")
        if not undone:
            yield from (notice(note) for note in outcome.notes)
            if outcome.push_error:
                yield notice(outcome.push_error, "error")

    def _commits(self, commit: str) -> ComposeResult:
        outcome = self._outcome
        if outcome.dirty_commit:
            saved = (
                f"{outcome.dirty_commit[:7]} {one_line(outcome.dirty_subject, 200)} · your work, saved first"
            )
            yield SignedText("✓", Content(saved), "quiet")
        facts = "".join(f" · {fact}" for fact in (*self._facts, *["pushed"] * outcome.pushed))
        line = Content.assemble(
            (commit[:7], "$primary"), " ", one_line(outcome.subject, 200), (facts, "$muted")
        )
        yield SignedText("✓", line, "done")

    def _stop(self) -> ComposeResult:
        outcome = self._outcome
        yield notice(outcome.reason, "warning")
        if outcome.output.strip():
            yield verbatim(outcome.output.strip("\n"), "unfolded")
        if remedy := _REMEDIES.get(outcome.cause):
            key = (key_for("fix"), "bold $foreground")
            yield SignedText("→", Content.assemble(key, f" {remedy}."), "quiet")
