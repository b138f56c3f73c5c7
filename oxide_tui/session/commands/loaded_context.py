"""All that a workspace has loaded for the model, for `oxide context` and `/context`."""

import asyncio
from collections.abc import Collection, Iterator
from pathlib import PurePath

from msgspec import Struct

from oxide_tui.agent.extensions.instructions import NAMES, InstructionFile, InstructionLoader
from oxide_tui.agent.extensions.path_rules import RULES
from oxide_tui.agent.extensions.reader import ExtensionReader
from oxide_tui.agent.extensions.templates import TemplateLibrary
from oxide_tui.agent.tools.skills import skill_descriptions
from oxide_tui.base.text import count, visible, visible_name
from oxide_tui.llm.model import CHARACTERS_PER_TOKEN
from oxide_tui.session.workspace import OpenWorkspace

_NOTHING = "Nothing is loaded. Start with an AGENTS.md that tells the model about this project."


class ContextEntry(Struct, frozen=True):
    """One thing that is loaded for the model, with its cost in tokens. Its texts are safe to display."""

    kind: str  # the heading that it stands under
    name: str
    source: str
    tokens: int  # in every request
    on_use: int = 0  # more, once it is used
    remark: str = ""

    @property
    def cost(self) -> str:
        parts = [f"{self.tokens:,}"] * bool(self.tokens) + [f"{self.on_use:,} on use"] * bool(self.on_use)
        return " + ".join(parts) or "0"

    @property
    def origin(self) -> str:
        return f"{self.source} ({self.remark})" if self.remark else self.source


class LoadedContext(Struct, frozen=True):
    """The instructions, skills, commands and MCP servers that are loaded, with any warnings."""

    entries: list[ContextEntry]
    warnings: list[str]

    @property
    def by_kind(self) -> dict[str, list[ContextEntry]]:
        kinds = dict.fromkeys(entry.kind for entry in self.entries)
        return {kind: [entry for entry in self.entries if entry.kind == kind] for kind in kinds}

    @property
    def summary(self) -> str:
        total = sum(entry.tokens for entry in self.entries)
        return f"About {count(total, 'token')} go with every request." if self.entries else _NOTHING


def tokens_in(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


async def list_loaded_context(workspace: OpenWorkspace, built_in: Collection[str]) -> LoadedContext:
    """List what the workspace has loaded for the model. `built_in` names the app's own commands."""
    files = ExtensionReader(workspace.location.root, workspace.location.workspace, workspace.config.settings)
    paths = await workspace.git.list_files()
    entries = await asyncio.to_thread(lambda: [*_instructions(files, paths), *_templates(files, built_in)])
    statuses, warnings = await workspace.servers.survey()
    entries += (
        ContextEntry(
            "MCP servers", each.entry.name, visible_name(each.entry.source), each.tokens, remark=each.state
        )
        for each in statuses
    )
    return LoadedContext(entries, [*dict.fromkeys(files.warnings), *map(visible, warnings)])


def _instructions(files: ExtensionReader, paths: list[str]) -> Iterator[ContextEntry]:
    def entry(each: InstructionFile, source: str, tokens: int, on_use: int) -> ContextEntry:
        origin = f"imported by {each.importer}" if each.importer else source
        return ContextEntry("Instructions", each.name, origin, tokens, on_use)

    instructions = InstructionLoader(files)
    for each in instructions.at_start():
        yield entry(each, "yours" if each.name[0] in "~/" else "the project's", tokens_in(str(each)), 0)
    for path in (path for path in paths if PurePath(path).name in NAMES or f"/{RULES}/" in path):
        for each in instructions.for_paths([path]):
            yield entry(each, "a deeper folder", 0, tokens_in(str(each)))
    for each in instructions.for_other_paths():
        yield entry(each, "for some paths", 0, tokens_in(str(each)))


def _templates(files: ExtensionReader, built_in: Collection[str]) -> Iterator[ContextEntry]:
    library = TemplateLibrary(files)
    skills, typed = library.skills(), {each: name for name, each in library.typed_as(built_in).items()}
    lines = skill_descriptions(skills.values())
    for each in sorted(library.templates, key=lambda each: (each.kind != "skill", each.name)):
        offered, name = skills.get(each.name) is each, typed.get(each)
        remark = (
            "" if name == each.name else f"/{each.name} is taken" if each.for_user else "for the model alone"
        )
        yield ContextEntry(
            f"{each.kind.capitalize()}s",
            f"/{name}" if name else each.name,
            each.source,
            tokens_in(lines.get(each.name, "")) if offered else 0,
            tokens_in(each.body) if name or offered else 0,
            remark,
        )
