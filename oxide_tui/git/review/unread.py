"""All that is unread in a worktree, file by file."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from fnmatch import fnmatchcase

from msgspec.structs import replace

from oxide_tui import __version__
from oxide_tui.git.plumbing.trees import read_objects
from oxide_tui.git.program.runner import nul_fields, nul_joined
from oxide_tui.git.review import agent_writes, marks
from oxide_tui.git.review.agent_writes import AgentWrite, WritesByFile
from oxide_tui.git.review.cache import CACHE_FILE, UnreadCache
from oxide_tui.git.review.files import FileChanges, RejectedLines, changes_of
from oxide_tui.git.review.hunks import review_file
from oxide_tui.git.storage.disk import signature
from oxide_tui.git.types.review import ReviewFile
from oxide_tui.git.worktree import Worktree

_GENERATED_NAMES = (
    *("*.lock", "*.lockb", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "go.sum", "Package.resolved"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.pb.go", "*_pb2.py", "*_pb2_grpc.py"),
)
_GENERATED_NOTICE = re.compile(r"@generated\b|\bgenerated\b.*\bDO NOT EDIT\b", re.IGNORECASE)
_NOTICE_LINES = 5


class UnreadWork:
    """The agents' writes and the user's marks, as they are at one moment."""

    def __init__(self, worktree: Worktree) -> None:
        self._worktree = worktree
        self.chains, self._reverts = agent_writes.gather(worktree)
        self._marks = marks.read(worktree) if self.chains else {}

    def changes(self, path: str, first_version: bytes | None = None) -> FileChanges:
        chain, by_step = self.chains[path], defaultdict[str, set[str]](set)
        for write in chain:
            for step, names in self._marks_of(write):
                by_step[step].update(write.key + name for name in names.split())
        rejections = [RejectedLines(self._reverts[step], each) for step, each in by_step.items() if step]
        read = set[str]().union(*by_step.values())
        return changes_of(self._worktree, path, chain, read, rejections, first_version)

    def _marks_of(self, write: AgentWrite) -> list[tuple[str, str]]:
        stored = self._marks.get(write.key, {}).items()
        return [(step, names) for step, names in stored if not step or step in self._reverts]

    def files(self, context: int, *, with_users: bool = False) -> list[ReviewFile]:
        """In the order of their paths. A file is worked out again only once something about it changes."""
        keys = {path: self._fingerprint(path) for path in sorted(self.chains)}
        with closing(UnreadCache(self._worktree.folder / CACHE_FILE)) as cache:
            known = cache.load(context)
            files = {
                path: known[key] if key in known else self._file(path, context) for path, key in keys.items()
            }
            new = {key: files[path] for path, key in keys.items() if key and key not in known}
            cache.update(context, new, known.keys() - keys.values())
        found = [file for file in files.values() if file]
        if with_users:
            first = _first_versions(self._worktree, {file.path: self.chains[file.path] for file in found})
            found = [self._file(file.path, context, first[file.path]) or file for file in found]
        return [self._with_prompts(file) for file in found]

    def _with_prompts(self, file: ReviewFile) -> ReviewFile:
        """A prompt can be long, so it is not cached with each hunk."""
        prompts = {write.turn.id: write.turn.prompt for write in self.chains[file.path]}
        return replace(
            file, hunks=tuple(replace(hunk, prompt=prompts.get(hunk.turn, "")) for hunk in file.hunks)
        )

    def _file(self, path: str, context: int, first_version: bytes | None = None) -> ReviewFile | None:
        try:
            return review_file(self.changes(path, first_version), context)
        except PermissionError:
            return None  # it shows once it can be read again

    def _fingerprint(self, path: str) -> str:
        """Empty while the file is too new for its times to show a further change."""
        status = self._worktree.disk.status(path)
        if not (looks := signature(status) if status else "absent"):
            return ""
        writes = [
            (w.key, w.is_here, w.write.uncertain, w.turn.pruned, self._marks_of(w)) for w in self.chains[path]
        ]
        return hashlib.sha1(ascii((__version__, path, looks, writes)).encode()).hexdigest()


def _first_versions(worktree: Worktree, files: WritesByFile) -> Mapping[str, bytes]:
    """Read each file as it was committed when an agent first wrote to it."""
    firsts = {path: chain[0] for path, chain in files.items() if "\n" not in chain[0].old_path}
    names = {path: f"{w.turn.head}:{w.old_path}" for path, w in firsts.items() if w.turn.head}
    versions = read_objects(worktree, names.values(), missing_ok=True)
    return {path: versions.get(names.get(path, ""), b"") for path in files}


def with_generated_marked(worktree: Worktree, files: Sequence[ReviewFile]) -> list[ReviewFile]:
    """Know such files by their names, a notice at their top, or `linguist-generated` in .gitattributes."""
    said: dict[str, str] = {}
    if files and worktree.has_repository:
        paths = nul_joined(file.path for file in files)
        items = nul_fields(
            worktree.git.run("check-attr", "-z", "--stdin", "linguist-generated", input=paths).output
        )
        said = {
            path: value for path, value in zip(items[::3], items[2::3], strict=True) if value != "unspecified"
        }
    return [
        replace(
            file,
            generated=said[file.path] in ("set", "true") if file.path in said else _looks_generated(file),
        )
        for file in files
    ]


def _looks_generated(file: ReviewFile) -> bool:
    name, first = file.path.rpartition("/")[2], file.hunks[0].hunk
    top = first.lines[:_NOTICE_LINES] if first.new_start <= 1 else ()
    return any(fnmatchcase(name, pattern) for pattern in _GENERATED_NAMES) or any(
        _GENERATED_NOTICE.search(line[:300]) for line in top
    )
