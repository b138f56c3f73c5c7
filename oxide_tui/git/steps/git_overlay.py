"""The git folders, config and operation in progress as they would be after some steps."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.plumbing import git_settings, kept_repositories, nested_repositories, reflogs, refs
from oxide_tui.git.storage import git_folders
from oxide_tui.git.types.records import ConfigChange, FileWrite, GitChange, GitFolderChange
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree

_OBJECT_ID = re.compile(rb"^(?:[0-9a-f]{40}|[0-9a-f]{64})$", re.MULTILINE)
LIMITS = "see `store.max_days` and `store.max_megabytes`"


class GitOverlay:
    def __init__(self, worktree: Worktree, force: bool) -> None:
        self._real = self.worktree = worktree  # the second reads the repository that would be there
        self._force = force
        self._folders: dict[str, GitFolderChange] = {}
        self._files: dict[str, FileWrite] = {}
        self._nested: dict[str, dict[str, FileWrite]] = {}
        self._config: dict[str, ConfigChange] = {}
        self._known_commits: set[str] = set()  # those that the changes reversed so far had made
        self.left: dict[str, str] = {}  # what is not taken back, and why
        self._shown_as: dict[str, str] = {}

    # Whole git folders

    def reverse_folders(self, change: GitChange, *, only_missing: bool = False) -> bool:
        """Take back what a change did to whole git folders. Says whether the worktree's own is exchanged."""
        self._known_commits.update(each.after or "" for each in change.refs)
        self._known_commits.update([change.head.after.commit or ""] if change.head else [])
        exchanged = False
        # A `.git` file comes after the folder that it points to, since it stays if that does.
        for each in sorted(change.folders, key=lambda each: (self._real.root / each.path).is_file()):
            now = self._id_now(each.path)
            if (only_missing and now) or now == each.before:
                continue
            if reason := self._obstacle(each, now, change):
                if each.is_own and each.before:
                    raise PlanRefused(f"Cannot bring back {each.path}: {reason}. Nothing was changed.")
                self.left[each.path] = reason
                self._shown_as[each.path] = each.checkout or each.path
                continue
            first = self._folders[each.path].before if each.path in self._folders else now
            tips = git_folders.tips(self._real.store.mirrors.files(each.before)) if each.before else ()
            self._folders[each.path] = replace(
                each, before=first, after=each.before, tips=tuple(sorted(tips))
            )
            exchanged |= each.is_own
        if exchanged:
            self._files, self._config = {}, {}
            self.worktree = kept_repositories.once_changed(
                self._real, GitChange(folders=self._folder_changes())
            )
        return exchanged

    @property
    def freed_branches(self) -> set[str]:
        """List the branches of the linked worktrees that are removed."""
        return {each.branch for each in self._folders.values() if not each.after}

    def removes(self, path: str) -> bool:
        return path in self._folders and not self._folders[path].after

    def _id_now(self, path: str) -> str:
        """Keep the folder that is there as well, for redo."""
        if path in self._folders:
            return self._folders[path].after
        return kept_repositories.keep(self._real, self._real.root / path)

    def _obstacle(self, each: GitFolderChange, now: str, change: GitChange) -> str:
        mirrors, folder = self._real.store.mirrors, self._real.root / each.path
        if each.before and not mirrors.has(each.before):
            return f"its copy has been pruned ({LIMITS})"
        if not now:
            return ""
        target = git_folders.pointed_to(folder)
        if target and (reason := self.left.get(kept_repositories.name_of(self._real, target))):
            return reason
        if each.is_own and not each.before and any(mirrors.files(now).glob("refs/remotes/*")):
            return "it has been shared with a remote"
        if each.checkout and not self._is_clean(each, change):
            return "it has work of its own. `git worktree remove` removes it"
        if self._force:
            return ""
        if not mirrors.is_complete(now):
            return f"the one that is there is too large to keep ({LIMITS}). `--force` replaces it anyway"
        if git_folders.tips(mirrors.files(now)) - {*each.tips, *self._known_commits}:
            return "the one that is there has later commits. `--force` takes it away, and redo brings it back"
        return ""

    def _is_clean(self, each: GitFolderChange, change: GitChange) -> bool:
        """Whether a linked worktree holds nothing but a checkout of the commit that it was made with."""
        folder, checkout = self._real.root / each.path, self._real.root / each.checkout
        made_with = next((ref.after for ref in change.branches if ref.name == each.branch), None)
        if made_with and self.worktree.commit_named(each.branch) != made_with:
            return False
        if not checkout.exists():
            return True
        options = "--porcelain", "--ignored", "-unormal", "--ignore-submodules=all"
        found = kept_repositories.git_in(self._real, folder, checkout).run("status", *options, ok=None)
        is_there = git_folders.checkout_of(folder) == checkout and not (folder / "modules").exists()
        return is_there and not (found.status or found.output)

    def _folder_changes(self) -> tuple[GitFolderChange, ...]:
        return tuple(each for each in self._folders.values() if each.before or each.after)

    # Commits

    def bring_back_objects(self, change: GitChange, wanted: Sequence[str | None]) -> set[str]:
        """Undo what `git gc` did to the commits that a change left behind. Returns those that are lost."""
        refs.unpack(self.worktree, change)
        states = (each.before for each in change.files if git_settings.is_progress(each.path))
        contents = (self.worktree.store.get(state.blob) for state in states if state)
        in_progress = [name.decode() for content in contents for name in _OBJECT_ID.findall(content)]
        return kept_repositories.bring_back_objects(self.worktree, [*wanted, *in_progress]) - {*in_progress}

    # Small files and the config

    def reverse_files(self, writes: Sequence[FileWrite]) -> None:
        for write in writes:
            if reflogs.is_reflog(write.path):
                self._bring_back_entries(write)
                continue
            if write.path not in self._files:
                state = git_settings.disk_for(self.worktree, write.path).read(write.path)
                self._files[write.path] = FileWrite(write.path, state, state)
            now = self._files[write.path].after
            is_progress = git_settings.is_progress(write.path)
            if now in (write.after, write.before) or write.path in git_settings.LEFTOVERS:
                self._files[write.path] = replace(self._files[write.path], after=write.before)
            elif is_progress:
                raise PlanRefused(
                    "A merge, rebase, cherry-pick or bisect has gone on since, so its earlier state "
                    "no longer fits. Nothing was changed. Use `oxide restore` to get files back."
                )
            else:
                self.left[f".git/{write.path}"] = "it has changed since"

    def _bring_back_entries(self, write: FileWrite) -> None:
        """Plan to add a reflog's lost entries to it. Redo leaves them, so nothing is ever taken out."""
        if write.before:
            earlier = reflogs.entries(self.worktree, write.before)
            commits = {commit for entry in earlier for commit in reflogs.commits_in(entry)}
            gone = kept_repositories.bring_back_objects(self.worktree, commits)
            if gone:
                self.left["part of the reflog"] = f"our copy of its commits has been pruned ({LIMITS})"
            usable = (entry for entry in earlier if gone.isdisjoint(reflogs.commits_in(entry)))
            so_far = self._files[write.path].after if write.path in self._files else None
            both = reflogs.joined(self.worktree, usable, so_far, write.before.mode)
            self._files[write.path] = FileWrite(write.path, None, both)

    def reverse_config(self, changes: Sequence[ConfigChange]) -> None:
        real = git_settings.local_config(self.worktree) if changes else {}
        for each in changes:
            now = self._config.get(each.key) or ConfigChange(each.key, *[real.get(each.key, ())] * 2)
            if now.after in (each.after, each.before):
                self._config[each.key] = replace(now, after=each.before)
            else:
                self.left[f"the setting {each.key}"] = "it has changed since"

    def reverse_nested(self, changes: nested_repositories.NestedChanges) -> None:
        """Take back what a change did inside submodules and nested clones: in each, all of it or nothing."""
        for folder, writes in changes.items():
            place, since = self._real.root / folder, writes[0].time
            planned = dict(self._nested.get(folder, {}))
            for path in {write.path for write in writes} - planned.keys():
                planned[path] = FileWrite(path, state := self._real.disk.read(path), state)
            own = (write for write in writes if not nested_repositories.is_incidental(folder, write))
            if folder in self._folders or folder in self.left:
                continue
            if any(planned[write.path].after != write.after for write in own) or not git_folders.id_of(place):
                self.left[folder] = "its branches or stash have changed since"
            elif nested_repositories.has_pushed_since(place, since):
                self.left[folder] = "it has been pushed from, and what was pushed is never rewritten"
            else:
                kept_repositories.keep(self._real, place, objects_only=True)
                planned |= {w.path: replace(planned[w.path], after=w.before) for w in writes}
                self._nested[folder] = {path: replace(w, time=since) for path, w in planned.items()}

    @property
    def sets_progress(self) -> bool:
        """Whether the steps say what becomes of an operation in progress."""
        return any(map(git_settings.is_progress, self._files))

    # The result

    def added_to(self, change: GitChange) -> GitChange:
        # So that redo knows the operation in which HEAD may move.
        lasting = [
            w for w in self._files.values() if change.head and w.after and git_settings.is_progress(w.path)
        ]
        return replace(
            change,
            folders=self._folder_changes(),
            nested={
                folder: tuple(planned.values())
                for folder, planned in self._nested.items()
                if folder not in self._folders
            },
            files=tuple(w for w in self._files.values() if w.before != w.after or w in lasting),
            config=tuple(each for each in self._config.values() if each.before != each.after),
        )

    def remarks(self) -> list[str]:
        change, mirrors = self.added_to(GitChange()), self._real.store.mirrors
        notes = [
            f"Leaves {self._shown_as.get(name, name)} as it is: {reason}."
            for name, reason in self.left.items()
        ]
        for verb, folders in (
            ("Brings back", [each for each in change.folders if each.after]),
            ("Removes", [each for each in change.folders if not each.after]),
        ):
            if worktrees := [each.checkout for each in folders if each.checkout]:
                notes.append(f"{verb} the worktree {some(worktrees)}.")
            if others := [each.path for each in folders if not each.checkout]:
                notes.append(f"{verb} the git data in {some(others)}.")
        if partial := [
            each.path for each in change.folders if each.after and not mirrors.is_complete(each.after)
        ]:
            notes.append(
                f"Not all of {some(partial)} could be kept ({LIMITS}). `git fsck` says what it lacks."
            )
        if change.nested:
            nested = some(sorted(change.nested))
            notes.append(f"Puts back the commits, branches, index and stash of the repository in {nested}.")
        if progress := [each for each in change.files if git_settings.is_progress(each.path)]:
            verb = "Puts back" if any(each.after for each in progress) else "Ends"
            notes.append(f"{verb} the merge, rebase, cherry-pick or bisect that was in progress.")
        if logs := [each for each in change.files if reflogs.is_reflog(each.path)]:
            notes.append("Puts back what the turn took out of the reflog, with its commits.")
        others = [
            f".git/{w.path}"
            for w in change.files
            if w not in (*progress, *logs) and w.path not in git_settings.LEFTOVERS
        ]
        if settings := [*(each.key for each in change.config), *others]:
            notes.append(f"Changes git's settings back: {some(settings)}.")
        return notes
