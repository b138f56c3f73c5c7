"""Keeps secrets out of all that a model is sent, and keeps their masks out of all that it writes."""

import asyncio
import os
import re
import threading
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec.structs import astuple

from oxide_tui.agent.errors import ToolError
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.rules import PermissionRules
from oxide_tui.base.mentions import from_home
from oxide_tui.llm.model import Message
from oxide_tui.secrets import secret_values
from oxide_tui.secrets.secret_patterns import has_secret_name
from oxide_tui.secrets.secret_values import SecretValue

_MASK = re.compile(r"\[hidden: [\w. -]{1,110}\]|\[provider key\]")
_CUT = "…"  # where a tool has shortened a line
_SHORTEST_PART = 6  # of a value that such a cut leaves
_WHOLE_WORD_BELOW = 12  # characters; a longer value is hidden inside a word too
_MOST_CUTS = 1000


class MaskInText(ToolError):
    """The model used a mask where the value cannot be put back. The message is for the model."""

    def __init__(self, mask: str) -> None:
        super().__init__(
            f"{mask} stands for a value that is hidden from you, so nothing was done. It can only stay in "
            "a file that holds it already. Have the code or the command read the value by its name, or "
            "leave it empty and ask the user to fill it in.",
            "holds a hidden value",
        )


class SecretMasks:
    """The secrets of one worktree, each with the mask that a model sees in its place, as `[hidden: NAME]`.

    A value stays hidden until the program ends, even when its file has gone. Its methods block.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._finder = secret_values.SecretFileFinder(root)
        self._scanning = threading.Lock()  # a separate lock, so that hiding never waits for the disk
        self._lock = threading.Lock()
        self._masks: dict[str, str] = {}  # by value
        self._names: Counter[str] = Counter()
        self._places: dict[str, set[str]] = {}  # by value, the `after` of each; empty text for anywhere
        self._files: dict[str, tuple[object, list[SecretValue]]] = {}
        self._named: set[str] = set()  # secret files that calls have named, wherever they are
        self._examples: set[str] = set()
        self._opened: set[str] = set()

    def refresh(self, rules: PermissionRules, named: Iterable[Path] = ()) -> None:
        """Read the environment and the secret files again. `named` are paths that a call is about to use."""
        with self._scanning:
            paths = (os.path.normpath(path) for path in named)
            self._named.update(path for path in paths if has_secret_name(path) and os.path.lexists(path))
            found = {path: self._values_in(path) for path in (*self._finder.find(), *sorted(self._named))}
            examples = [found.pop(path) for path in [*found] if secret_values.is_example(path)]
            opened = [found.pop(path) for path in [*found] if rules.opens(path)]
            self._examples = {each.text for values in examples for each in values}
            self._opened = {
                text for values in opened for each in values for text in secret_values.spellings(each.text)
            }
            self.add(each for values in found.values() for each in values)
            self.add(secret_values.values_in_environment())

    def learn(self, text: str, *, printed: bool = False) -> None:
        """Hide the tokens and private keys in `text` from now on. `printed` says that a program wrote it."""
        self.add(secret_values.values_by_shape(text))
        self.add(secret_values.values_printed(text) if printed else ())

    def add(self, values: Iterable[SecretValue]) -> None:
        """Hide these values from now on."""
        found = [*values]
        with self._lock:
            self._add(found)

    def hide(self, text: str) -> str:
        """Replace each secret in `text` with its mask."""
        with self._lock:
            hidden = {value: [*places] for value, places in self._places.items() if value not in self._opened}
        present = sorted((value for value in hidden if value in text), key=len, reverse=True)
        if patterns := [_pattern(value, after) for value in present for after in hidden[value]]:
            # The worktree's own path has to stay usable, whatever value is a part of it.
            kept = f"{_MASK.pattern}|{re.escape(str(self._root))}(?!\\w)"
            text = re.sub(f"({kept})|{'|'.join(patterns)}", lambda at: at[1] or self._masks[at[0]], text)
        if _CUT in text:
            text = self._hide_cut_values(text, [value for value in hidden if "" in hidden[value]])
        return text

    def hide_in(self, message: Message) -> Message:
        """Mask the secrets in a message. The model's own replies stay: providers check their signatures."""
        return (
            message
            if message["role"] == "assistant"
            else message | {"content": self.hide(message["content"])}
        )

    def restore(self, written: str, file: str) -> str:
        """Put the values back in place of masks in what the model wrote for a file, whose text is `file`.

        Raises `MaskInText` for a value that this file does not hold, so that no edit spreads a secret.
        """
        if not _MASK.search(written):
            return written
        with self._lock:
            values = {mask: value for value, mask in self._masks.items()}
        shown = self.hide(file)

        def value_of(found: re.Match[str]) -> str:
            mask = found[0]
            if mask in values and shown.count(mask) > file.count(mask):
                if mask in file:
                    raise MaskInText(mask)  # there is no telling the value from the text that looks like it
                return values[mask]
            if mask in file:
                return mask
            raise MaskInText(mask)

        return _MASK.sub(value_of, written)

    def refuse_masks(self, text: str) -> None:
        """Raise `MaskInText` if a command or a request holds a mask in place of the value."""
        with self._lock:
            masks = {*self._masks.values(), "[provider key]"}
        if mask := next((each for each in _MASK.findall(text) if each in masks), None):
            raise MaskInText(mask)

    def _values_in(self, path: str) -> list[SecretValue]:
        try:
            status = Path(path).stat()
        except OSError:
            return []
        stamp = status.st_ino, status.st_size, status.st_ctime_ns
        if path not in self._files or self._files[path][0] != stamp:
            self._files[path] = stamp, secret_values.values_in_file(path)
        return self._files[path][1]

    def _add(self, values: Iterable[SecretValue]) -> None:
        for name, text, after in map(astuple, values):
            if after in self._places.get(text, ()) or not text:
                continue
            # An example's value is public, unless it was hidden before a `cp .env .env.example`.
            if text in self._examples and text not in self._masks:
                continue
            for spelling in [text] if after else secret_values.spellings(text):
                self._places.setdefault(spelling, set()).add(after)
                if spelling not in self._masks:
                    label = re.sub(r"[^\w. -]", "_", name)[:100]
                    self._names[label] += 1
                    number = f" {self._names[label]}" if self._names[label] > 1 else ""
                    self._masks[spelling] = f"[hidden: {label}{number}]"

    def _hide_cut_values(self, text: str, values: list[str]) -> str:
        """Hide the start of a value that runs into a cut, and the end of one that follows a cut."""
        pieces = text.split(_CUT, _MOST_CUTS)
        for at, piece in enumerate(pieces):
            for value in values if len(piece) >= _SHORTEST_PART else ():
                if at + 1 < len(pieces) and (size := _overlap(piece, value)):
                    piece = f"{piece[:-size]}[hidden: part of a value]"
                if at and (size := _overlap(value, piece)):
                    piece = f"[hidden: part of a value]{piece[size:]}"
            pieces[at] = piece
        return _CUT.join(pieces)


@cache
def masks_for(root: Path) -> SecretMasks:
    """Return the worktree's masks, which all its sessions and models share."""
    return SecretMasks(root)


async def current_masks(host: AgentHost, named: Iterable[str] = ()) -> SecretMasks:
    """Refresh the host's masks from the disk and the rules. `named` are paths relative to the workspace."""
    masks = masks_for(host.root)
    paths = [host.workspace / from_home(path.replace("\0", "")) for path in named]
    await asyncio.to_thread(masks.refresh, PermissionRules.of(host), paths)
    return masks


def _pattern(value: str, after: str) -> str:
    if after == "\n":
        return rf"(?<![^\s]){re.escape(value)}(?=\r?\n|\Z)"
    if after:  # the whole of a setting's line, or a URL's password
        return rf"""(?<={re.escape(after)}){re.escape(value)}(?=["'`@]|[ \t]+#|[ \t\r]*(?:\n|\Z))"""
    if len(value) < _WHOLE_WORD_BELOW:
        return rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(value)}(?![^\W_])"
    return re.escape(value)


def _overlap(first: str, second: str) -> int:
    """The length of the longest end of `first` that starts `second`, or 0 if that is short."""
    start = first.find(second[:_SHORTEST_PART], max(len(first) - len(second), 0))
    while start >= 0 and not second.startswith(first[start:]):
        start = first.find(second[:_SHORTEST_PART], start + 1)
    return len(first) - start if start >= 0 else 0
