"""Writes version_1.tar.xz and version_1.json. They are never to be written by a later release.

Run it with the code of commit 4ef29ba, from the root of a checkout of that commit:

    PYTHONPATH=.:PATH/TO/tests .venv/bin/python -m formats.write_version_1
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
import traceback

from oxide_tui.git import effects
from oxide_tui.llm import litellm_models
from oxide_tui.llm.scripted import Say
from tests.support.repository import Repository
from tests.support.session import EARLY, LATE, MODEL, UTIL, Chat, Scripts, editing, running, writing

from .stored import as_release, ask
from .versions import VERSION_1

# The age limit keeps the snapshots from being pruned, however late they are opened.
CONFIG = "[store]\nmax_days = 100000\n\n[commit]\ntimeout = 45\n"
COMMANDS = {"commands__allow": True, "sandbox__enabled": False}


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def command(repo, *arguments):
    subprocess.run([sys.executable, "-m", "oxide_tui", "-C", repo.path, *arguments])


async def project(repo):
    chat = Chat(repo.path, **COMMANDS)
    repo.write("notes.txt", "never committed\r\nnaïve")
    await chat.turn(UTIL, Say("It is 2 now.", thought="One edit."), prompt="Double the size")
    repo.replace("poem.txt", "verse 10", "staged by hand")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 20", "not staged")
    await chat.turn(EARLY, prompt="Change an early line")
    script = r"mkdir bin; printf '\0\377' > bin/run; chmod +x bin/run; rm notes.txt"
    await chat.turn(running(script), prompt="Add a program, and tidy up")
    chat.models.main.script = [Say("Summary: the size was doubled.")]
    await chat.session.compact()
    late = await chat.turn(LATE, prompt="Change a late line")
    command(repo, "revert", late.turn)
    first = await chat.turn(writing("größe.txt", "eins\n"), prompt="Zähle bis eins")
    await chat.turn(editing("größe.txt", "eins", "zwei"), prompt="Count on")
    await chat.session.apply(await chat.session.plan_squash(first.turn), "feat: count to two")
    cut = await chat.turn(editing("README.md", "Project", "Poems"), prompt="Name the project")
    await chat.turn(writing("docs/guide.md"), prompt="Start a guide")
    await chat.git.undo()
    await chat.git.undo()
    await chat.session.rewind_chat(cut.turn)
    chat.session.rename("The long session")
    await chat.close()


async def uncommitted(repo):
    chat = Chat(repo.path, commit__auto=False)
    await chat.turn(LATE, prompt="Stay below the retired turn")
    await chat.turn(UTIL, prompt="Be committed by hand")
    repo.git("commit", "-qm", "By hand", "util.py")
    command(repo, "undo")
    await chat.turn(EARLY, writing("draft.txt"), prompt="Stay uncommitted")
    repo.replace("poem.txt", "verse 20", "by hand, later")
    await chat.close()


async def killed(repo):
    repo.write("notes.txt", "only the snapshot has this\n")
    fatal = running(f"rm notes.txt; echo half > output.txt; kill -9 {os.getpid()}")
    await Chat(repo.path, **COMMANDS).turn(UTIL, fatal, prompt="Die in a command")


async def undoing(repo):
    chat = Chat(repo.path)
    repo.replace("poem.txt", "verse 20", "not staged")
    await chat.turn(EARLY, writing("new.txt"), prompt="Be undone by half")
    effects._perform = die
    await chat.git.undo()


async def committing(repo):
    effects._move_head = die
    await Chat(repo.path).turn(UTIL, prompt="Die in the commit")


async def hooked(repo):
    chat = Chat(repo.path, commit__auto=False, **COMMANDS)
    await chat.turn(running("echo 'touch ../hook-ran' >> hooks/pre-commit"), prompt="Change the hook")
    await chat.close()


def in_child(work, folder):
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status == (-signal.SIGKILL if work in (killed, undoing, committing) else 0), work
        return
    try:
        asyncio.run(work(Repository(folder / work.__name__)))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def write_archive(folder):
    (folder / "oxide-home").mkdir(mode=0o700)
    (folder / "oxide-home/config.toml").write_text(CONFIG)
    repo = Repository.create(folder / "project", "--template=")
    for name in VERSION_1.worktrees[1:5]:
        repo.git("worktree", "add", "-q", f"../{name}")
    other = Repository.create(folder / "hooked", "--template=")
    other.hook("pre-commit", "true", "hooks")
    other.commit({"hooks/pre-commit": other.read("hooks/pre-commit")})
    other.git("worktree", "add", "-q", "../hooked-linked")
    other.git("config", "core.hooksPath", str(other.path / "hooks"))
    for work in (hooked, committing, undoing, killed, uncommitted, project):
        in_child(work, folder)
    for switch in (["on"], ["push", "off"]):
        assert ask(repo.path, "auto-commit", *switch)[0] == 0
    VERSION_1.pack(folder)


def write_answers(folder):
    home = VERSION_1.unpack_afresh(folder)
    turns = [turn["id"] for turn in json.loads(ask(home, "log", "--json")[1])]
    sessions = [each["id"] for each in json.loads(ask(home, "sessions", "--all", "--json")[1])]
    removal = ask(home, "doctor", "--removed")[1].split()[0]  # the list itself tells ages
    log = "log --json"
    settings = [f"config get {key}" for key in ("commit.auto", "push.auto", "commit.timeout")]
    lines = [f"why --json {line}" for line in ("poem.txt:3", "poem.txt:10", "util.py:1", "größe.txt:1")]
    exports = [f"sessions export {session}" for session in sessions]
    stories = {
        "sessions and settings": (
            "project",
            ["auto-commit log 99", "sessions --json", "sessions --all --json", *exports, *settings],
        ),
        "committed turns": (
            "project",
            [log, *(f"diff {turn}" for turn in turns), *lines, f"doctor --restore {removal}"],
        ),
        "undo and redo": ("project", [*["redo"] * 3, log, *["undo"] * 11, *["redo"] * 10, log]),
        "uncommitted and retired turns": (
            "uncommitted",
            [
                log,
                "diff",
                "why --json poem.txt:3",
                "why --json poem.txt:20",
                *["undo"] * 3,
                "redo",
                "redo",
                log,
            ],
        ),
        "killed command": ("killed", [log, "diff", "undo", "redo"]),
        "killed command, restored": ("killed", ["undo --restore-uncertain", "redo"]),
        "killed undo": ("undoing", [log, "redo", log, "undo"]),
        "killed commit": ("committing", [log, "undo", "redo"]),
        "changed hook": ("hooked", [log, "diff", "undo", "redo", "auto-commit now"]),
    }
    models = Scripts()
    litellm_models.LitellmModels = lambda _: models
    assert (
        ask(VERSION_1.unpack_afresh(folder), "run", "--model", MODEL, "--resume", sessions[0], "Go on")[0]
        == 0
    )
    resumed = {"session": sessions[0], "messages": models.main.requests[0][0][1:-1]}
    VERSION_1.write_answers(folder, stories, resumed=resumed)


if __name__ == "__main__":
    with as_release("4ef29ba") as scratch:
        write_archive(scratch)
        write_answers(scratch)
