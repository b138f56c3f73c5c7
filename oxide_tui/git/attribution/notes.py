"""Reading and writing the notes under `refs/notes/ai`. They are never pushed, and never replaced."""

import os
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.attribution import note_format
from oxide_tui.git.attribution.line_attributor import LineAttributor, NewLines
from oxide_tui.git.attribution.lines import HashedText
from oxide_tui.git.attribution.note_format import REF, AgentSession
from oxide_tui.git.plumbing import diffs, status
from oxide_tui.git.plumbing.trees import LoggedCommit, read_commits, read_objects
from oxide_tui.git.program.runner import as_lines, nul_fields
from oxide_tui.git.types.patch import FileDiff
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import mask

_LONGEST_PROMPT = 20_000
_MOST_NOTES = 20  # that are read in search of one key


def of_commits(worktree: Worktree, commits: Collection[str]) -> dict[str, str]:
    if not commits:
        return {}
    options = "--no-walk", "--stdin", "--no-show-signature", "--no-notes", f"--notes={REF}", "-z"
    listed = worktree.git.run("log", *options, "--format=%H%n%N", input=as_lines(commits)).output
    records = (record.partition("\n") for record in os.fsdecode(listed).split("\0"))
    return {commit: note for commit, _, note in records if note}


def session_elsewhere(worktree: Worktree, key: str) -> AgentSession | None:
    """Search all notes for the session defined under `key`. A git-ai note may use an earlier note's key."""

    def search() -> AgentSession | None:
        options = "-l", "-z", "--fixed-strings", "--no-recurse-submodules", "-e", f'"{key}"'
        names = nul_fields(worktree.git.run("grep", *options, REF, "--", ok=None).output)
        found = (os.fsdecode(note) for note in read_objects(worktree, names[:_MOST_NOTES]).values())
        session = next(filter(None, (note_format.session_in(note, key) for note in found)), None)
        return session and replace(session, prompts=[])  # those are of another commit's lines

    return worktree.once_per_job((REF, key), search)


def sync(worktree: Worktree) -> int:
    """Give a note to each commit of this branch that has a turn's lines and none yet. Returns how many."""
    if not worktree.has_repository:
        raise Refused("This folder is not a git repository, so it has no commits to put notes on.")
    if reason := status.operation_in_progress(worktree):
        raise Refused(reason)
    record = LineAttributor(worktree, head := worktree.head().commit)
    if not head or not record.began:
        return 0
    commits = worktree.git.run("rev-list", "--no-merges", f"--max-age={record.began}", head, "--").output
    options = "--stdin", "--root", "-r", "-z", "--no-renames", "--name-status"
    items, paths = (
        iter(nul_fields(worktree.git.run("diff-tree", *options, input=commits).output)),
        record.paths(),
    )
    likely: dict[str, None] = {}  # a new file may be one of a turn's under another name
    for item in items:
        if len(item) > 1:
            commit = item
        elif next(items) in paths or item == "A":
            likely[commit] = None
    return write(worktree, list(likely)[::-1], record)


def write(worktree: Worktree, commits: Sequence[str], record: LineAttributor | None = None) -> int:
    """Add authorship notes to commits, given oldest first, and return how many got one."""
    noted = of_commits(worktree, commits)
    if not (bare := [commit for commit in commits if commit not in noted]):
        return 0
    record = record or LineAttributor(worktree, commits[-1])
    return sum(_add(worktree, record, commit) for commit in read_commits(worktree, bare).values())


def _add(worktree: Worktree, record: LineAttributor, commit: LoggedCommit) -> bool:
    files = [
        file
        for file in diffs.of_commit(worktree, commit.id, 0).files
        if file.added and note_format.can_name(file.path)
    ]
    names = {file.path: f"{commit.id}:{file.path}" for file in files}
    versions = read_objects(worktree, names.values(), missing_ok=True)
    groups = [_new(commit, file, HashedText(versions.get(names[file.path], b""))) for file in files]
    sessions: dict[str, AgentSession] = {}
    prompts = {}
    for file, writers in zip(files, record.of_commits(groups), strict=True):
        for hunk in file.hunks:
            for line in range(hunk.new_start, hunk.new_start + hunk.new_count):
                if (written := writers.get(line)) and not written.write.uncertain:
                    turn = written.turn
                    new = AgentSession(
                        turn.agent or "openoxide", turn.session or turn.id, turn.model or "unknown"
                    )
                    session = sessions.setdefault(new.key, new)
                    session.lines.setdefault((file.path, turn.id), []).append(line)
                    prompts[turn.time, turn.id] = session, turn.prompt
    if not sessions:
        return False
    for _, (session, prompt) in sorted(prompts.items()) if worktree.settings.attribution.note_prompts else ():
        session.prompts.append(mask(prompt[:_LONGEST_PROMPT]))
    note = note_format.write(commit.id, sessions.values())
    worktree.git.run(*worktree.no_hooks(), "notes", f"--ref={REF}", "add", "--file=-", commit.id, input=note)
    return True


def _new(commit: LoggedCommit, file: FileDiff, text: HashedText) -> NewLines:
    added = (line for hunk in file.hunks for line in range(hunk.new_start, hunk.new_start + hunk.new_count))
    sums = {line: text.sums[line] for line in added if line <= len(text.lines)}
    return NewLines(commit, file.path, "" if file.status == "added" else file.old_path, sums, text)
