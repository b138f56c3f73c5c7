"""Writing and reading commit messages, and naming branches."""

import re
import unicodedata
from collections.abc import Sequence

from msgspec import Struct

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.config import LayeredConfig
from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.secrets.secret_patterns import HIDDEN, mask

SUFFIX = " (openoxide)"
DIRTY_FALLBACK = "chore: save in-progress work"
TRAILERS = "Assisted-by: openoxide (", "Co-authored-by: openoxide (", "Oxide-Turn: "  # how ours begin
LONGEST_SUBJECT = 72
LONGEST_PROMPT = 280
LONGEST_BRANCH = 40
_MASKED_LENGTH = 20_000


def safe_line(text: str, limit: int) -> str:
    """Mask secrets in `text`, then cut it to one line, so that it can never pass for a trailer."""
    return one_line(mask(text[:_MASKED_LENGTH]), limit)


def ai_message(
    config: LayeredConfig,
    location: RepositoryLocation,
    summary: str,
    turns: Sequence[TurnInfo],
    files: Sequence[str],
    branch: str,
) -> str:
    line = subject(config, location, summary, turns, len(files), branch)
    return "\n\n".join((line, *attribution(config, turns, files))) + "\n"


def attribution(config: LayeredConfig, turns: Sequence[TurnInfo], files: Sequence[str]) -> list[str]:
    """Return the paragraphs that follow the subject of an AI commit: prompts, files and trailers."""
    settings, paragraphs = config.settings.commit, []
    if settings.include_prompt:
        paragraphs += [f"Prompt: {safe_line(turn.prompt, LONGEST_PROMPT)}" for turn in turns]
    if limit := settings.max_files_listed:
        listed = [f"  - {visible_name(path)}" for path in files[:limit]]
        more = [f"  and {len(files) - limit} more"] if len(files) > limit else []
        paragraphs.append("\n".join(("Touched:", *listed, *more)))
    return [*paragraphs, "\n".join(trailers(config, turns))]


def subject(
    config: LayeredConfig,
    location: RepositoryLocation,
    summary: str,
    turns: Sequence[TurnInfo],
    files: int,
    branch: str,
) -> str:
    values = {"summary": summary, "turn": turns[-1].id, "session": turns[-1].session}
    values |= {"files": str(files), "repo": location.repository.name, "branch": branch or "HEAD"}
    filled = re.sub(r"\{(\w+)\}", lambda name: values[name[1]], config.settings.commit.subject)
    return one_line(("openoxide: " if config.settings.attribution.message_prefix else "") + filled, 400)


def trailers(config: LayeredConfig, turns: Sequence[TurnInfo], *, co_author: bool = False) -> list[str]:
    form = "Assisted-by: openoxide ({})"
    if co_author or config.settings.attribution.co_authored_by:
        form = "Co-authored-by: openoxide ({}) <noreply@openoxide.invalid>"
    names = (", ".join(filter(None, dict.fromkeys((turn.agent, turn.model)))) for turn in turns)
    models = dict.fromkeys(one_line(re.sub("[<>]", "", name), 100) for name in names if name)
    return [*map(form.format, models or ["agent"] * co_author), *(f"Oxide-Turn: {turn.id}" for turn in turns)]


def suffix_for(config: LayeredConfig, role: str) -> str:
    """Return the suffix for the name of an AI commit's "author" or "committer"."""
    key = f"attribution.{role}"
    replaced = config.settings.attribution.co_authored_by and not config.is_set(key)
    return SUFFIX if config.value(key) and not replaced else ""


def with_subject(message: str, line: str) -> str:
    return line + "\n" + message.partition("\n")[2]


def with_attribution(message: str, offered: str) -> str:
    """Add the offered prompts and trailers to a message that has none of our trailers, such as a bare
    subject.
    """
    return message if "\nOxide-Turn: " in message else with_subject(offered, message.rstrip())


class CommitClaims(Struct, frozen=True):
    """What a commit's message says about its origin. Anyone can write that, so undo never relies on it."""

    prompts: list[str]
    models: list[str]
    turns: list[str]
    by_ai: bool


def claims(author: str, message: str) -> CommitClaims:
    turns = re.findall(r"^Oxide-Turn: (\w+)$", message, re.MULTILINE)
    models = re.findall(r"^(?:Assisted|Co-authored)-by: openoxide \((.*)\)", message, re.MULTILINE)
    prompts = re.findall(r"^Prompt: (.*)$", message, re.MULTILINE)
    # The user's own commit carries the trailers too when some of its lines are the AI's, but not the body.
    has_body = bool(prompts) or "\nTouched:\n" in message
    return CommitClaims(prompts, models, turns, author.endswith(SUFFIX) or (bool(turns) and has_body))


def branch_name(request: str) -> str:
    text = unicodedata.normalize("NFKC", mask(request[:_MASKED_LENGTH]).replace(HIDDEN, " ")).casefold()
    # Letters, their marks and digits of any script are all valid in a ref.
    words = "".join(sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text[:400]).split()
    return f"oxide/{'-'.join(words) or 'change'}"[:LONGEST_BRANCH].rstrip("-")


def numbered(branch: str, number: int) -> str:
    tail = "" if number == 1 else f"-{number}"
    return branch[: LONGEST_BRANCH - len(tail)].rstrip("-") + tail
