"""Decides whether the rules deny a use of a tool, ask about it or allow it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.protocol import AgentHost
from oxide_tui.agent.rules.globs import matches_url, matches_words, may_match_words, origin_of, path_matcher
from oxide_tui.config.rules import PermissionRule, read_rule
from oxide_tui.config.table import PermissionSettings

_LONGEST_OFFER = 160  # characters; more would not be read
_Test = Callable[[PermissionRule], bool]


class ToolUse(Struct, frozen=True):
    """What a tool is about to do. Paths are absolute, or from the workspace."""

    tool: str
    command: str = ""
    url: str = ""
    reads: Sequence[str | Path] = ()
    writes: Sequence[str | Path] = ()
    is_vague: bool = False  # a hosted agent has not said enough


class RuleDecision(Struct, frozen=True):
    verdict: Literal["deny", "ask", "allow", "none"]
    why: str = ""  # the rule that denies, or a sentence on why it asks
    would_allow: tuple[str, ...] = ()  # for `none`, the rules to offer


class PermissionRules:
    """The `allow`, `ask` and `deny` rules that are in force in a workspace."""

    def __init__(self, permissions: PermissionSettings, root: Path, workspace: Path) -> None:
        self.root, self._workspace = root, workspace
        self.deny, self.ask, self.allow = (
            [rule for rule in map(read_rule, texts) if rule]
            for texts in (permissions.deny, permissions.ask, permissions.allow)
        )

    @classmethod
    def of(cls, host: AgentHost) -> "PermissionRules":
        return cls(host.settings.permissions, host.root, host.workspace)

    def judge(self, use: ToolUse) -> RuleDecision:
        """Decide whether the rules deny `use`, ask about it, allow it or say nothing. Blocks."""
        spellings, parts, beginnings, understood = [use.command], [], [], not use.is_vague
        if use.command:
            from oxide_tui.agent.rules.command_parts import CommandParts

            line = CommandParts(use.command)
            spellings, parts, beginnings = line.spellings, line.parts, line.beginnings
            understood = line.understood
        if rule := next((rule for rule in self.deny if self._touches(rule, use, spellings)), None):
            return RuleDecision("deny", rule.text)
        if rule := next((rule for rule in self.ask if self._touches(rule, use, spellings)), None):
            return RuleDecision("ask", f"The rule {rule.text} asks for this.")
        guards = [rule for rule in (*self.deny, *self.ask) if matches_words(rule.tool, use.tool)]
        if not understood:
            why = "What it would run cannot be told from its text, so the rules cannot be applied to it."
            return RuleDecision("ask", why) if guards else RuleDecision("none")
        for rule in guards:
            if any(may_match_words(rule.glob, beginning) for beginning in beginnings):
                return RuleDecision("ask", f"The rule {rule.text} may apply once its arguments are expanded.")
        needs = self._needs(use, parts)
        unmet = tuple(dict.fromkeys(offer for offer, test in needs if not any(map(test, self.allow))))
        if not unmet:
            return RuleDecision("allow")
        can_offer = len(", ".join(unmet)) <= _LONGEST_OFFER and all(map(read_rule, unmet))
        return RuleDecision("none", would_allow=unmet if can_offer else ())

    def readable(self, tool: str, names: list[str], asked: str = ".") -> list[str]:
        """Return those of `names` that a search or listing of `asked` may show. Blocks."""
        unasked = [rule for rule in self.ask if not self._touches(rule, ToolUse(tool, reads=[asked]), ())]
        rules = [rule for rule in (*self.deny, *unasked) if rule.tool in ("read", tool)]
        if not (tests := [path_matcher(rule.glob or "*", self.root) for rule in rules]):
            return names
        return [name for name in names if not any(fits(f"{self._workspace}/{name}") for fits in tests)]

    def opens(self, path: str) -> bool:
        """Whether an allow rule names this secret file, so that the model may see its values. Blocks."""
        rules = (rule for rule in self.allow if rule.tool in ("read", "read_file") and rule.glob)
        return any(path_matcher(rule.glob, self.root)(path) for rule in rules)

    def denying(self, *groups: str) -> list[PermissionRule]:
        """The deny rules of `read` or `write`, which hold for commands too."""
        return [rule for rule in self.deny if rule.tool in groups]

    def guarding(self, paths: Sequence[str | Path], folder: Path) -> str:
        """Return the first `read` or `write` deny rule that covers one of `paths`, or "". Blocks."""
        for rule in self.denying("read", "write"):
            fits = path_matcher(rule.glob or "*", self.root)
            if any(fits(os.path.normpath(folder / path)) for path in paths):
                return rule.text
        return ""

    def _names(self, path: str | Path) -> set[str]:
        """Return a path's absolute forms: as given, and with symlinks resolved."""
        whole = self._workspace / str(path).replace("\0", "")
        return {os.path.normpath(whole), str(real_path(whole))}

    def _touches(self, rule: PermissionRule, use: ToolUse, spellings: Sequence[str]) -> bool:
        # An edit tells what a file holds, so rules for reading bear on it too.
        paths = use.writes if rule.tool == "write" else (*use.reads, *use.writes)
        if not (paths if rule.tool in ("read", "write") else matches_words(rule.tool, use.tool)):
            return False
        if rule.glob in ("", "*"):
            return True
        if use.command:
            return any(matches_words(rule.glob, spelling) for spelling in spellings)
        if use.url:
            return matches_url(rule.glob, use.url)
        fits = path_matcher(rule.glob, self.root)
        return any(fits(name) for path in paths for name in self._names(path))

    def _needs(self, use: ToolUse, parts: Sequence[str]) -> Iterator[tuple[str, _Test]]:
        """For each thing that has to be allowed, the rule to offer and a test of whether a rule allows it."""

        def need(
            offer: str, fits: Callable[[str, str], bool], text: str, group: str = ""
        ) -> tuple[str, _Test]:
            def allows(rule: PermissionRule) -> bool:
                named = rule.tool == group or matches_words(rule.tool, use.tool)
                return named and (rule.glob in ("", "*") or fits(rule.glob, text))

            if re.search(r"[*?\[\\]", offer) if group else offer == text and "*" in text:
                return "", allows  # as a glob, `rm *.o` would allow far more than itself
            return f"{group or use.tool}({offer})" if offer else use.tool, allows

        def fits_path(glob: str, path: str) -> bool:
            return path_matcher(glob, self.root)(path)

        if use.command:
            from oxide_tui.agent.rules.command_parts import glob_to_offer

            yield from (need(glob_to_offer(part), matches_words, part) for part in parts or [use.command])
        elif use.url:
            yield need(f"{origin_of(use.url)}/*", matches_url, use.url)
        elif not (use.reads or use.writes):
            yield need("", matches_words, "")
        for group, paths in (("read", use.reads), ("write", use.writes)):
            for path in (real_path(self._workspace / str(each).replace("\0", "")) for each in paths):
                offer = f"./{path.relative_to(self.root)}" if path.is_relative_to(self.root) else str(path)
                yield need(offer, fits_path, str(path), group)
