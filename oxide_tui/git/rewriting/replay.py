"""The plan that makes a task's commits again on a branch, for landing and syncing.

The caller has merged each commit's files with the branch's. Where that was a conflict, the version has the
task's lines in place of the branch's. Such lines wait for the commit that resolves the file, so that no
commit takes out the branch's work for a later one to put back.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from oxide_tui.git.attribution.message import TRAILERS
from oxide_tui.git.rewriting import work as reading
from oxide_tui.git.rewriting.changes import MovableChange, WorkSource
from oxide_tui.git.rewriting.placement import ChangePlacement, ImpossibleOrder
from oxide_tui.git.types.drafts import Entries, PlannedCommit
from oxide_tui.git.worktree import Worktree


def replay(
    worktree: Worktree,
    onto: Entries,
    commits: Sequence[PlannedCommit],
    contested: Collection[str],
    under: Entries,
) -> list[PlannedCommit]:
    """Build `commits`, each given with the files that it changes, on the files `onto`.

    Those that change nothing any more are left out. Each of the rest has `under` and all files so far.
    """
    sources = [WorkSource(str(number), dict(each.files)) for number, each in enumerate(commits)]
    work = reading.of_sources(worktree, onto, sources, finds_renames=False)
    placement = ChangePlacement.of_groups(list(work.changes.by_source.values()))
    resolutions = {path: at for at, each in enumerate(commits) for path in each.files if path in contested}
    for change in work.changes:
        if (own := int(change.source.id)) < resolutions.get(change.path, 0):
            _spare_the_branch(placement, change, own, resolutions[change.path])
    while late := _first_too_early(placement):
        placement.put(late.change, max(placement.numbers(each)[-1] for each in (late.change, late.needed)))
    files, made, waiting = dict(under), [], list[PlannedCommit]()
    for number, (commit, built) in enumerate(zip(commits, work.build(placement), strict=True)):
        if built.files:
            files = files | {path: work.stored(worktree, new) for path, (_, new) in built.files.items()}
            resolves = any(resolutions.get(path) == number for path in built.files)
            made.append(replace(_joined([*waiting, commit]) if resolves else commit, files=files))
            waiting = [] if resolves else waiting
        elif work.changes.by_source[sources[number]]:  # all of it was in conflict
            waiting.append(commit)
    return made


def _spare_the_branch(placement: ChangePlacement, change: MovableChange, own: int, resolution: int) -> None:
    """Place a change of a contested file so that it removes none of the branch's lines too soon."""
    lines, adders = change.lines, change.adders
    if change.kind in ("delete", "replace"):
        placement.put(change, resolution)
    elif lines and (theirs := [line for line in change.removed if line not in adders]):
        last = [line for line in lines.current if line in adders]
        if not set(change.texts(change.added)) <= set(change.texts(last)):  # the resolution rewrote its lines
            placement.put(change, resolution)
            return
        # The lines that the resolution brings back come back at once, and so never seem to leave.
        wanted = Counter(change.texts(theirs))
        for line, text in zip(last, change.texts(last), strict=True):
            if wanted[text] and placement.numbers(adders[line])[-1] > own:
                wanted[text] -= 1
                placement.put(adders[line], own, [adders[line].position_of(line)])


def _first_too_early(placement: ChangePlacement) -> ImpossibleOrder | None:
    try:
        placement.require_possible()
    except ImpossibleOrder as order:
        return order
    return None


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
