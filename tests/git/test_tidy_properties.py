"""Random histories and random valid plans. `TIDY_SEEDS=500` makes a long run."""

import os
import random
import shutil
import subprocess
from collections import Counter
from itertools import count

import pytest

from oxide_tui.git.rewriting.placement import part_name
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from tests.support.workspace import command, meanwhile

NAMES = ["a.txt", "b.txt", "dir", "dir/c.txt", "dir/deep/d.txt", "sp ace", "née.txt", "util.py/inner"]
MOVES_OVER = 21  # a seed that moves a file over another


class RandomEdits:
    """Every line and binary that it writes is unique, so that a tree can be compared as a set of lines."""

    def __init__(self, repo, chance):
        self.repo, self.chance, self.numbers = repo, chance, count()

    def files(self):
        found = (path for path in self.repo.path.rglob("*") if path.is_file() or path.is_symlink())
        return sorted(path for path in found if ".git" not in path.relative_to(self.repo.path).parts)

    def lines(self, most, ending=b"\n"):
        return [b"line %d%s" % (next(self.numbers), ending) for _ in range(self.chance.randint(1, most))]

    def free_place(self):
        """Clear the way for a file, which may take a folder's name, or a folder a file's."""
        path = self.repo.path / self.chance.choice(NAMES)
        for other in (path, *path.parents[:2]):
            if other.is_file() or other.is_symlink():
                other.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def __call__(self):
        for _ in range(self.chance.randint(1, 3)):
            kind = self.chance.choice(
                ["edit"] * 7 + ["new", "new", "binary", "link", "move", "mode", "remove"]
            )
            file = self.chance.choice(self.files() or [None])
            if kind == "new" or not file:
                text = b"".join(self.lines(8, self.chance.choice([b"\n", b"\r\n"])))
                self.free_place().write_bytes(self.chance.choice([text, text.rstrip()]))
            elif kind == "binary":
                self.free_place().write_bytes(b"\0binary %d" % next(self.numbers))
            elif kind == "link":
                self.free_place().symlink_to(f"target {next(self.numbers)}")
            elif kind == "remove" or file.is_symlink():
                file.unlink()
            elif kind == "mode":
                file.chmod(file.stat().st_mode ^ 0o111)
            elif kind == "move":
                file.rename(aside := self.repo.path.parent / "aside")
                aside.rename(self.free_place())
            elif b"\0" not in (content := file.read_bytes()):
                self.edit(file, content)

    def edit(self, file, content):
        ending = b"\r\n" if b"\r\n" in content else b"\n"
        lines = [line + ending for line in content.splitlines()]
        for _ in range(self.chance.randint(1, 2)):
            at = self.chance.randint(0, len(lines))
            lines[at : at + self.chance.randint(0, 2)] = self.lines(3, ending)[self.chance.randint(0, 1) :]
        text = b"".join(lines)
        file.write_bytes(text.rstrip() if self.chance.random() < 0.2 else text)


async def make_history(repo, work, chance):
    edits = RandomEdits(repo, chance)

    async def by_the_ai(turn, folder):
        async with turn.watch():
            edits()

    committed = chance.randint(0, 4)
    for step in range(committed + chance.randint(1, 3)):
        kind = chance.choice(["turn", "turn", "hand", "interleaved", "agent"])
        if kind == "hand":
            edits()
            if step < committed:
                repo.git("add", "-A")
                repo.git("commit", "-qm", "By hand", "--allow-empty")
        elif kind == "interleaved" and step >= committed:
            await work.turn(by_the_ai, meanwhile(edits), by_the_ai, commit=False)
        elif kind == "agent" and step < committed:
            await work.turn(
                by_the_ai, command("git add -A; git commit -qm Agent --allow-empty"), commit=False
            )
        else:
            await work.turn(by_the_ai, commit=step < committed and not repo.status())


def random_plan(changes, chance):
    """Return each change's commit for each of its positions. None of them comes before what it needs."""
    size = chance.randint(1, 4)
    places = {
        c: [chance.randrange(size) for _ in range(c.size if c.can_split and chance.random() < 0.3 else 1)]
        for c in changes
    }
    while late := [(c, n) for c in changes for n in c.all_needs() if min(places[c]) < max(places[n])]:
        for change, needed in late:
            places[change] = [max(at, *places[needed]) for at in places[change]]
    return size, places


def outlines_of(size, places):
    def names(number):
        for change, found in places.items():
            if number in found:
                own = [at for at, each in enumerate(found) if each == number]
                yield part_name(change, own) if found[1:] else change.id

    return [CommitOutline(f"Commit {number}", tuple(names(number))) for number in range(size)]


def contents(repo, revision):
    """Return the lines of all of a commit's files, and each file's mode."""
    rows = [row.split(maxsplit=3) for row in repo.git("ls-tree", "-rz", revision).split("\0") if row]
    asked = "".join(f"{oid}\n" for _, _, oid, _ in rows).encode()
    done = subprocess.run(["git", "cat-file", "--batch="], cwd=repo.path, input=asked, capture_output=True)
    return Counter(filter(None, done.stdout.splitlines())), {path: mode for mode, _, _, path in rows}


def expected(repo, work, places, number):
    """Return the same for a commit of the plan, by counting lines and following names."""
    lines, modes = contents(repo, work.base)
    files = {c.file: [c.file.first_path, c.file.first_entry and c.file.first_entry.mode] for c in places}
    for path, _ in (each for each in files.values() if each[1]):
        del modes[path]

    def whole(entry):
        content = work.new_blobs.get(entry.oid) if entry else b""
        return (
            content if content is not None else repo.git("cat-file", "blob", entry.oid).encode()
        ).splitlines()

    for change, found in places.items():
        if min(found) > number:
            continue
        taken = [at <= number for at in found] if found[1:] else [True] * change.size
        texts = [text.rstrip(b"\r\n") for text in change.texts([*change.removed, *change.added])]
        signed = [(at < len(change.removed), text) for at, text in enumerate(texts) if taken[at]]
        if change.kind in ("delete", "replace") or (change.kind == "create" and not change.size):
            signed = [
                *((True, t) for t in whole(change.old_entry)),
                *((False, t) for t in whole(change.entry)),
            ]
        for is_removal, text in signed:
            lines[text] += -1 if is_removal else 1
        if change.kind == "rename":
            files[change.file][0] = change.path
        elif change.kind in ("create", "replace", "delete", "mode"):
            files[change.file][1] = change.entry and change.entry.mode
    return lines, modes | {path: mode for path, mode in files.values() if mode}


def working_tree(repo):
    env = os.environ | {"GIT_INDEX_FILE": str(repo.path.parent / "scratch-index")}
    done = subprocess.run(
        "git add -A && git write-tree", shell=True, cwd=repo.path, env=env, capture_output=True
    )
    return done.stdout.decode().strip()


async def turn_of_each_line(repo, work):
    found = {}
    for file in RandomEdits(repo, None).files():
        if not file.is_symlink() and b"\0" not in file.read_bytes():
            blame = await work.git.blame(str(file.relative_to(repo.path)))
            found |= {
                text: each.turn for text, each in zip(blame.texts, blame.sources, strict=True) if each.by_ai
            }
    return found


def on_disk(state):
    return {name: value for name, value in state.items() if not name.startswith("<")}


@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("TIDY_SEEDS", "2"))), MOVES_OVER}))
async def test_any_valid_plan_is_built_exactly_and_undone(repo, work, seed):
    chance, scope = random.Random(seed), TidyScope(repo.head())
    await make_history(repo, work, chance)
    before, proposal = repo.state(), await work.git.propose_tidy(scope)
    proposed = await work.git.plan_tidy(scope, proposal.outlines, proposal.work)
    if proposed.step:
        await work.git.apply(proposed)
        assert on_disk(repo.state()) == on_disk(before)
        await work.git.undo()
        assert repo.state() == before

    writers, read = await turn_of_each_line(repo, work), await work.git.read_work(scope)
    assert [*read.changes.by_id] == [*proposal.work.changes.by_id]
    size, places = random_plan(list(read.changes), chance)
    plan = await work.git.plan_tidy(scope, outlines_of(size, places), read)
    if not plan.step:
        assert repo.head("HEAD^{tree}") == working_tree(repo)
        return
    await work.git.apply(plan)
    after = repo.state()
    assert on_disk(after) == on_disk(before)
    assert (repo.head("HEAD^{tree}"), repo.status()) == (working_tree(repo), "")
    assert writers.items() <= (await turn_of_each_line(repo, work)).items()
    made = dict(row.split(" ", 1)[::-1] for row in repo.git("log", "--format=%H %s").splitlines())
    commit = scope.base
    for number in range(size):
        commit = made.get(f"Commit {number}", commit)
        assert contents(repo, commit) == expected(repo, read, places, number)
    await work.git.undo()
    assert repo.state() == before
    await work.git.redo()
    assert repo.state() == after
