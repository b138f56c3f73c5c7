"""The `apply_patch` tool, which takes patches in Codex's format."""

import asyncio
from itertools import dropwhile
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.files.seen_files import digest_of
from oxide_tui.agent.files.text_files import (
    TextFile,
    decode_file,
    load_file,
    usual_line_end,
    with_line_ends_of,
    with_unix_line_ends,
)
from oxide_tui.agent.files.workspace_paths import WorkspacePath, not_found
from oxide_tui.agent.masking import masks_for
from oxide_tui.agent.rules import ToolUse, require_permission
from oxide_tui.agent.tools.base import ToolContext, ToolResult, tool
from oxide_tui.agent.tools.editing import check_encodable, check_known, nearest_text_hint
from oxide_tui.base.requested_change import FileChangeRequest
from oxide_tui.base.text import count, one_line
from oxide_tui.calls import patches

_MOVE = "*** Move to:"


@tool("writes", "Patch")
async def _apply_patch(context: ToolContext, patch: Annotated[str, "The whole patch."]) -> ToolResult:
    """Edit, add, delete and move files, all or none. Between the lines `*** Begin Patch` and `*** End Patch`
    put sections: `*** Add File: PATH` with +lines; `*** Delete File: PATH`; or `*** Update File: PATH`,
    perhaps `*** Move to: PATH`, then hunks in file order. A hunk is `@@`, or `@@ a line above it`, then lines
    that start with a space (about 3 of exact context on each side), - or +."""
    await require_permission(context.host, ToolUse("apply_patch", writes=_paths(patch)))
    draft = _PatchDraft(context)
    try:
        await asyncio.to_thread(draft.apply, patch)
    except ToolError as error:
        raise ToolError(f"No part of the patch was applied. {error}", error.summary) from None
    if not (changes := draft.changes()):
        raise ToolError("The patch changes nothing.", "no change")
    await context.host.write_all(context.call, changes)
    for place, file in draft.now.items():
        if file and place in draft.added:
            context.seen.note(place.name, digest_of(file.content))
        elif file:
            context.seen.note_own_change(place.name, digest_of(file.content))
    return ToolResult("\n".join(draft.done), count(len(changes), "file"))


def _target(lines: list[str]) -> str:
    return lines[0].removeprefix(_MOVE).strip() if lines and lines[0].startswith(_MOVE) else ""


def _paths(patch: str) -> list[str]:
    named = (path for _, name, lines in patches.sections(patch) for path in (name, _target(lines)))
    return [*dict.fromkeys(filter(None, named))]


apply_patch = replace(_apply_patch, name="apply_patch", describe=lambda patch: ", ".join(_paths(patch)))


def _malformed(problem: str) -> ToolError:
    return ToolError(problem, "malformed patch")


class _PatchDraft:
    """The files as the sections so far would leave them. Nothing is written."""

    def __init__(self, context: ToolContext) -> None:
        self._workspace, self._seen = context.host.workspace, context.seen
        self._masks = masks_for(context.host.root)
        self._before: dict[WorkspacePath, TextFile | None] = {}
        self._origins: dict[WorkspacePath, Path] = {}
        self.now: dict[WorkspacePath, TextFile | None] = {}
        self.added: set[WorkspacePath] = set()
        self.done: list[str] = []

    def apply(self, patch: str) -> None:
        """Apply a patch's sections to the draft. Blocks."""
        sections, ends = patches.sections(patch), patch.count("*** End Patch")
        if not sections or not ends:
            raise _malformed("It needs a section such as `*** Update File: PATH`, and `*** End Patch` last.")
        if "\n*** Begin Patch" in patch.partition("\n*** End Patch")[2]:
            raise _malformed("Put all sections between one `*** Begin Patch` and one `*** End Patch`.")
        for action, name, lines in sections:
            body = list(dropwhile(lambda line: not line, reversed(lines)))[::-1]
            {"Add": self._add, "Delete": self._delete, "Update": self._update}[action](name, body)

    def changes(self) -> list[FileChangeRequest]:
        """List the changes to make. Deletions come last, so that an interrupted move loses no file."""
        found = []
        for place, new in self.now.items():
            content, expected = (file.content if file else None for file in (new, self._before[place]))
            if content != expected:
                found.append(FileChangeRequest(place.path, content, expected, self._origins.get(place)))
        return sorted(found, key=lambda change: change.content is None)

    def _open(self, name: str, new: str = "") -> tuple[WorkspacePath, TextFile | None]:
        place, file = load_file(self._workspace, name)
        check_known(file, new, self._seen)
        self._before.setdefault(place, file)
        return place, self.now.setdefault(place, file)

    def _new_path(self, name: str, new: str = "") -> WorkspacePath:
        place, file = self._open(name, new)
        if file or name.endswith("/"):
            raise ToolError(
                f"{name} exists already, or names a folder. Update it, or delete it first.", "exists"
            )
        return place

    def _existing(self, name: str, new: str = "") -> TextFile:
        _, file = self._open(name, new)
        if not file:
            raise not_found(self._workspace, name)
        return file

    def _remove(self, name: str) -> WorkspacePath:
        if (self._workspace / name).is_symlink():  # its place is the file that it points to
            raise ToolError(f"{name} is a symlink. Delete or move it with a command.", "a symlink")
        self.now[place := self._existing(name).place] = None
        return place

    def _add(self, name: str, lines: list[str]) -> None:
        _check_lines(name, lines, ("+",))
        text = "".join(f"{line[1:]}\n" for line in lines)
        place = self._new_path(name, text)
        old = self._before[place]
        text = self._masks.restore(text, old.text if old else "")
        self.now[place] = decode_file(place, old.rewritten(text) if old else text.encode())
        self.added.add(place)
        self.done.append(f"Added {place.name}.")

    def _delete(self, name: str, _: list[str]) -> None:
        self.done.append(f"Deleted {self._remove(name).name}.")

    def _update(self, name: str, lines: list[str]) -> None:
        target = _target(lines)
        lines = lines[1:] if target else lines
        _check_lines(name, [line for line in lines if line], (" ", "+", "-", "@@", "*** End of File"))
        new = "\n".join(line[1:] for line in lines if line.startswith("+"))
        file = self._existing(name, new)
        check_encodable(file, new)
        lines = self._masks.restore("\n".join(lines), file.text).split("\n") if lines else []
        content, place = _patched(file, patches.hunks(lines)), file.place
        if target:
            self._remove(name)
            place = self._new_path(target)
            self._origins[place] = self._origins.get(file.place, file.place.path)
        self.now[place] = decode_file(place, content)
        self.done.append(f"Moved {file.place.name} to {place.name}." if target else f"Updated {place.name}.")


def _check_lines(name: str, lines: list[str], starts: tuple[str, ...]) -> None:
    for line in lines:
        if not line.startswith(starts):
            wanted = " or ".join(f"`{start}`" for start in starts[:3])
            raise _malformed(f"Each line for {name} must start with {wanted}, unlike `{one_line(line, 80)}`.")


def _patched(file: TextFile, hunks: list[patches.Hunk]) -> bytes:
    name, text = file.place.name, with_unix_line_ends(file.text)
    if any(anchor and new and not old and not at_end for anchor, old, new, at_end in hunks):
        # Codex would put these lines at the file's end, which is seldom what is meant.
        raise _malformed(f"A hunk for {name} only adds lines. Give it a line of context, to say where.")
    try:
        new = patches.apply(text, hunks)
    except patches.PatchMismatch as misfit:
        problem = f"These lines are not in {name}, or not below the hunk before:\n{misfit}"
        raise ToolError(f"{problem}\n{nearest_text_hint(text, str(misfit))}", "no match") from None
    if text and not text.endswith("\n"):
        new = new.removesuffix("\n")
    return file.encoded(with_line_ends_of(file.text, new, usual_line_end(file.text)))
