"""Reading the repository's objects, and building trees along changed paths only."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from oxide_tui.git.program.runner import WITH_REPLACEMENTS, GitError, as_lines, literal_pathspecs, nul_fields
from oxide_tui.git.types.records import GitEntry, parents
from oxide_tui.git.worktree import Worktree

TREE, SUBMODULE, LINK = "40000", "160000", "120000"
Listing = dict[str, GitEntry]
Entries = Mapping[str, GitEntry | None]
Sides = tuple[GitEntry | None, GitEntry | None]  # before and after
_FolderEdit = tuple[str, GitEntry | None, bool]  # a name, what it becomes, and whether that is about a folder
_FOLDERS_AT_ONCE = 200  # a command line has a limit


def read_objects(
    worktree: Worktree,
    names: Iterable[str],
    env: Mapping[str, str] | None = None,
    *,
    missing_ok: bool = False,
) -> dict[str, bytes]:
    wanted = list(dict.fromkeys(names))
    if not wanted:
        return {}
    output = worktree.git.run("cat-file", "--batch", input=as_lines(wanted), env=env).output
    found, at = {}, 0
    for name in wanted:
        end = output.index(b"\n", at)
        size = output[at:end].split()[-1]
        at = end + 1
        if size.isdigit():
            found[name], at = output[at : at + int(size)], at + int(size) + 1
        elif not missing_ok:
            raise GitError(f"The repository lacks the object {name}. `git fsck` says more.")
    return found


def changes(worktree: Worktree, old: str | None, new: str | None) -> dict[str, Sides]:
    """Return the files that differ between two commits or trees."""
    if old == new:
        return {}
    sides = old or empty_tree(worktree), new or empty_tree(worktree)
    items = nul_fields(worktree.git.run("diff-tree", "-r", "-z", "--no-renames", *sides).output)
    return dict(zip(items[1::2], map(sides_of, items[::2]), strict=True))


def changes_across(earlier: Worktree, old: str | None, later: Worktree, new: str | None) -> dict[str, Sides]:
    """List the files that differ between commits of two repositories."""
    was, now = changes(earlier, old, None), changes(later, None, new)
    sides = {path: (was.get(path, (None,))[0], now.get(path, (None, None))[1]) for path in was | now}
    return {path: pair for path, pair in sides.items() if pair[0] != pair[1]}


def sides_of(record: str) -> Sides:
    """Parse a record of git's raw diff into the entries before and after."""
    old_mode, new_mode, old, new, _ = record[1:].split()
    return GitEntry(old_mode, old) if int(old_mode) else None, GitEntry(new_mode, new) if int(
        new_mode
    ) else None


def renames(worktree: Worktree, old: str, new: str | None) -> dict[str, str]:
    """Map old to new names of the files renamed between two commits. With `new` as None, use the index."""
    command = ("diff-tree", old, new) if new else ("diff-index", "--cached", old)
    options = "-r", "-z", "-M", "--name-status", "--diff-filter=R", "--"
    items = nul_fields(worktree.git.run(*command, *options).output) if old != new else []
    return dict(zip(items[1::3], items[2::3], strict=True))


def empty_tree(worktree: Worktree) -> str:
    return worktree.git.text("hash-object", "-t", "tree", "--stdin")


def parent_of(worktree: Worktree, commit: str) -> str | None:
    return worktree.commit_named(f"{commit}^")


class CommitTree:
    """The files of one commit, read only in the folders that are asked about."""

    def __init__(self, worktree: Worktree, commit: str | None) -> None:
        self._worktree = worktree
        self._commit = commit
        # The last commit's are kept between jobs too, since a commit takes two.
        self._listings: dict[str, Listing] = worktree.once_per_job(
            (CommitTree, commit), lambda: worktree.remember("tree", commit, dict)
        )

    def entries(self, paths: Iterable[str]) -> dict[str, GitEntry | None]:
        """Return the entry at each path, including folders and submodules."""
        paths = list(paths)
        self._load(paths)
        return {path: self._at(path) for path in paths}

    def files(self, paths: Iterable[str]) -> dict[str, GitEntry | None]:
        return {
            path: entry if entry and entry.mode != TREE else None
            for path, entry in self.entries(paths).items()
        }

    def changed(self, files: Entries) -> str:
        """Write the tree that has these files in place of its own, and return its id."""
        return self.changed_in_turn([files])[0]

    def changed_in_turn(self, steps: Sequence[Entries]) -> list[str]:
        """Write the tree after each of these changes, made one on top of another, and return their ids.

        It takes one git process for each depth of folder, however many steps there are.
        """
        self._load({path for files in steps for path in files})
        edits: list[dict[str, list[_FolderEdit]]] = []  # for each step, by folder
        for files in steps:
            edits.append({folder: [] for path in files for folder in parents(path)} | {"": []})
            for path, entry in files.items():
                folder, _, name = path.rpartition("/")
                edits[-1][folder].append((name, entry, False))
        roots: list[str] = []
        for level in reversed(_by_depth({folder for folders in edits for folder in folders})):
            listings = {folder: dict(self._listings.get(folder, {})) for folder in level}
            versions = [
                (step, folder, _edit_listing(listings[folder], edits[step][folder]))
                for step, folders in enumerate(edits)
                for folder in folders
                if folder in listings
            ]
            written = iter(self._write([listing for _, folder, listing in versions if listing or not folder]))
            for step, folder, listing in versions:
                above, _, name = folder.rpartition("/")
                tree = GitEntry(TREE, next(written)) if listing or not folder else None
                if tree and not folder:
                    roots.append(tree.oid)
                elif not steps[step].get(folder):
                    edits[step][above].append((name, tree, True))
        return roots

    def _at(self, path: str) -> GitEntry | None:
        folder, _, name = path.rpartition("/")
        return self._listings[folder].get(name)

    def _load(self, paths: Iterable[str]) -> None:
        wanted = sorted({folder for path in paths for folder in ("", *parents(path))} - self._listings.keys())
        for start in range(0, len(wanted), _FOLDERS_AT_ONCE):
            found: dict[str, Listing] = {folder: {} for folder in wanted[start : start + _FOLDERS_AT_ONCE]}
            for path, entry in self._list(found) if self._commit else ():
                folder, _, name = path.rpartition("/")
                found.get(folder, {})[name] = entry
            self._listings |= found

    def _list(self, folders: Iterable[str]) -> Iterator[tuple[str, GitEntry]]:
        """Yield the entries in these folders, and some of those above them."""
        pathspecs = literal_pathspecs(f"{folder or '.'}/" for folder in folders)
        # On macOS git would respell an accented name, and a folder that it then missed would look empty.
        command = "-c", "core.precomposeUnicode=false", "ls-tree", "-z", "-t", self._commit or "", "--"
        for record in nul_fields(self._worktree.git.run(*command, *pathspecs).output):
            facts, _, path = record.partition("\t")
            mode, _, oid = facts.split()
            yield path, GitEntry(mode.lstrip("0"), oid)

    def _write(self, listings: list[Listing]) -> list[str]:
        if not listings:
            return []
        kinds = {TREE: "tree", SUBMODULE: "commit"}
        text = "".join(
            "".join(f"{e.mode} {kinds.get(e.mode, 'blob')} {e.oid}\t{name}\0" for name, e in listing.items())
            + "\0"
            for listing in listings
        )
        return self._worktree.git.text(
            "mktree", "-z", "--batch", "--missing", input=os.fsencode(text)
        ).split()


def _edit_listing(listing: Listing, edits: Iterable[_FolderEdit]) -> Listing:
    """Change a folder's listing, and return a copy. A file's removal leaves a folder of that name alone."""
    for name, entry, is_folder in edits:
        if entry:
            listing[name] = entry
        elif (old := listing.get(name)) and (old.mode == TREE) == is_folder:
            del listing[name]
    return dict(listing)


def _by_depth(folders: Iterable[str]) -> list[list[str]]:
    levels = defaultdict(list)
    for folder in folders:
        levels[folder.count("/") + bool(folder)].append(folder)
    return [levels[depth] for depth in sorted(levels)]


class LoggedCommit(Struct, frozen=True):
    id: str
    author: str
    time: float
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def read_commits(worktree: Worktree, commits: Iterable[str]) -> dict[str, LoggedCommit]:
    """Read these commits, by id. There may be more of them than fit on a command line."""
    found = log(worktree, "--no-walk=unsorted", "--stdin", input=as_lines(commits))
    return {commit.id: commit for commit in found}


def log(worktree: Worktree, *arguments: str, input: bytes = b"") -> list[LoggedCommit]:
    options = "--no-commit-header", "--format=%H%x00%an%x00%ct%x00%B%x00"
    output = worktree.git.run(*WITH_REPLACEMENTS, "rev-list", *options, *arguments, input=input).output
    items = output.decode(errors="replace").split("\0")
    return [
        LoggedCommit(items[at].strip(), items[at + 1], float(items[at + 2] or 0), items[at + 3])
        for at in range(0, len(items) - 1, 4)
    ]
