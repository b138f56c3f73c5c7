"""What a file tool asked for, as JSON data, and whether a file holds that now.

It settles a call whose closing event never came. In doubt the answer is no: the change is uncertain.
"""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Wish = dict[str, "Any"]  # one key, or none where the outcome cannot be told
Request = dict[str, Wish]  # by absolute path


def digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]


def write(content: str) -> Wish:
    return {"digest": digest(_comparable(content))}


def edit(replacements: list[tuple[str, str, bool]]) -> Wish:
    return {"edits": [[_plain(old), _plain(new), everywhere] for old, new, everywhere in replacements]}


def cell(mode: str, name: str, source: str) -> Wish:
    return {"cell": [mode, name, source]}


def patch(text: str, folder: str) -> Request:
    from oxide_tui.calls import patches

    request: Request = {}
    for action, name, lines in patches.sections(text):
        path = os.path.normpath(os.path.join(folder, name))
        if action == "Add":
            request[path] = write("".join(f"{line[1:]}\n" for line in lines if line.startswith("+")))
        elif action == "Delete":
            request[path] = {"gone": True}
        elif lines and lines[0].startswith("*** Move to:"):
            target = os.path.normpath(os.path.join(folder, lines[0].partition(":")[2].strip()))
            request[path] = {"gone": True}
            request[target] = _moved(path, {"hunks": patches.hunks(lines)})
        else:
            request[path] = {} if path in request else {"hunks": patches.hunks(lines)}
    return request


def fulfilled(request: Request | None, path: str, before: bytes | None, now: bytes | None) -> bool:
    """Whether the file at `path`, which held `before` when the call began, holds what it asked for."""
    wish = _wish_for(request, path)
    if now is None or "gone" in wish:
        return now is None and "gone" in wish
    held = _comparable(_decoded(now))
    if "digest" in wish:
        return bool(wish["digest"] == digest(held))
    try:
        if "cell" in wish:
            return _cells_after(_decoded(before), *wish["cell"]) == _sources(json.loads(held)["cells"])
        return held in map(_comparable, _outcomes(wish, _decoded(before)))
    except (ValueError, LookupError, TypeError, AttributeError):  # it does not fit, or is no notebook
        return False


def without_edit(request: Request | None, path: str, now: bytes) -> bytes | None:
    """Take a plain replacement back out of a file. None where it is not there exactly once."""
    replacements = _wish_for(request, path).get("edits")
    for old, new, _ in reversed(replacements or ()):
        if not new or now.count(new := new.encode()) != 1:
            return None
        now = now.replace(new, old.encode())
    return now if replacements else None


def _wish_for(request: Request | None, path: str) -> Wish:
    real = os.path.realpath(path)
    return next((wish for name, wish in (request or {}).items() if os.path.realpath(name) == real), {})


def _moved(source: str, wish: Wish) -> Wish:
    """The new file's text comes from the old one, so it is worked out while that is still there."""
    try:
        if not os.path.isfile(source):
            return {}
        with open(source, "rb") as file:
            return write(_outcomes(wish, _decoded(file.read()))[0])
    except (OSError, ValueError):
        return {}


def _outcomes(wish: Wish, text: str) -> list[str]:
    if "hunks" in wish:
        from oxide_tui.calls import patches

        return [patches.apply(text, wish["hunks"])]
    if "edits" not in wish:
        return []
    return [_edited(text, wish["edits"], whole_lines) for whole_lines in (False, True)]


def _edited(text: str, replacements: list[tuple[str, str, bool]], whole_lines: bool) -> str:
    """With `whole_lines`, as in Claude Code, deleted text takes its line end with it."""
    for old, new, everywhere in replacements:
        if old not in text:
            raise ValueError("the text to replace is not there")
        if whole_lines and old and not new and f"{old}\n" in text:
            old += "\n"
        text = text.replace(old, new, -1 if everywhere else 1) if old else new
    return text


def _cells_after(notebook: str, mode: str, name: str, source: str) -> list[str]:
    cells = json.loads(notebook)["cells"]
    names = [each.get("id") for each in cells]
    place = names.index(name) if name in names else int(name.removeprefix("cell-") or -1)
    sources = _sources(cells)
    if mode == "insert":
        sources.insert(place + 1, source)
    elif mode == "delete":
        del sources[place]
    else:
        sources[place] = source
    return sources


def _sources(cells: list[Wish]) -> list[str]:
    return ["".join(each["source"]) for each in cells]


def _decoded(content: bytes | None) -> str:
    return _plain((content or b"").decode(errors="surrogateescape"))


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _comparable(text: str) -> str:
    """The agents differ in whether they keep a file's CRLF, its BOM and its lack of a last newline."""
    return _plain(text).removesuffix("\n")
