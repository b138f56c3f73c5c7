"""Having git apply the user's filters and line ends, to many files in each call."""

import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from oxide_tui.git.plumbing.trees import read_objects
from oxide_tui.git.program.runner import GitRunner, nul_fields, nul_joined
from oxide_tui.git.types.records import FileState, file_only, parents
from oxide_tui.git.worktree import Worktree

# A script is a filter of the user's own, which may well need the real worktree around it.
Conversion = Literal["line ends", "filter", "script"]
Version = tuple[str, str]  # a path, and the id of some content for it
_FILTERS = ("filter", "ident", "working-tree-encoding")
_TEXT_VALUES = {"set": True, "auto": True, "input": True, "unset": False}


def conversions(
    worktree: Worktree, paths: Iterable[str], *, ask_index: bool = False
) -> dict[str, Conversion]:
    """Return the paths whose bytes git may convert on add or checkout, each with the kind of conversion.

    The index, which is slow to load, only stands in for a `.gitattributes` that is missing on disk.
    """
    wanted = set(paths)
    known: dict[str, Conversion | None] = worktree.once_per_job((conversions, ask_index), dict)
    if new := wanted - known.keys():
        env = {} if ask_index else {"GIT_INDEX_FILE": str(worktree.folder / "no index")}
        items = nul_fields(
            worktree.git.run("check-attr", "-z", "--all", "--stdin", input=nul_joined(new), env=env).output
        )
        attributes = defaultdict[str, dict[str, str]](dict)
        for path, attribute, value in zip(items[::3], items[1::3], items[2::3], strict=True):
            attributes[path][attribute] = value
        autocrlf = worktree.git_switch("core.autocrlf")
        known |= {path: _conversion(attributes[path], autocrlf) for path in new}
    return {path: kind for path in wanted if (kind := known[path])}


def _conversion(attributes: Mapping[str, str], autocrlf: bool) -> Conversion | None:
    if attributes.get("filter", "unset") not in ("unset", "lfs"):
        return "script"
    if any(attributes.get(name, "unset") != "unset" for name in _FILTERS):
        return "filter"
    # As in git, `text` comes before the older `crlf`, and those before `eol` and `core.autocrlf`.
    said = (
        _TEXT_VALUES[value]
        for name in ("text", "crlf")
        if (value := attributes.get(name, "")) in _TEXT_VALUES
    )
    return "line ends" if next(said, autocrlf or attributes.get("eol") in ("lf", "crlf")) else None


def cleaned(worktree: Worktree, versions: Collection[Version]) -> dict[Version, str]:
    """Return the blobs that `git add` makes of these, all in our store. Nothing is left in the repository."""
    if not versions:
        return {}
    command, oids = ("-c", "core.safecrlf=false", "hash-object", "-w"), {}
    alone, rounds = _in_batches(worktree, versions)
    with tempfile.TemporaryDirectory(prefix="oxide-") as objects:
        env = {"GIT_OBJECT_DIRECTORY": objects}
        for path, blob in alone:
            content = worktree.store.get(blob)
            oids[path, blob] = worktree.git.text(
                *command, "--stdin", f"--path={path}", input=content, env=env
            )
        for files in rounds:
            with scratch_worktree(
                worktree, ".gitattributes", files, {p: FileState(0, b) for p, b in files.items()}
            ) as git:
                hashed = git.text(*command, "--stdin-paths", input=b"".join(map(_quoted, files)), env=env)
            oids |= zip(files.items(), hashed.split(), strict=True)
        contents = read_objects(worktree, oids.values(), env)
    return {version: worktree.store.put(contents[oid]) for version, oid in oids.items()}


def checked_out(
    worktree: Worktree, versions: Collection[Version], objects: Mapping[str, str]
) -> dict[Version, str]:
    """Return what a checkout makes of these blobs, as blobs of our store. `objects` lends git more."""
    alone, rounds = _in_batches(worktree, versions)
    found = {
        (path, oid): worktree.store.put(
            worktree.git.run("cat-file", "--filters", f"--path={path}", oid, env=objects).output
        )
        for path, oid in alone
    }
    for files in rounds:
        with index_of(worktree, files) as env:
            folder = Path(env["GIT_INDEX_FILE"]).with_name("files")
            worktree.git.run(
                *worktree.no_hooks(), "checkout-index", "--all", f"--prefix={folder}/", env={**env, **objects}
            )
            found |= {each: worktree.store.put((folder / each[0]).read_bytes()) for each in files.items()}
    return found


@contextmanager
def index_of(worktree: Worktree, oids: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Make a temporary index of just these files, and yield the variable that selects it."""
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        entries = nul_joined(f"100644 {oid}\t{path}" for path, oid in oids.items())
        plain = "-c", "core.splitIndex=false", "-c", "index.sparse=false"
        worktree.git.run(
            *worktree.no_hooks(), *plain, "update-index", "-z", "--index-info", input=entries, env=env
        )
        yield env


@contextmanager
def scratch_worktree(
    worktree: Worktree, rules: str, paths: Iterable[str], files: Mapping[str, FileState | None]
) -> Iterator[GitRunner]:
    """Yield a git in a scratch worktree that holds `files`, and the `rules` files that apply to `paths`."""
    applying = {rules, *(f"{folder}/{rules}" for path in paths for folder in parents(path))}
    with tempfile.TemporaryDirectory(prefix="oxide-") as folder:
        for path, state in (worktree.disk.read_all(applying - files.keys()) | dict(files)).items():
            if state := file_only(state):
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(worktree.store.get(state.blob))
        place = {"GIT_DIR": str(worktree.location.git_folder), "GIT_WORK_TREE": folder}
        yield GitRunner(Path(folder), lambda: worktree.settings.git.timeout, place)


def _in_batches(
    worktree: Worktree, versions: Collection[Version]
) -> tuple[list[Version], list[dict[str, str]]]:
    """Split versions into those that need a git call each, and batches that one folder can hold."""
    kinds = conversions(worktree, (path for path, _ in versions))
    folders = {folder for path, _ in versions for folder in parents(path)}
    alone, rounds, seen = [], defaultdict[int, dict[str, str]](dict), Counter[str]()
    for path, content in versions:
        if kinds.get(path) == "script" or path in folders or ".gitattributes" in path.split("/"):
            alone.append((path, content))
        else:
            rounds[seen[path]][path] = content
            seen[path] += 1
    return alone, list(rounds.values())


def _quoted(path: str) -> bytes:
    return b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
