"""Writes version_2.tar.xz and version_2.json. They are never to be written by a later release.

Run it with the code of commit 4af9baa, from the root of a checkout of that commit:

    PYTHONPATH=.:PATH/TO/tests .venv/bin/python -m formats.write_version_2
"""

import asyncio
import json
import os
import time
from pathlib import Path

from tests.support.attached import Agent
from tests.support.repository import Repository
from tests.support.session import EARLY, LATE, UTIL, Chat, writing

from .stored import as_release, ask
from .versions import VERSION_2

# The age limit keeps the snapshots from being pruned, however late they are opened.
CONFIG = "[store]\nmax_days = 100000\n"


def oxide(repo, *arguments):
    status, out, err = ask(repo.path, *arguments)
    assert status == 0, err
    return out


def write_large_file(repo):
    repo.write("large.bin", bytes(10 * 2**20 + 1))
    # A large file is kept under a name that holds its time, and an archive keeps only whole seconds.
    os.utime(repo.path / "large.bin", (1_700_000_000, 1_700_000_000))


def edit(agent, name, old, new, *, ends=True):
    call = agent.begin("Edit", file_path=str(agent.repo.path / name), old_string=old, new_string=new)
    agent.repo.replace(name, old, new)
    if ends:
        agent.end(call)


async def chat(folder, step, prompt, **settings):
    session = Chat(folder, **settings)
    await session.turn(step, prompt=prompt)
    await session.close()


def project(repo, _):
    def task(name, step):
        oxide(repo, "task", "start", name)
        folder = Path(
            oxide(repo, "task", "path", name).strip().replace("/placeholder", str(repo.path.parent))
        )
        asyncio.run(chat(folder, step, f"Work on the {name} task"))
        return Repository(folder)

    repo.replace("poem.txt", "verse 20", "by hand, before the turn")
    asyncio.run(chat(repo.path, EARLY, "Change an early line"))
    task("landed", writing("landed.txt"))
    oxide(repo, "task", "land", "landed")
    repo.write("inherited.txt", "uncommitted when the tasks began\n")
    task("live", UTIL)
    dropped = task("dropped", LATE)
    dropped.write("staged.txt", "staged in the task\n")
    dropped.git("add", "staged.txt")
    oxide(repo, "task", "drop", "dropped")


def attached(repo, agent):
    repo.write("notes.txt", "never committed\r\nnaïve")
    repo.replace("poem.txt", "verse 10", "staged by hand")
    repo.git("add", "poem.txt")
    agent.prompt("Reword a verse")
    edit(agent, "poem.txt", "verse 03", "an early line")
    repo.replace("poem.txt", "verse 20", "by hand, between two calls")
    agent.run(r"mkdir bin; printf '\0\377' > bin/run; chmod +x bin/run; rm notes.txt")
    agent.stop()
    agent.prompt("Zähle bis eins")
    agent.write("größe/zahl.txt", "eins\n")
    agent.stop()
    other = Agent(repo, "another session")
    other.prompt("Double the size")
    edit(other, "util.py", "size = 1", "size = 2")
    other.stop()
    oxide(repo, "undo")


def open_command(repo, agent):
    repo.write("draft.txt", "only the snapshot has this\n")
    repo.write("secret.local", "only the ignored copy has this\n")
    write_large_file(repo)
    agent.prompt("Tidy up")
    edit(agent, "util.py", "size = 1", "size = 2")
    script = "rm draft.txt secret.local large.bin; echo half > output.txt"
    agent.send("PreToolUse", tool_name="Bash", tool_input={"command": script}, tool_use_id="open")
    for name in ("draft.txt", "secret.local", "large.bin"):
        (repo.path / name).unlink()
    repo.write("output.txt", "half\n")


def spooled(repo, agent):
    repo.write("draft.txt", "only the spool has this\n")
    agent.prompt("Write and be interrupted")
    edit(agent, "poem.txt", "verse 03", "an early line")
    agent.write("draft.txt", "overwritten\n", ends=False)


def uncertain(repo, agent):
    repo.write("draft.txt", "removed by an interrupted command\n")
    agent.prompt("Be interrupted in a removal")
    agent.run("rm draft.txt", ends=False)
    agent.prompt("Be interrupted in an edit")
    edit(agent, "util.py", "size = 1", "size = 2")
    agent.run("echo uncertain >> README.md", ends=False)
    agent.stop()
    oxide(repo, "log")


def kept(repo, agent):
    repo.write("secret.local", "the real secret\n")
    repo.write("data.local/rows", "the real rows\n")
    write_large_file(repo)
    for prompt, script in (
        ("Remove the large file", "rm large.bin"),
        ("Reset the ignored files", "echo example > secret.local; rm -r data.local"),
    ):
        agent.prompt(prompt)
        agent.run(script)
        agent.stop()


def own_commits(repo, agent):
    repo.replace("README.md", "Project", "Poems, by hand")
    agent.prompt("Double the size and commit")
    edit(agent, "util.py", "size = 1", "size = 2")
    agent.run("git commit -qm 'Double the size' util.py")
    agent.stop()
    agent.prompt("Throw it all away")
    agent.run("git reset -q --hard HEAD~")
    agent.stop()
    agent.prompt("Add a guide and commit")
    agent.run("echo guide > guide.md; git add guide.md; git commit -qm 'Add a guide'")
    agent.stop()


def pruned(repo, agent):
    agent.prompt("Be pruned")
    edit(agent, "poem.txt", "verse 03", "a line of a pruned turn")
    agent.stop()
    repo.replace("poem.txt", "verse 20", "by hand")

    async def prune():
        session = Chat(repo.path, store__max_days=1)
        real, time.time = time.time, lambda: real() + 2 * 86400
        await session.git.recover()
        time.time = real
        await session.close()

    asyncio.run(prune())
    assert ask(repo.path, "undo")[0] == 3
    agent.prompt("Come after the pruned turn")
    edit(agent, "poem.txt", "verse 38", "a late line")
    agent.stop()


def write_archive(folder):
    (folder / "oxide-home").mkdir(mode=0o700)
    (folder / "oxide-home/config.toml").write_text(CONFIG)
    repo = Repository.create(folder / "project", "--template=")
    repo.commit({".gitignore": "*.local\n"}, "Ignore local files")
    for name in VERSION_2.worktrees[1:]:
        repo.git("worktree", "add", "-q", f"../{name}")
    for work in (pruned, project, attached, uncertain, kept, own_commits, spooled, open_command):
        name = work.__name__.replace("_", "-")
        worktree = Repository(folder / name)
        work(worktree, Agent(worktree, name))
    VERSION_2.pack(folder)


def write_answers(folder):
    def ids(name, *command):
        worktree = VERSION_2.unpack_afresh(folder).with_name(name)
        return [each["id"] for each in json.loads(ask(worktree, *command, "--json")[1])]

    def history(name):
        return [log, *(f"diff {turn}" for turn in ids(name, "log"))]

    log, blame, tasks = "log --json", "blame --json poem.txt", "task list --all --json"
    exports = [f"sessions export {session}" for session in ids("project", "sessions", "--all")]
    restore = "undo --restore-uncertain"
    stories = {
        "sessions": ("project", ["sessions --json", "sessions --all --json", *exports]),
        "a landing and a committed turn": (
            "project",
            [*history("project"), blame, "undo", "undo", "redo", "redo", log],
        ),
        "a live task": ("project", [tasks, "task diff live", "task land live --no-commit", "undo"]),
        "a dropped task": (
            "project",
            ["task restore dropped", "task diff dropped", tasks, "log --json --task dropped"],
        ),
        "attached turns": (
            "attached",
            [*history("attached"), blame, "redo", *["undo"] * 4, *["redo"] * 3, log],
        ),
        "an open command": ("open-command", [restore, "redo"]),
        "events in the spool": ("spooled", [*history("spooled"), blame, "undo", "redo"]),
        "an uncertain edit, left": ("uncertain", [*history("uncertain"), "undo", "redo"]),
        "uncertain writes, restored": ("uncertain", [restore, restore, "redo", "redo"]),
        "large and ignored files": ("kept", [*history("kept"), "undo", "undo", "redo", "redo"]),
        "the agent's own commits": (
            "own-commits",
            [*history("own-commits"), "blame --json guide.md", *["undo"] * 3, *["redo"] * 3, log],
        ),
        "a pruned turn": ("pruned", [log, blame, "undo", "undo", blame, "redo"]),
    }
    VERSION_2.write_answers(folder, stories)


if __name__ == "__main__":
    with as_release("4af9baa") as scratch:
        write_archive(scratch)
        write_answers(scratch)
