"""The branches, tags and stash of one repository as they would be after some steps."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.plumbing import refs
from oxide_tui.git.steps.git_overlay import LIMITS, GitOverlay
from oxide_tui.git.types.records import DETACHED, GitChange, HeadState, RefChange
from oxide_tui.git.types.views import PlanRefused


class RefOverlay:
    def __init__(self, git: GitOverlay, start: HeadState) -> None:
        self._git, self._worktree, self._start = git, git.worktree, start
        self._refs: dict[str, RefChange] = {}
        self._restashed: dict[str, str] = {}
        self._stash_order: tuple[str, ...] = ()
        self.lost: list[str] = []  # what cannot come back, in words

    def value(self, name: str) -> str | None:
        if name not in self._refs:
            now = self._start.commit if name == self._start.ref else refs.value_of(self._worktree, name)
            self._refs[name] = RefChange(name, now, now)
        return self._refs[name].after

    def in_the_way(self, change: GitChange) -> str:
        """Return why the state of a ref prevents reversing `change`, or an empty string."""
        with_worktree = {each.branch for each in change.folders if each.after}  # which stays if that does
        expected = {each.name: each.after for each in change.branches if each.name not in with_worktree}
        expected = {name: value for name, value in expected.items() if not _never_blocks(name)}
        # Another worktree's undo may have put it back already.
        for each in (each for each in change.branches if self.value(each.name) == each.before):
            expected.pop(each.name, None)
        if (move := change.head) and move.before.ref not in (move.after.ref, DETACHED):
            expected.setdefault(move.before.ref, move.before.commit)
        elsewhere = refs.open_elsewhere(self._worktree) - self._git.freed_branches if expected else set()
        for name, commit in expected.items():
            why = "has since moved or gone" if commit else "exists again"
            if self.value(name) != commit or name in elsewhere:
                why = "is open in another worktree" if name in elsewhere else why
                return f"{refs.described(name)} {why}"
        return ""

    def reverse(self, change: GitChange) -> None:
        """Take back what a change did to the refs, the stash and the config."""
        staying = {each.branch for each in change.folders if each.branch and each.path in self._git.left}
        moved = [each for each in change.refs if each.name != DETACHED and each.name not in staying]
        wanted = [*(each.before for each in moved), change.head.before.commit if change.head else None]
        lost = self._git.bring_back_objects(change, [*wanted, *change.dropped])
        if gone := sorted(commit[:7] for commit in lost.intersection(wanted) if commit):
            raise PlanRefused(
                f"`git gc` has taken {some(gone)}, and our copy is pruned or did not fit ({LIMITS}). "
                "Nothing was changed. `oxide restore` can still bring files back."
            )
        with_worktree = {each.branch for each in change.folders if each.after}
        for each in moved:
            if _never_blocks(each.name) and self.value(each.name) not in (each.after, each.before):
                self._git.left[each.name] = "it has changed since"
            elif self.value(each.name) == each.after or each.name not in with_worktree:
                self._refs[each.name] = replace(self._refs[each.name], after=each.before)
        self._restash(change, lost)
        self._git.reverse_config([c for c in change.config if refs.configured_by(c.key) not in staying])

    def bring_back_removed(self, changes: Sequence[GitChange]) -> None:
        """Put back the refs and stash entries that a turn's changes removed, unless it had made them too."""
        made = {each.name for change in changes for each in change.branches if not each.before}
        for change in reversed(changes):
            removed = [r for r in change.branches if not (r.after or r.name in made or self.value(r.name))]
            lost = self._git.bring_back_objects(change, [*(r.before for r in removed), *change.dropped])
            self.lost += [refs.described(each.name) for each in removed if each.before in lost]
            back = {each.name: each.before for each in removed if each.before not in lost}
            self._refs |= {name: replace(self._refs[name], after=value) for name, value in back.items()}
            remotes = tuple(f"remote.{name.split('/')[2]}." for name in back if "refs/remotes/" in name)
            settings = (
                c for c in change.config if refs.configured_by(c.key) in back or c.key.startswith(remotes)
            )
            self._git.reverse_config(list(settings))
            self._restash(change, lost)

    def _restash(self, change: GitChange, lost: Collection[str]) -> None:
        self._restashed |= {commit: text for commit, text in change.dropped.items() if commit not in lost}
        for commit in change.stashed:  # as in `git stash; pytest; git stash pop`, which leaves none
            self._restashed.pop(commit, None)
        self.lost += [f"the stash entry {commit[:7]}" for commit in change.dropped if commit in lost]
        self._stash_order = tuple(dict.fromkeys((*change.stash_order, *self._stash_order)))

    def added_to(self, change: GitChange, head: HeadState) -> GitChange:
        """Add all but the move of the branch that stays checked out, which is a move of `head`."""
        current = self._start.ref if head.ref == self._start.ref else ""
        branches = tuple(c for c in self._refs.values() if c.before != c.after and c.name != current)
        order = self._stash_order if self._restashed else ()
        return replace(change, branches=branches, restashed=self._restashed, stash_order=order)


def _never_blocks(name: str) -> bool:
    """Whether a ref that has changed since is simply left, as after a fetch, instead of stopping the step."""
    return refs.is_auxiliary(name) or name.startswith("refs/remotes/")


def describe_refs(change: GitChange) -> list[str]:
    """Say what a step does to the stash, branches and tags."""
    notes = ["Puts back what the turn took out of the stash."] if change.restashed else []
    by_verb: dict[str, list[str]] = {}
    for each in change.branches:
        verb = "Removes" if not each.after else "Moves" if each.before else "Brings back"
        by_verb.setdefault(verb, []).append(refs.described(each.name))
    return notes + [f"{verb} {some(names, 20)}." for verb, names in by_verb.items()]
