"""What the model is told of skills, and the tool that loads one."""

import asyncio
import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Annotated

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.extensions.reader import ExtensionReader
from oxide_tui.agent.extensions.templates import PromptTemplate, TemplateLibrary
from oxide_tui.agent.output_limits import lines_that_fit
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.agent.tools.ranking import best_matches
from oxide_tui.base.text import count, did_you_mean, one_line, sentences, some

_ROOM = 8000  # characters, for all descriptions together
_ROOM_FOR_NAMES = 2000
_FOUND_AT_ONCE = 8
_MOST_LISTED = 50
_HEADING = (
    "# Skills\nWhen a task fits one of these, first call use_skill with its name, and follow what it says."
)
_SEARCH_HEADING = (
    "# Skills\nThe user has {} skills, each with instructions for one kind of task. Before you start a task, "
    "search them with find_skills. If one fits, call use_skill and follow what it says. They include:"
)
_SNIPPETS = "Where it has !`command`, it wants that command's output: run it."


def _line(skill: PromptTemplate) -> str:
    return f"- {skill.name}: {skill.description}"


def needs_skill_search(skills: Collection[PromptTemplate]) -> bool:
    """Whether there are too many to describe in every request, so that the model has to search them."""
    return sum(len(_line(skill)) + 1 for skill in skills) > _ROOM


def skill_descriptions(skills: Collection[PromptTemplate]) -> dict[str, str]:
    """Return what every request says of each skill, by name. If there are very many, only some names."""
    if not needs_skill_search(skills):
        return {skill.name: _line(skill) for skill in skills}
    names = (skill.name for skill in sorted(skills, key=lambda skill: skill.scope != "project"))
    return {name: name for name in lines_that_fit(names, max_bytes=_ROOM_FOR_NAMES)}


def skills_section(skills: Collection[PromptTemplate]) -> str:
    if needs_skill_search(skills):
        return "\n".join([_SEARCH_HEADING.format(len(skills)), *skill_descriptions(skills).values()])
    return "\n".join([_HEADING, *skill_descriptions(skills).values()]) if skills else ""


def skill_block(skill: PromptTemplate, text: str) -> str:
    """Wrap a skill's text in a `<skill>` tag, with a list of its other files. Blocks."""
    paths = (
        str(Path(folder, name).relative_to(skill.folder))
        for folder, _, names in os.walk(skill.folder)
        for name in names
    )
    others = sorted(path for path in islice(paths, 1000) if path != "SKILL.md" and "/." not in f"/{path}")
    where = (
        f"\n\nIts paths start at {skill.folder}. Give read_file and run_command the whole path. "
        f"It holds: {some(others, _MOST_LISTED)}."
    )
    return f'<skill name="{skill.name}">\n{text}{where * bool(others)}\n</skill>'


def _skills_of(host: AgentHost) -> dict[str, PromptTemplate]:
    return TemplateLibrary(ExtensionReader(host.root, host.workspace, host.settings)).skills()


def _load(host: AgentHost, name: str) -> ToolResult:
    skills = _skills_of(host)
    if not (skill := skills.get(name.strip().removeprefix("/"))):
        missing = f"There is no skill `{one_line(name, 80)}` that you may use."
        raise ToolError(sentences(missing, did_you_mean(name, skills)), "no such skill")
    text = skill.body.replace("${CLAUDE_SKILL_DIR}", str(skill.folder))
    text = text.replace("${CLAUDE_PROJECT_DIR}", str(host.root))
    if "!`" in text or "```!" in text:
        text += f"\n\n{_SNIPPETS}"
    return ToolResult(skill_block(skill, text), count(skill.body.count("\n") + 1, "line"))


@tool("reads", "Skill", "name")
async def use_skill(context: ToolContext, name: Annotated[str, "The skill's name."]) -> ToolResult:
    """Get a skill's instructions."""
    return await asyncio.to_thread(_load, context.host, name)


@tool("reads", "Find skills", "query")
async def find_skills(
    context: ToolContext, query: Annotated[str, "A few words for the task, or a name."]
) -> ToolResult:
    """Search the user's skills, and get the names and descriptions of those that fit best."""
    matches = await asyncio.to_thread(lambda: best_matches(query, [*_skills_of(context.host).values()]))
    if not (found := matches[:_FOUND_AT_ONCE]):
        return ToolResult("No skill matches. Try other words, or go on without one.", "none")
    return ToolResult("\n".join(map(_line, found)), count(len(found), "skill"))
