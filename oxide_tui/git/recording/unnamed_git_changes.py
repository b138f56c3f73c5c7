"""Setting apart the commits, branches, tags and settings that the user may have changed while a command ran.

`pytest && git commit` names git, and so has a claim on what git did. It has none on a tag that was made by
hand in the middle of its tests. Such a part gets its own place in the log, and is labelled by its own time.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.config.folders import stamp
from oxide_tui.git.plumbing import git_settings, refs, trees
from oxide_tui.git.recording import git_actions, labels
from oxide_tui.git.types.records import ConfigChange, GitChange, RefChange
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.types.spans import Span
from oxide_tui.git.worktree import Worktree

_TAKES_MESSAGE_ELSEWHERE = re.compile(r"\scommit\s[^|;&]*(--(no-edit|amend|fixup|squash|file)|\s-\w*[FC])\b")


def is_unnamed_commit(
    worktree: Worktree, change: GitChange, before: Snapshot, commands: Sequence[Span]
) -> bool:
    """Whether HEAD moved only by commits whose subjects no running command holds."""
    lines = " ".join(span.command for span in commands if span.git_verbs)
    if not (lines and change.head and change.commits) or _TAKES_MESSAGE_ELSEWHERE.search(lines):
        return False
    made, words = {each.commit for each in change.commits}, set(re.findall(r"\w+", lines))
    subjects = (commit.subject for commit in trees.read_commits(worktree, made).values())
    if any(words.issuperset(re.findall(r"\w+", subject)) for subject in subjects):
        return False
    return not change.brought and made <= git_actions.committed_here(worktree, before)


def split(
    worktree: Worktree, change: GitChange, since: float, commands: Sequence[Span]
) -> tuple[GitChange, dict[float, GitChange]]:
    """Return what is left of a change, and its unnamed parts by the time at which each was made."""
    words = {word for span in commands for word in re.findall(r"[\w.+@/-]+", span.command)}
    own = {each.branch for each in change.folders}
    own |= {change.head.before.ref, change.head.after.ref} if change.head else set()

    def is_named(ref: str) -> bool:
        return ref in own or not words.isdisjoint((ref, ref.split("/", 2)[-1]))

    # Bringing back a ref that was removed destroys nobody's work.
    unnamed: list[RefChange | ConfigChange] = [
        each
        for each in change.branches
        if each.after and each.name.startswith(("refs/heads/", "refs/tags/")) and not is_named(each.name)
    ]
    keys = {word.lower() for word in words}
    if not any(each.key.lower() in keys or refs.configured_by(each.key) for each in change.config):
        unnamed += change.config
    times = {each: moment for each in unnamed if (moment := _time_of(worktree, each)) >= since}
    if (rest := _without(change, list(times))) != GitChange(time=change.time):
        named_at = git_actions.time_of(worktree, rest, since, commands)
        times = {each: moment for each, moment in times.items() if abs(moment - named_at) > labels.AT_ONCE}
    together, first = defaultdict[float, list[RefChange | ConfigChange]](list), 0.0
    for each in sorted(times, key=times.__getitem__):
        first = first if times[each] - first <= labels.AT_ONCE else times[each]
        together[first].append(each)
    return _without(change, list(times)), {
        moment: GitChange(
            branches=tuple(each for each in parts if isinstance(each, RefChange)),
            config=tuple(each for each in parts if isinstance(each, ConfigChange)),
            time=change.time,
        )
        for moment, parts in together.items()
    }


def _without(change: GitChange, parts: list[RefChange | ConfigChange]) -> GitChange:
    gone = set(parts)
    branches = tuple(each for each in change.branches if each not in gone)
    return replace(
        change, branches=branches, config=tuple(each for each in change.config if each not in gone)
    )


def _time_of(worktree: Worktree, part: RefChange | ConfigChange) -> float:
    """Return when its file was written; 0 for a ref that has no file of its own."""
    assert worktree.location.common_folder
    name = part.name if isinstance(part, RefChange) else git_settings.CONFIG
    return (stamp(worktree.location.common_folder / name) or (0,))[-1] / 1e9
