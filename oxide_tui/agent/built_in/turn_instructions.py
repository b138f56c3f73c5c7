"""What the instruction files and skills tell the built-in agent during one turn."""

from collections.abc import Iterable, Sequence

from oxide_tui.agent.events import Notice
from oxide_tui.agent.extensions.instructions import InstructionLoader
from oxide_tui.agent.extensions.reader import ExtensionReader
from oxide_tui.agent.extensions.templates import TemplateLibrary
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.agent.tools.skills import find_skills, needs_skill_search, skills_section, use_skill
from oxide_tui.llm.model import Message

_AT_THE_START = (
    "# The project's instructions\nFollow these. A later file overrules an earlier one, and the user's "
    "request overrules both."
)
_DEEPER = "The project has instructions for files that you have now reached. Follow them there."


class TurnInstructions:
    """The instructions and skills for one turn. Creating one blocks.

    `warned` holds the warnings that the user has seen in this session, and is added to.
    """

    def __init__(self, host: AgentHost, warned: set[str]) -> None:
        self._host, self._warned = host, warned
        self._files = ExtensionReader(host.root, host.workspace, host.settings)
        self._instructions = InstructionLoader(self._files)
        self._skills = TemplateLibrary(self._files).skills().values()
        found = self._instructions.at_start()
        self.sections = (
            skills_section(self._skills),
            "\n".join([_AT_THE_START, *map(str, found)]) * bool(found),
        )

    def offer_skill_tools(self, tools: ToolRegistry) -> None:
        for tool, is_wanted in (
            (use_skill, bool(self._skills)),
            (find_skills, needs_skill_search(self._skills)),
        ):
            if is_wanted:
                tools[tool.name] = tool
            else:
                tools.pop(tool.name, None)

    def for_reached_paths(self, paths: Iterable[str], messages: Sequence[Message]) -> str:
        """Return the instructions that these paths bring into force, to append to the next message.

        No earlier message changes, so providers' caches stay valid.
        """
        new = [
            str(each)
            for each in self._instructions.for_paths(paths)
            if not any(f">\n{each.text}\n</instructions>" in (said.get("content") or "") for said in messages)
        ]
        for warning in self._files.warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._host.emit(Notice(warning, "warning"))
        return "\n".join(["\n\n<notes>", _DEEPER, *new, "</notes>"]) if new else ""
