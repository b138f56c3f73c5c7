"""What the model is told of skills, and the tool that loads one."""

import asyncio
import os
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Annotated

from oxide_tui.agent.extensions.files import Files
from oxide_tui.agent.extensions.library import Library, Template
from oxide_tui.agent.protocol import Host
from oxide_tui.agent.tools.base import Context, Result, ToolError, tool
from oxide_tui.text import count, did_you_mean, one_line, sentences, some

_ROOM = 32_000  # characters, for all descriptions together
_MOST_LISTED = 50
_HEADING = (
    "# Skills\nWhen a task fits one of these, first call use_skill with its name, and follow what it says."
)
_SNIPPETS = "Where it has !`command`, it wants that command's output: run it."


def catalog(skills: Collection[Template]) -> dict[str, str]:
    """Each one's line, by name."""
    crowded = sum(len(skill.description) for skill in skills) > _ROOM
    room = max(_ROOM // len(skills), 40) if crowded else _ROOM
    return {skill.name: f"- {skill.name}: {one_line(skill.description, room)}" for skill in skills}


def skills_section(skills: Collection[Template]) -> str:
    return "\n".join([_HEADING, *catalog(skills).values()]) if skills else ""


def framed(skill: Template, text: str) -> str:
    """With where its other files are. Blocks."""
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


def _load(host: Host, name: str) -> Result:
    skills = Library(Files(host.root, host.workspace, host.settings)).skills()
    if not (skill := skills.get(name.strip().removeprefix("/"))):
        missing = f"There is no skill `{one_line(name, 80)}` that you may use."
        raise ToolError(sentences(missing, did_you_mean(name, skills)), "no such skill")
    text = skill.body.replace("${CLAUDE_SKILL_DIR}", str(skill.folder))
    text = text.replace("${CLAUDE_PROJECT_DIR}", str(host.root))
    if "!`" in text or "```!" in text:
        text += f"\n\n{_SNIPPETS}"
    return Result(framed(skill, text), count(skill.body.count("\n") + 1, "line"))


@tool("reads", "Skill", "name")
async def use_skill(context: Context, name: Annotated[str, "As listed under Skills."]) -> Result:
    """Get a skill's instructions."""
    return await asyncio.to_thread(_load, context.host, name)
