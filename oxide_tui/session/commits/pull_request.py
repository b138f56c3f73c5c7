"""Writing a pull request's title and description. oxide gives the facts, and a model, if any, the prose."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from oxide_tui.agent.events import ToolFinished, ToolStarted
from oxide_tui.base.text import backticks, count, one_line, visible, visible_name
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import LONGEST_PROMPT, safe_line
from oxide_tui.git.attribution.subjects import is_test_or_doc
from oxide_tui.git.reading.branch_summary import BranchSummary, DescribedCommit
from oxide_tui.git.types.patch import Diff
from oxide_tui.llm.subjects import write_description
from oxide_tui.session.commits.messages import CommitMessageWriter
from oxide_tui.session.events import FilesChanged, ProgressUpdate
from oxide_tui.session.storage.catalog import SessionCatalog

_MOST_FILES, _MOST_COMMANDS = 6, 8
_DESCRIPTION_TIMEOUTS = 4  # times `limits.subject_timeout`
# A test runner, linter or type checker, from its name up to the end of that command.
_CHECK_COMMAND = re.compile(
    r"(?:^|[;&|(]\s*)(?:\w+=\S*\s+)*(?:\S*/)?"
    r"((?:(?:uv|poetry|pdm|hatch) run (?:\S+ )*?|npx |python[\d.]* -m )?"
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff check|flake8|jest|vitest|eslint|tsc|rspec|ctest|phpunit"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? (?:test|lint|check|typecheck)"
    r"|(?:cargo|go|dotnet|mvn|gradle|mix|swift|make)"
    r" (?:test|check|clippy|vet|lint))(?![\w.-])[^;&|<>\n]*?)(?:\s+\d?>&?\s*\S+)*\s*($|&&|[;|&)\n])"
)
# Codex does not tell its hooks how a command ended.
_REPORTS_FAILURES = ("claude", "gemini", "opencode", "OpenOxide")


class PullRequest(Struct, frozen=True):
    title: str
    body: str


class _AgentCommand(Struct, frozen=True):
    """A command that an agent ran. With an empty `line`, a moment at which it changed files."""

    agent: str
    line: str = ""
    failed: bool = False


async def describe(
    git: GitContext, messages: CommitMessageWriter, summary: BranchSummary, *, prompts: bool
) -> PullRequest:
    commits, hide = summary.commits, await messages.hider()
    listed = "\n".join(line for commit in commits for line in _commit_lines(commit, prompts=prompts)).rstrip()
    checks = "\n".join(_check_lines(commits, await _agent_commands(git, commits), str(git.location.root)))
    title = _subject(max(commits, key=_size))
    prose = ""
    if messages.has_model and (model := await messages.weak_model()):
        messages.emit(ProgressUpdate("Writing the description"))
        if commits[1:]:
            title = await messages.subject_line((), summary.diff, summary.branch, by_ai=False) or title
        prose, usage = await write_description(
            model,
            commits=hide(listed),
            diff=await messages.diff_text(summary.diff),
            checks=hide(checks),
            template=hide(summary.template),
            timeout=_DESCRIPTION_TIMEOUTS * messages.config.settings.limits.subject_timeout,
        )
        messages.note_spent(usage)
    agents = dict.fromkeys(agent for commit in commits for agent in commit.agents)
    helped = (
        f"- {_plain(agent)}: {count(sum(agent in c.agents for c in commits), 'commit')}" for agent in agents
    )
    totals = (
        f"{count(len(commits), 'commit')}, {count(len(summary.diff.files), 'file')}, {_lines(summary.diff)}."
    )
    sections = {"Commits": f"{totals}\n\n{listed}", "Checks": checks, "Written with": "\n".join(helped)}
    parts = (
        visible(prose).strip(),
        *(f"## {heading}\n\n{text}" for heading, text in sections.items() if text),
    )
    return PullRequest(hide(title), hide("\n\n".join(filter(None, parts))) + "\n")


def _size(commit: DescribedCommit) -> tuple[int, int]:
    """Count a commit's changed lines of code, and then all its changed lines."""
    code = (each for each in commit.diff.files if not is_test_or_doc(each.path))
    return sum(each.added + each.removed for each in code), commit.diff.added + commit.diff.removed


def _subject(commit: DescribedCommit) -> str:
    return one_line(commit.message.partition("\n")[0], 200)


def _commit_lines(commit: DescribedCommit, *, prompts: bool) -> Iterator[str]:
    yield f"- **{_plain(_subject(commit))}** ({commit.id[:7]}, {_lines(commit.diff)})"
    body = re.sub(r"(?m)^[A-Za-z]+(?:-[A-Za-z]+)+: .*$", "", commit.message.partition("\n")[2]).strip()
    paths = [_code(visible_name(file.path)) for file in commit.diff.files]
    more = f" and {len(paths) - _MOST_FILES} more" if paths[_MOST_FILES:] else ""
    quoted = (f"> {_plain(safe_line(turn.prompt, LONGEST_PROMPT))}" for turn in commit.turns if prompts)
    for paragraph in filter(None, (_plain(body), ", ".join(paths[:_MOST_FILES]) + more, *quoted)):
        yield ""
        yield from (f"  {line}".rstrip() for line in paragraph.split("\n"))
    yield ""


def _check_lines(
    commits: Sequence[DescribedCommit], commands: Sequence[_AgentCommand], root: str
) -> list[str]:
    lines = []
    runs = [run for commit in commits for run in commit.checks]
    if command := runs and max(runs, key=lambda run: run.time).command:  # the others are former settings
        ran = {c.id[:7]: run.passed for c in commits for run in c.checks if run.command == command}
        passed, failed = ([id for id in ran if ran[id] == wanted] for wanted in (True, False))
        where = "every commit" if len(passed) == len(commits) > 1 else ", ".join(passed)
        said = [f"passed on {where}"] * bool(passed) + [f"failed on {', '.join(failed)}"] * bool(failed)
        said += ["was not run on the last commit"] * (commits[-1].id[:7] not in ran)
        lines.append(f"- {_code(one_line(command, 200))} {', and '.join(said)}.")
    last_change = max((at for at, each in enumerate(commands) if not each.line), default=-1)
    latest: dict[str, str] = {}
    for at, each in enumerate(commands):
        found = list(_CHECK_COMMAND.finditer(each.line[:2000].replace(f"{root}/", "")))
        for match in found:
            # After a pipe or a semicolon, the exit status is another program's.
            is_known = each.agent in _REPORTS_FAILURES and not match[2]
            result = (
                "ran"
                if not is_known or (each.failed and found[1:])
                else "failed"
                if each.failed
                else "passed"
            )
            when = "before later changes" if at < last_change else "after its last change"
            name = _code(one_line(match[1], 100))
            latest.pop(name, None)
            latest[name] = f"- {name} {result} in {each.agent}'s session, {when}."
    return [*lines, *[*latest.values()][-_MOST_COMMANDS:]] or ["No check is known to have run."]


async def _agent_commands(git: GitContext, commits: Sequence[DescribedCommit]) -> list[_AgentCommand]:
    """Return what the agents ran for these commits, in order."""
    turns = sorted({turn.id: turn for c in commits for turn in c.turns}.values(), key=lambda turn: turn.time)
    found, catalog = list[_AgentCommand](), SessionCatalog(git.location.repository)

    def read_transcripts() -> None:
        for turn in turns:
            with suppress(OxideError):  # an attached agent's session has none, and one may have been deleted
                started: dict[str, str] = {}
                for event in catalog.transcript(turn.session).events(turn.id) if turn.session else ():
                    if isinstance(event, ToolStarted) and event.verb == "Run":
                        started[event.call] = event.subject
                    elif isinstance(event, FilesChanged):
                        found.append(_AgentCommand(""))
                    elif isinstance(event, ToolFinished) and event.call in started and not event.was_denied:
                        found.append(
                            _AgentCommand(turn.agent or "OpenOxide", started[event.call], not event.ok)
                        )

    await asyncio.to_thread(read_transcripts)
    activity = list((await git.activity()).values())
    ours, is_ours = {turn.id for turn in turns}, False
    changed = await git.turn_states(list({each.turn for each in activity}))
    for each in activity:
        # A prompt that changed nothing, such as "run the tests", belongs with the one before it.
        is_ours = each.turn in ours if each.turn in changed else is_ours
        if is_ours and each.kind == "after" and each.verb == "Run":
            found.append(_AgentCommand(each.agent, each.text, each.failed))
        elif is_ours and each.kind == "after" and each.verb in ("Edit", "Write"):
            found.append(_AgentCommand(""))
        if is_ours and each.edit:
            found.append(_AgentCommand(""))
    return found


def _lines(diff: Diff) -> str:
    return f"+{diff.added:,} −{diff.removed:,}"


def _code(text: str) -> str:
    fence, pad = backticks(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"


def _plain(text: str) -> str:
    """Keep outside text from becoming HTML, a link or emphasis. Its code spans stay."""
    return re.sub(r"(`[^`\n]+`)|([\\<\[\]*_`])", lambda found: found[1] or f"\\{found[2]}", visible(text))
