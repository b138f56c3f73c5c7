"""The skills and commands of a workspace and of the user."""

import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from oxide_tui.agent.extensions.reader import LEADS_OUT, ExtensionReader, UnusableFile, split_front_matter
from oxide_tui.agent.extensions.template_folders import (
    MOST_FOLDERS,
    TemplateFolder,
    template_folders,
    walk_folder,
)
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.base.text import one_line

_LONGEST = 200_000
_MOST_FILES = 1000
_LONGEST_DESCRIPTION = 1024
_NAME = re.compile(r"\w[\w.:/+-]{0,99}")


class PromptTemplate(Struct, frozen=True):
    """A skill or a command. Fields that would grant tools, pick a model or add hooks are not read."""

    kind: Literal["skill", "command"]
    name: str
    scope: Literal["project", "user"]
    agent: str  # whose syntax the body has, by that agent's folder
    source: str
    folder: Path
    body: str
    description: str
    hint: str  # what to type after the name
    parameters: tuple[str, ...]
    for_model: bool
    for_user: bool

    @property
    def full_name(self) -> str:
        return f"{self.scope}:{self.name}"


class TemplateLibrary:
    """The skills and commands that are on disk now. Creating one blocks."""

    def __init__(self, files: ExtensionReader) -> None:
        self._files = files
        found: dict[tuple[str, str], PromptTemplate] = {}
        for top in template_folders(files.root, files.workspace):
            for path in self._paths_in(top):
                try:
                    template = self._read(top, path)
                except UnusableFile as cause:
                    files.refuse(path, cause)
                else:  # copies or links made for several agents count once
                    found.setdefault((template.name, template.body), template)
        self.templates, self.warnings = [*found.values()], files.warnings

    def skills(self) -> dict[str, PromptTemplate]:
        """Return the skills that the model may use, by name."""
        first = {each.name: each for each in reversed(self.templates) if each.kind == "skill"}
        return {name: first[name] for name in sorted(first) if first[name].for_model}

    def typed_as(self, built_in: Collection[str]) -> dict[str, PromptTemplate]:
        """Return the templates by the name typed after the slash.

        A name that is taken gets its scope first.
        """
        named: dict[str, PromptTemplate] = {}
        for each in (each for each in self.templates if each.for_user):
            taken = each.name in named or each.name.lower() in built_in
            named.setdefault(each.full_name if taken else each.name, each)
        return named

    def called(self, line: str, built_in: Collection[str]) -> PromptTemplate | None:
        """Find the template that a line such as `/NAME words` asks for."""
        name = "".join(line.split(maxsplit=1)[:1]).removeprefix("/") if line.startswith("/") else ""
        in_full = (each for each in self.templates if each.for_user and each.full_name == name)
        return self.typed_as(built_in).get(name) or next(in_full, None)

    def _paths_in(self, top: TemplateFolder) -> Iterator[Path]:
        suffix = ".toml" if top.agent == ".gemini" else ".md"
        folders, paths = [*walk_folder(top)], []
        for folder, names in folders:
            if not top.holds(folder):
                self._files.refuse(folder, LEADS_OUT)
            elif top.path.name == "skills":
                paths += [folder / name for name in names if name.lower() == "skill.md"]
            else:
                paths += [folder / name for name in names if name.endswith(suffix) and name[0] != "."]
        if len(paths) > _MOST_FILES or len(folders) == MOST_FOLDERS:
            limit = f"at most {_MOST_FILES:,} files in {MOST_FOLDERS:,} folders"
            self._files.warnings.append(f"{self._files.name_of(top.path)} is loaded in part: {limit}.")
        yield from paths[:_MOST_FILES]

    def _read(self, top: TemplateFolder, path: Path) -> PromptTemplate:
        is_skill, source = top.path.name == "skills", self._files.name_of(path)
        if is_skill and path.name != "SKILL.md":
            raise UnusableFile("its name has to be SKILL.md")
        text = self._files.read(path, trusted=top.root is None)
        if len(text) > _LONGEST:
            raise UnusableFile(f"it is over {_LONGEST:,} characters")
        fields, body = _from_toml(text) if path.suffix == ".toml" else split_front_matter(text)
        description = " ".join(filter(None, (_text(fields, "description"), _text(fields, "when_to_use"))))
        if not (body or (is_skill and description)):
            raise UnusableFile("it has no prompt")
        if is_skill:
            name = _text(fields, "name") if _NAME.fullmatch(_text(fields, "name")) else path.parent.name
        else:
            parts = path.relative_to(top.path).with_suffix("").parts
            name = ("/" if top.agent == ".opencode" else ":").join(parts)
        if not _NAME.fullmatch(name := "-".join(name.split())):
            raise UnusableFile("its name cannot be typed as a command. Use letters, digits and hyphens")
        if is_skill and not description:
            self._files.warnings.append(f"{source} has no `description`, so its first line stands in.")
        hint = _text(fields, "argument-hint", ", ")  # `[file]` is a list to YAML
        return PromptTemplate(
            "skill" if is_skill else "command",
            name,
            "project" if top.root else "user",
            ".claude" if is_skill else top.agent,
            source,
            real_path(path.parent),
            body,
            one_line(description or body.partition("\n")[0].lstrip("# "), _LONGEST_DESCRIPTION),
            one_line(f"[{hint}]" if isinstance(fields.get("argument-hint"), list) else hint, 60),
            tuple(re.findall(r"[A-Za-z_]\w*", _text(fields, "arguments"))),
            for_model=is_skill and _text(fields, "disable-model-invocation").lower() != "true",
            for_user=_text(fields, "user-invocable").lower() != "false",
        )


def _from_toml(text: str) -> tuple[dict[str, Any], str]:
    try:
        fields = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnusableFile(f"it is not valid TOML ({one_line(str(error), 100)})") from error
    return fields, _text(fields, "prompt")


def _text(fields: dict[str, Any], key: str, joint: str = " ") -> str:
    value = fields.get(key)
    parts = value if isinstance(value, list) else [value]
    text = joint.join(part for part in parts[:50] if isinstance(part, str))
    return text.encode(errors="replace").decode().strip()
