"""The history's filter, as the user sets it."""

import re
from dataclasses import dataclass
from typing import Literal

from oxide_tui.git.program.location import RepositoryLocation
from oxide_tui.git.types.views import HistoryFilter

_FIELD = re.compile(r'(?:^|\s)(path|session|author):(?:"([^"]*)"?|(\S*))')


@dataclass(frozen=True)
class HistoryFilterInput:
    who: Literal["all", "ai", "user"] = "all"
    this_session: bool = False
    typed: str = ""  # words, path:NAME, author:NAME and session:ID

    def __bool__(self) -> bool:
        return self.who != "all" or self.this_session or bool(self.typed.strip())

    def for_git(self, location: RepositoryLocation, session: str, *, all_worktrees: bool) -> HistoryFilter:
        fields = {name: quoted or bare for name, quoted, bare in _FIELD.findall(self.typed)}
        return HistoryFilter(
            self.who,
            fields.get("session") or (session if self.this_session else ""),
            location.from_root(fields["path"]) if fields.get("path") else "",
            _FIELD.sub("", self.typed).strip(),
            name if "/" not in (name := fields.get("path", "").rstrip("/")) else "",
            fields.get("author", ""),
            all_worktrees,
        )

    def describe(self) -> str:
        who = {"all": "", "ai": "AI", "user": "people"}[self.who]
        return " · ".join(filter(None, (who, "this session" * self.this_session, self.typed.strip())))
