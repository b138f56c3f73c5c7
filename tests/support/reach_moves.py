"""The state machine's moves that destroy more than tracked files: ignored data, git's own, other folders."""

import os
import shutil
import subprocess
from pathlib import Path

from oxide_tui.git import opening
from oxide_tui.git.storage.disk import LARGE_FILE
from tests.formats.stored import ask
from tests.support.moves import booleans, files, move, tally
from tests.support.repository import Repository
from tests.support.workspace import command

IGNORED = ("secret.local", "dir/notes.local", "cache.local/rows")
GIT_DAMAGE = {
    "removed": "rm -rf .git",
    "removed with its folder": 'rm -rf "$PWD"',
    "stripped of objects": "rm -rf .git/objects/*",
    "replaced": "rm -rf .git; git init -q; git add '*.txt'; git commit -qm Afresh",
    "collected": "git tag -d v1; git branch -qD parked; git reflog expire --expire=now --all; "
    "git gc -q --prune=now",
    "given a broken index": "echo junk > .git/index",
    "given a broken config": "git tag v2; echo '[junk' >> .git/config",
    "made bare": "git config core.bare true",
    "replaced by its parent": "git tag v2; git replace HEAD HEAD~",
    "opened to all": "git tag v2; chmod -R 777 .",
    "given notes": "git notes add -f -m Mine; git update-ref refs/keep/this HEAD",
    "left in a bisect": "git bisect start --no-checkout; git bisect bad",
    "left in a merge": "git tag v2; git merge --no-commit --no-ff theirs",
    "left in a rebase": "git tag v2; git commit -qa --allow-empty -m All; git rebase --exec false HEAD~",
    "renamed": "git branch -m renamed; git branch -u parked",
    "given a worktree": "git worktree add -qb added ../added",
    "given flags": "git tag v2; git update-index --assume-unchanged a.txt; git config a.b c",
}
NEED_THE_LINE = "removed with its folder", "opened to all"
EXACT_UNDOS = ("repository", "several folders", "nested repository", "large file")


class ReachMoves:
    def __init__(self):
        super().__init__()
        self.untouched = {}  # the ignored files that the user has written and no turn has since

    def run_as_a_turn(self, script, attached):
        script = f"{{ {script}; }} >/dev/null 2>&1; :"
        if not attached:
            return self.wait(self.work.turn(command(script), commit=False))
        session = self.session("one")
        self.send_prompt(session)
        with session.running(session.begin("Bash", {"command": script})):
            subprocess.run(["sh", "-c", script], cwd=self.repo.path, check=True)
        return session.stop()

    def run_oxide(self, repo, *words):
        status, output, errors = ask(repo.path, *words)
        assert status == 0 and "only in part" not in output, output + errors

    def clear_redo(self):
        """The other moves could not go on in what a redo would bring back."""
        self.wait(self.work.turn(command(f"git tag -fam {next(self.numbers)} v1 >/dev/null")))
        self.by_hand()

    @move(2, name=list(IGNORED), action=["overwrite", "remove", "clean"])
    def destroy_ignored(self, name, action):
        if not self.repo.exists(name):
            return self.edit_ignored(name)
        before = self.repo.state()
        scripts = {"overwrite": f"echo private {next(self.numbers)} > {name}", "remove": f"rm {name}"}
        turn = self.wait(self.work.turn(command(scripts.get(action, "rm -rf *.local dir/*.local"))))
        self.untouched = {n: text for n, text in self.untouched.items() if n != name and action != "clean"}
        assert turn.files and not self.work.committed
        self.undo_to, self.redo_to = [*self.undo_to, before], []
        tally["ignored destroyed"] += 1
        return None

    @move(1, name=list(IGNORED))
    def edit_ignored(self, name):
        self.repo.write(name, f"private, by hand {next(self.numbers)}\n")
        self.untouched[name] = self.repo.read(name)
        self.by_hand()

    @move(3, action=list(GIT_DAMAGE), attached=booleans)
    def damage_the_repository(self, action, attached):
        """The turn is undone at once, since the other moves need the repository."""
        self.repo.git("tag", "-fam", "Notes", "v1")
        self.repo.git("update-ref", "refs/heads/parked", "HEAD")
        # Only an attached agent's turn here says what its command line is.
        before, attached = self.repo.whole_state(), attached or action in NEED_THE_LINE
        self.run_as_a_turn(GIT_DAMAGE[action], attached)
        opening.remake_if_removed(self.repo.path)
        if attached:
            self.run_oxide(self.repo, "undo")
        else:
            assert not self.wait(self.work.git.undo()).left
        assert self.repo.whole_state() == before and self.colleague.repo.head()
        self.clear_redo()
        tally["exact undo, repository"] += 1

    @move(1, name=files, from_there=booleans)
    def reach_other_folders(self, name, from_there):
        """One prompt changes this worktree, a linked one, another repository and the home folder."""
        library = Repository(self.repo.path.with_name("library"))
        if not library.exists(".git"):
            Repository.create(library.path)
        others = self.colleague.repo, library, Repository(Path.home() / "notes")
        for each in others:
            each.write("draft.txt", f"user {next(self.numbers)}\n")

        def state():
            return self.repo.state(), others[0].state(), library.state(), others[2].exists("draft.txt")

        before = state()
        self.run_as_a_turn(
            f"mkdir -p dir/deep; echo other >> {name}; git -C ../library clean -fd; rm -r ~/notes; "
            "cd ../theirs && git add draft.txt && git commit -m Draft",
            attached=True,
        )
        after = state()
        for step, folder, wanted in (
            ("undo", library if from_there else self.repo, before),
            ("redo", self.colleague.repo, after),
            ("undo", self.repo, before),
        ):
            self.run_oxide(folder, step)
            assert state() == wanted
        (self.colleague.repo.path / "draft.txt").unlink()
        self.clear_redo()
        tally["exact undo, several folders"] += 1

    @move(
        1,
        script=["git reset --hard HEAD~", "git stash -u", "rm -rf .git", "rm -rf ../inner"],
        attached=booleans,
    )
    def damage_a_nested_repository(self, script, attached):
        inner = Repository.create(self.repo.path / "inner")
        inner.commit({"util.py": "unpushed\n"})
        inner.write("draft.txt", f"user {next(self.numbers)}\n")
        before = self.repo.state(), inner.whole_state()
        self.run_as_a_turn(f"cd inner && {script}", attached)
        self.run_oxide(self.repo, "undo")
        assert (self.repo.state(), inner.whole_state()) == before
        shutil.rmtree(inner.path)
        self.clear_redo()
        tally["exact undo, nested repository"] += 1

    @move(
        1,
        script=["rm rows.db", "echo x | dd of=rows.db conv=notrunc", "mv rows.db dir.db"],
        attached=booleans,
    )
    def destroy_a_large_file(self, script, attached):
        self.repo.write("rows.db", f"user {next(self.numbers)}\n")
        os.truncate(self.repo.path / "rows.db", LARGE_FILE + 1)
        before = self.repo.state()
        self.run_as_a_turn(script, attached)
        self.run_oxide(self.repo, "undo")
        assert self.repo.state() == before
        (self.repo.path / "rows.db").unlink()
        self.clear_redo()
        tally["exact undo, large file"] += 1
