"""The wording of each preview and refusal."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace
from textual.content import Content
from textual.style import Style

from oxide_tui.errors import OxideError, Refused
from oxide_tui.git.types.patch import Diff, Pick
from oxide_tui.git.types.views import CommitStopped, Conflict, Plan, PlanRefused, TurnInfo
from oxide_tui.text import age, count, fenced, one_line, some, visible_name
from oxide_tui.ui.screens.preview import EDITING, Page, Paragraph
from oxide_tui.ui.widgets.hints import Hint
from oxide_tui.ui.wording import beginning

Reach = Literal["code and chat", "code", "chat"]
REACHES: dict[str, Reach] = {"1": "code and chat", "2": "code", "3": "chat"}
CANCEL: Hint = ("escape", "Cancel")
REVERT, ASK_MODEL, UNCERTAIN = "r", "a", "i"
_MOST_TURNS = 4


def of_plan(plan: Plan, *, restore_uncertain: bool, revert_instead: bool = False) -> Page:
    paragraphs, hints = _plan_paragraphs(plan), [("enter", plan.action.capitalize())]
    if plan.uncertain:
        paragraphs.append(_uncertain(plan.uncertain, restore_uncertain))
        hints.append((UNCERTAIN, "Leave those files" if restore_uncertain else "Restore those files too"))
    if revert_instead:
        paragraphs.append(("Undo takes the newest turn, which is not the row that you selected.", "warning"))
        hints.append((REVERT, "Revert the selected one"))
    if editable := bool(plan.message):
        hints += EDITING
    return Page(plan.title, paragraphs, [*hints, CANCEL], plan.diff, plan.message if editable else None)


def of_rewind(
    turn: str, code: Plan | OxideError, chat_turns: int, reach: Reach, *, restore_uncertain: bool
) -> Page:
    """`chat_turns` is how many turns would leave the conversation: none, where it does not hold the turn."""
    possible = reaches(code, chat_turns)
    paragraphs: list[Paragraph] = []
    hints, diff = [("enter", f"Rewind {reach}")], None
    if isinstance(code, OxideError):
        paragraphs.append((f"The code cannot be rewound. {code}", "warning"))
        hints += _ways_out(code)
    elif reach == "chat":
        paragraphs.append(("Files and commits stay as they are.", "note"))
    else:
        page = of_plan(code, restore_uncertain=restore_uncertain)
        paragraphs += page.paragraphs
        hints += page.hints[1:-1]
        diff = code.diff
    if not chat_turns:
        chat = "This turn is not in the open conversation, so the chat stays."
    elif reach == "code":
        chat = "The chat stays, and the model is told what was undone."
    else:
        chat = f"The chat loses {count(chat_turns, 'turn')}, and the prompt returns to the input."
    (first, classes), *rest = paragraphs
    paragraphs = [(_choice_of(reach, possible), ""), (first, f"{classes} apart"), *rest, (chat, "note")]
    title = code.title if isinstance(code, Plan) else f"Rewind to before turn {turn}"
    keys = [key for key, each in REACHES.items() if each in possible]
    return Page(title, paragraphs, [*hints, CANCEL], diff, other_keys=[*keys, "left", "right"])


def reaches(code: Plan | OxideError, chat_turns: int) -> list[Reach]:
    if isinstance(code, OxideError):
        return ["chat"] if chat_turns else []
    return list(REACHES.values()) if chat_turns else ["code"]


def of_refusal(action: str, error: OxideError) -> Page:
    paragraphs: list[Paragraph] = [(str(error), "")]
    if isinstance(error, PlanRefused) and error.conflicts:
        paragraphs.append(("\n".join(map(_place, error.conflicts[:20])), "apart quote"))
    if isinstance(error, CommitStopped) and error.output:
        paragraphs.append((beginning(error.output, 200, 20_000), "apart quote"))
    title = f"Cannot {action}" if isinstance(error, Refused) else f"The {action} failed"
    hints = [*_ways_out(error), ("escape", "Close")]
    return Page(title, paragraphs, hints, refusal=True, other_keys=["enter"])


def request_for_model(diff: Diff, pick: Pick | None, conflicts: Sequence[Conflict], *, again: bool) -> str:
    """A prompt to reverse `diff`, or with `again` to make it once more."""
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


def _plan_paragraphs(plan: Plan) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    if plan.turns:
        most = 200 if len(plan.turns) == 1 else 84
        lines = [_turn_line(turn, most) for turn in plan.turns[:_MOST_TURNS]]
        if more := len(plan.turns[_MOST_TURNS:]):
            lines.append(Content.styled(f"and {count(more, 'earlier turn')}", "$muted"))
        paragraphs.append((Content("\n").join(lines), "quote"))
    notes = [*plan.notes, *(() if plan.diff.files else ("No file changes.",))]
    if notes:
        paragraphs.append(("\n".join(notes), "note apart" if paragraphs else "note"))
    return paragraphs or [("These changes will be made:", "note")]


def _turn_line(turn: TurnInfo, most: int) -> Content:
    return Content.assemble(one_line(turn.prompt[:2000], most), (f"  {age(turn.time)}", "$muted"))


def _uncertain(paths: Sequence[str], restored: bool) -> Paragraph:
    fate = "They will be restored too" if restored else "They may be yours, so they are left alone"
    return (
        f"These changed after the turn was cut off, or between its tool calls: {some(paths, 50)}. {fate}.",
        "warning",
    )


def _choice_of(reach: Reach, possible: Sequence[Reach]) -> Content:
    def option(key: str, name: Reach) -> Content:
        style = "bold $primary" if name == reach else "$foreground" if name in possible else "strike $muted"
        label = Content.assemble((f"{'◉' if name == reach else '○'} {name}", style), (f" ({key})", "$muted"))
        return label.stylize(Style.from_meta({"key": key}))

    return Content("    ").join(option(*each) for each in REACHES.items())


def _ways_out(error: OxideError) -> list[Hint]:
    if not isinstance(error, PlanRefused):
        return []
    hints = [(REVERT, "Revert instead")] if error.revert else []
    return hints + ([(ASK_MODEL, "Ask the model to do it")] if error.conflicts else [])


def _place(conflict: Conflict) -> str:
    spans = [str(first) if last <= first else f"{first}-{last}" for first, last in conflict.lines]
    word = "line" if len(spans) == 1 and "-" not in spans[0] else "lines"
    return visible_name(conflict.path) + (f", {word} {some(spans, 8)}" if spans else "")
