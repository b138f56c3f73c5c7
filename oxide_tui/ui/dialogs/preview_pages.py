"""The wording of each preview and refusal."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace
from textual.content import Content
from textual.style import Style

from oxide_tui.base.text import age, count, fenced, one_line, some, visible_name
from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.types.drafts import StepOptions
from oxide_tui.git.types.patch import Diff, DiffSelection
from oxide_tui.git.types.review import ReviewHunk
from oxide_tui.git.types.views import CommitStopped, FileConflict, PlanRefused, StepPlan, TurnInfo
from oxide_tui.ui.dialogs.preview import EDITING, Paragraph, PreviewPage
from oxide_tui.ui.widgets.hints import Hint
from oxide_tui.ui.wording import beginning, for_the_app

Reach = Literal["code and chat", "code", "chat"]
REACHES: dict[str, Reach] = {"1": "code and chat", "2": "code", "3": "chat"}
CANCEL: Hint = ("escape", "Cancel")
REVERT, ASK_MODEL, UNCERTAIN, WAS_ME, WAS_AGENT, SKIP, FORCE = "r", "a", "i", "m", "A", "s", "f"
_AS_USUAL = StepOptions()
_FORCIBLE = ("undo", "rewind", "revert")
_MOST_TURNS = 4


def of_plan(plan: StepPlan, options: StepOptions = _AS_USUAL, *, revert_instead: bool = False) -> PreviewPage:
    is_partial = bool(plan.uncertain or plan.left)
    paragraphs, hints = (
        _plan_paragraphs(plan),
        [("enter", plan.action.capitalize() + " in part" * is_partial)],
    )
    if options.force:
        paragraphs.append(
            ("This overwrites later edits. They are kept as versions of their files.", "warning")
        )
    if plan.uncertain:
        paragraphs.append(("It is not known who made those changes, so they are left alone.", "warning"))
        hints += [
            (WAS_ME, "This was me"),
            (WAS_AGENT, "This was the agent"),
            (UNCERTAIN, "Take them back too"),
        ]
    elif options.restore_uncertain:
        paragraphs.append(("The changes that may be yours are taken back too.", "warning"))
        hints.append((UNCERTAIN, "Leave them"))
    if revert_instead:
        paragraphs.append(("Undo takes the newest turn, which is not the row that you selected.", "warning"))
        hints.append((REVERT, "Revert the selected one"))
    if editable := bool(plan.message):
        hints += EDITING
    return PreviewPage(
        plan.title, paragraphs, [*hints, CANCEL], plan.diff, plan.message if editable else None
    )


def of_rewind(
    prompt: str,
    code: StepPlan | OxideError,
    chat_turns: int,
    reach: Reach,
    options: StepOptions,
    *,
    has_model: bool,
) -> PreviewPage:
    """Return the page of a rewind. `chat_turns` is how many turns would leave the chat, if any."""
    possible = reaches(code, chat_turns)
    paragraphs: list[Paragraph] = []
    hints, diff = [("enter", f"Rewind {reach}")], None
    if isinstance(code, OxideError):
        paragraphs.append((f"The code cannot be rewound. {for_the_app(str(code))}", "warning"))
        hints += _ways_out("rewind", code, has_model=has_model)
    elif reach == "chat":
        paragraphs.append(("Files and commits stay as they are.", "muted"))
    else:
        page = of_plan(code, options)
        paragraphs += page.paragraphs
        hints += page.hints[1:-1]
        diff = code.diff
    if not chat_turns:
        chat = "This turn is not in the open chat, so the chat does not change."
    elif reach == "code":
        chat = "The chat stays, and the model is told what was undone."
    else:
        chat = f"The chat loses {count(chat_turns, 'turn')}, and the prompt returns to the input."
    (first, classes), *rest = paragraphs
    paragraphs = [(_choice_of(reach, possible), ""), (first, f"{classes} apart"), *rest, (chat, "muted")]
    title = code.title if isinstance(code, StepPlan) else f"Rewind to before “{one_line(prompt[:1000], 50)}”"
    keys = [key for key, each in REACHES.items() if each in possible]
    return PreviewPage(title, paragraphs, [*hints, CANCEL], diff, other_keys=[*keys, "left", "right"])


def reaches(code: StepPlan | OxideError, chat_turns: int) -> list[Reach]:
    if isinstance(code, OxideError):
        return ["chat"] if chat_turns else []
    return list(REACHES.values()) if chat_turns else ["code"]


def of_refusal(
    action: str, error: OxideError, turns: Sequence[TurnInfo] = (), *, has_model: bool = True
) -> PreviewPage:
    """Return the page of an error, with the ways past it. `turns` are those that it names by id."""
    paragraphs: list[Paragraph] = [(for_the_app(str(error)), "")]
    if turns:
        paragraphs.append((turn_list(turns, _MOST_TURNS, 200), "apart quote"))
    if isinstance(error, PlanRefused) and error.conflicts:
        paragraphs.append(("\n".join(map(_place, error.conflicts[:20])), "apart quote"))
    if isinstance(error, CommitStopped) and error.output:
        paragraphs.append((beginning(error.output, 200, 20_000), "apart quote"))
    title = f"Cannot {action}" if isinstance(error, Refused) else f"The {action} failed"
    hints = [*_ways_out(action, error, has_model=has_model), ("escape", "Close")]
    return PreviewPage(title, paragraphs, hints, refusal=True, other_keys=["enter"])


def of_turn(hunk: ReviewHunk, diff: Diff) -> PreviewPage:
    """Show the turn behind a hunk: its whole prompt, and all that it changed."""
    when = "just now" if age(hunk.time) == "now" else f"{age(hunk.time)} ago"
    facts = " · ".join(filter(None, dict.fromkeys((hunk.agent, hunk.model, when))))
    paragraphs = [(beginning(hunk.prompt, 200, 20_000), "quote"), (facts, "muted")]
    hints = [("enter", "Go to it in the history"), ("escape", "Back")]
    return PreviewPage(f"Turn {hunk.turn}", paragraphs, hints, diff)


def request_for_model(
    diff: Diff, pick: DiffSelection | None, conflicts: Sequence[FileConflict], *, again: bool
) -> str:
    """Write a prompt to reverse `diff`, or with `again` to make it once more."""
    if pick:
        picked = (file for file in diff.files if file.path == pick.path)
        diff = Diff(tuple(replace(file, hunks=pick.hunks or file.hunks) for file in picked))
    diff = diff.shortened(lines=400)
    text = diff.text().encode(errors="replace").decode()
    task = "Make the change below again" if again else "Reverse the change below"
    return (
        f"{task}, and keep all the work that came after it. It cannot be done mechanically, because later "
        f"edits overlap it in {'; '.join(map(_place, conflicts[:20]))}. Read those files first. "
        f"Change nothing else.\n\n{fenced(text, 'diff')}\n{diff.note}"
    ).rstrip()


def _plan_paragraphs(plan: StepPlan) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    if plan.turns:
        paragraphs.append((turn_list(plan.turns, _MOST_TURNS, 200 if len(plan.turns) == 1 else 84), "quote"))
    notes = [*map(for_the_app, plan.notes), *(() if plan.diff.files else ("This changes no file.",))]
    if notes:
        paragraphs.append(("\n".join(notes), "muted apart" if paragraphs else "muted"))
    return paragraphs or [("These changes will be made:", "muted")]


def turn_list(turns: Sequence[TurnInfo], most: int, width: int) -> Content:
    """Return the first `most` turns, each named by its prompt."""
    lines = [_turn_line(turn, width) for turn in turns[:most]]
    if more := len(turns[most:]):
        lines.append(Content.styled(f"and {count(more, 'earlier turn')}", "$muted"))
    return Content("\n").join(lines)


def _turn_line(turn: TurnInfo, most: int) -> Content:
    return Content.assemble(one_line(turn.prompt[:2000], most), (f"  {age(turn.time)}", "$muted"))


def _choice_of(reach: Reach, possible: Sequence[Reach]) -> Content:
    def option(key: str, name: Reach) -> Content:
        style = "bold $primary" if name == reach else "$foreground" if name in possible else "strike $muted"
        label = Content.assemble((f"{'◉' if name == reach else '○'} {name}", style), (f" ({key})", "$muted"))
        return label.stylize(Style.from_meta({"key": key}))

    return Content("    ").join(option(*each) for each in REACHES.items())


def _ways_out(action: str, error: OxideError, *, has_model: bool) -> list[Hint]:
    if not isinstance(error, PlanRefused):
        return []
    hints = [(REVERT, "Revert instead")] if error.revert else []
    if error.conflicts and action in _FORCIBLE:
        those = "that file" if len(error.conflicts) == 1 else "those files"
        hints += [(SKIP, f"Skip {those}"), (FORCE, "Force")]
    return hints + ([(ASK_MODEL, "Ask the model to do it")] if error.conflicts and has_model else [])


def _place(conflict: FileConflict) -> str:
    spans = [str(first) if last <= first else f"{first}-{last}" for first, last in conflict.lines]
    word = "line" if len(spans) == 1 and "-" not in spans[0] else "lines"
    return visible_name(conflict.path) + (f", {word} {some(spans, 8)}" if spans else "")
