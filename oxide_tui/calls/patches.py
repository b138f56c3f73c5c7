"""The patch format of Codex and OpenCode: `*** Update File: NAME`, then hunks with no line numbers."""

# The line after `@@`, the old lines, the new lines, and whether they end the file.
Hunk = tuple[str, list[str], list[str], bool]


class PatchMismatch(ValueError):
    """The message is the lines that were not found."""


def sections(patch: str) -> list[tuple[str, str, list[str]]]:
    """Each file's action (Add, Delete or Update), name and lines."""
    found: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Only within an update does a leading space mean a line of the file.
        marker = line.rstrip() if found and found[-1][0] == "Update" else line.strip()
        head, _, name = marker.partition(" File:")
        if marker == "*** End Patch":
            break
        if head in ("*** Add", "*** Delete", "*** Update"):
            found.append((head[4:], name.strip(), []))
        elif found:
            found[-1][2].append(line)
    return found


def hunks(lines: list[str]) -> list[Hunk]:
    found: list[Hunk] = [("", [], [], False)]
    for line in lines:
        anchor, old, new, _ = found[-1]
        if line.startswith("@@"):
            found.append((line[2:].strip(), [], [], False))
        elif line.rstrip() == "*** End of File":
            found[-1] = (anchor, old, new, True)
        elif not line.startswith("***"):
            if not line.startswith("+"):
                old.append(line[1:])
            if not line.startswith("-"):
                new.append(line[1:])
    return found


def apply(text: str, changes: list[Hunk]) -> str:
    """Raises `PatchMismatch` where a hunk does not fit to the letter."""
    lines = text.removesuffix("\n").split("\n") if text else []
    place = 0
    for anchor, old, new, at_end in changes:
        if anchor:
            below = [line.strip() for line in lines[place:]]
            if anchor not in below:
                raise PatchMismatch(anchor)
            place += below.index(anchor) + 1
        if not old:
            lines += new
            continue
        last = len(lines) - len(old)
        starts = range(max(last, 0) if at_end else place, last + 1)
        start = next((each for each in starts if lines[each : each + len(old)] == old), None)
        if start is None:
            raise PatchMismatch("\n".join(old))
        lines[start : start + len(old)] = new
        place = start + len(new)
    return "".join(f"{line}\n" for line in lines)
