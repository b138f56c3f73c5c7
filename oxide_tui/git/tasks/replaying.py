"""Making a task's changes again, on other versions of its files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from io import BytesIO

from msgspec.structs import replace

from oxide_tui.git.attribution.message import TRAILERS
from oxide_tui.git.plumbing import diffs, index
from oxide_tui.git.plumbing.convert import as_entry, as_state, to_states, with_copies
from oxide_tui.git.plumbing.merging import MergeConflict, merge, merge_entries
from oxide_tui.git.plumbing.trees import SUBMODULE, renames
from oxide_tui.git.steps.overlay import Overlay
from oxide_tui.git.storage.comparing import changed_lines
from oxide_tui.git.tasks.basis import favouring
from oxide_tui.git.tasks.work import Change, Work, conflicts
from oxide_tui.git.types.drafts import Entries, PlannedCommit
from oxide_tui.git.types.records import Entry, State, file_only, is_under, parents
from oxide_tui.git.types.views import Conflict
from oxide_tui.git.worktree import Worktree


def merged(
    worktree: Worktree, work: Work, onto: Mapping[str, Entry | None]
) -> tuple[Entries, list[Conflict]]:
    """`onto` with the task's changes, less the files where that conflicts."""
    found, clashes = {}, []
    for path in sorted(onto):
        try:
            found[path] = merge_entries(worktree, work.base[path], onto[path], work.final[path])
        except MergeConflict as conflict:
            clashes.append(Conflict(path, conflict.lines))
    return found, clashes


def commits(
    worktree: Worktree,
    changes: Sequence[Change],
    first: Entries,
    onto: Entries,
    ending: Entries,
    resolved: Collection[str] = (),
) -> list[PlannedCommit]:
    """A commit for each change that still is one, with all the files that differ from before `first`.

    Only the paths of `onto` are taken. The last change of a path leaves it as `ending` has it, if it does.
    """
    last = {path: at for at, change in enumerate(changes) for path in change.files}
    now, shown, files, made = dict(onto), dict(onto), dict(first), []
    contested, waiting = set(resolved), list[PlannedCommit]()
    for at, change in enumerate(changes):
        own = {path: sides for path, sides in change.files.items() if path in now}
        contested |= {
            path for path in own.keys() & ending.keys() if conflicts(worktree, *own[path], now[path])
        }
        step = {
            path: ending[path]
            if path in ending and last[path] == at
            else favouring(worktree, *sides, now[path])
            for path, sides in own.items()
        }
        has_changes = any(entry != now[path] for path, entry in step.items())
        now |= step
        step |= {p: _keeping(worktree, onto[p], step[p], ending[p]) for p in step if p in contested}
        if step := {path: entry for path, entry in step.items() if entry != shown[path]}:
            shown, files = shown | step, files | step
            resolves = not contested.isdisjoint(step)
            made.append(
                replace(_joined([*waiting, change.commit]) if resolves else change.commit, files=files)
            )
            waiting = [] if resolves else waiting
        elif has_changes:  # all of it was in conflict, and comes with the resolution
            waiting.append(change.commit)
    return made


def _joined(parts: Sequence[PlannedCommit]) -> PlannedCommit:
    """One commit for work that was in conflict and its resolution, which is last. It credits them all."""
    is_one_author = len({each.role for each in parts}) == 1
    main = parts[0] if is_one_author else next(each for each in parts if each.role != "ai")
    lines = [line for each in parts for line in each.message.split("\n") if line.startswith(TRAILERS)]
    missing = [line for line in dict.fromkeys(lines) if line not in main.message.split("\n")]
    gap = "\n" if main.message.rstrip().rpartition("\n")[2].startswith(TRAILERS) else "\n\n"
    message = main.message.rstrip() + gap + "\n".join(missing) if missing else main.message
    return replace(
        main, message=message, turns=tuple(dict.fromkeys(id for each in parts for id in each.turns))
    )


def _keeping(
    worktree: Worktree, start: Entry | None, between: Entry | None, end: Entry | None
) -> Entry | None:
    """`between`, a version of a file in conflict, made so that it takes out none of the branch's work.

    It keeps the lines that both `start` and `end` have. Where it replaces lines of `start` by lines that the
    resolution rewrote, `start`'s stay until the resolution.
    """
    states, store = list(map(as_state, with_copies(worktree, [start, between, end]))), worktree.store
    first, middle, last = states
    if middle in (first, last) or not first:
        return between
    if not (middle and last) or any(b"\0" in store.get(state.blob)[:8000] for state in (first, middle, last)):
        return start
    had, lines, wanted = (BytesIO(store.get(state.blob)).readlines() for state in (first, middle, last))
    added = {at for _, new in changed_lines(store, first.blob, last.blob) for at in new}
    lasting = {wanted[at] for at in added}
    for old, new in reversed(changed_lines(store, first.blob, middle.blob)):
        if old and not lasting.issuperset(lines[new.start : new.stop]):
            lines[new.start : new.stop] = had[old.start : old.stop]
    lacking = Counter(had) - Counter(lines)
    for old, new in reversed(changed_lines(store, store.put(b"".join(lines)), last.blob)):
        back = [wanted[at] for at in new if at not in added and lacking[wanted[at]]]
        lines[old.stop : old.stop] = back
    if not all(line.endswith(b"\n") for line in lines[:-1]):
        return start
    return as_entry(worktree, replace(middle, blob=store.put(b"".join(lines))))


def follow_renames(worktree: Worktree, work: Work, head: str) -> None:
    """A file that the branch has renamed gets the task's changes under its new name."""
    edited = {p for p, old in work.base.items() if old and work.final[p] and old != work.final[p]}
    for old, new in renames(worktree, work.basis.commit, head).items() if edited else ():
        if old in edited and not work.final.get(new) and not work.base.get(new):
            work.base[new], work.final[new] = work.base[old], work.final[old]
            work.final[old] = work.base[old]
            work.on_disk.pop(old, None)
            work.on_disk.pop(new, None)
            for change in work.changes:
                if old in change.files:
                    change.files[new] = change.files.pop(old)


def take_along(worktree: Worktree, work: Work, now: Mapping[str, Entry | None]) -> None:
    """A file that the task has renamed takes along what was changed in it meanwhile."""
    gone = {
        p
        for p, entry in now.items()
        if work.base[p] and not work.final[p] and entry not in (None, work.base[p])
    }
    if not gone:
        return
    added = {path for path, entry in now.items() if work.final[path] and not work.base[path] and not entry}
    pairs = {path: (work.base[path], work.final[path]) for path in gone | added}
    for file in diffs.of_entries(worktree, pairs, 0).files:
        old, new = file.old_path, file.path
        if old == new:
            continue
        was = work.base[old]
        try:
            work.final[new] = merge_entries(worktree, was, work.final[new], now[old])
        except MergeConflict:
            continue
        work.base[old] = now[old]
        work.on_disk.pop(new, None)
        for change in work.changes:
            for path in change.files.keys() & {old, new}:
                before, after = (e and favouring(worktree, was, e, now[old]) for e in change.files[path])
                change.files[path] = before, after


def write(
    overlay: Overlay,
    now: Entries,
    wanted: Entries,
    at_hand: Mapping[str, State | None],
    skipped: Collection[str],
) -> None:
    """Change each file from `now` to `wanted`. `at_hand` has the very bytes of some that are wanted."""
    worktree = overlay.worktree
    paths = [path for path, entry in wanted.items() if entry != now[path] and path not in skipped]
    states = to_states(worktree, [(path, entry) for path in paths for entry in (now[path], wanted[path])])
    for path, clean, new in zip(paths, states[::2], states[1::2], strict=True):
        there = overlay.file(path)
        old = file_only(there)
        if old and new and clean:
            new = _changed(worktree, old, clean, new, at_hand.get(path) or new)
        elif new:
            new = at_hand.get(path) or new
        if new or old:
            overlay.put(path, new)
        if (entry := wanted[path]) and entry.mode == SUBMODULE and not (there and there.is_folder):
            overlay.put(path, State(0o40755))
    for path in (path for path in paths if not wanted[path]):
        for folder in parents(path):
            is_ours = is_under(worktree.location.prefix, folder)  # the user is standing in it
            if (state := overlay.file(folder)) and state.is_folder and not is_ours:
                overlay.put(folder, None)


def _changed(worktree: Worktree, there: State, before: State, after: State, otherwise: State) -> State | None:
    """What git does not record, such as permissions and what a filter takes out, stays as it is."""
    try:
        return merge(worktree, before, there, after)
    except MergeConflict:
        return replace(otherwise, mode=there.mode if before.mode == after.mode else after.mode)


def blocked(worktree: Worktree, changed: Entries) -> list[str]:
    """Where `changed` needs a folder in place of a file that stays, or the other way round."""
    disk, above = worktree.disk, {folder for path in changed if changed[path] for folder in parents(path)}

    def is_folder(path: str) -> bool:
        return bool((found := disk.status(path)) and State(found.st_mode).is_folder)

    def stays(path: str) -> bool:
        if not is_folder(path):
            return bool(changed.get(path, disk.status(path)))
        return any(stays(f"{path}/{name}") for name in disk.names_in(path))

    staged = index.read(worktree, above)
    files = {
        path for path in above if changed.get(path, staged[path]) or (not is_folder(path) and stays(path))
    }
    folders = {
        p for p, entry in changed.items() if entry and entry.mode != SUBMODULE and is_folder(p) and stays(p)
    }
    return sorted(files | folders)


def in_the_way(files: Entries, present: Mapping[str, Entry | None]) -> list[Conflict]:
    """Paths that would be a file and a folder at once. `present` has what lies above and below `files`."""
    after = {path for path, entry in {**present, **files}.items() if entry}
    clashes = {(path, folder) for path in after for folder in parents(path) if folder in after}
    return [Conflict(path) for path in sorted({p for pair in clashes for p in pair if files.get(p)})]
