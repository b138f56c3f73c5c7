"""What each earlier release stored. Each worktree has a folder of its name in the archive."""

from .stored import StoredFormat

# Written by commit 4ef29ba, with two repositories.
VERSION_1 = StoredFormat(
    1,
    (
        # On main: commits, a dirty commit, a revert, a squash, two undone turns, and a session that was
        # compacted and rewound.
        "project",
        "uncommitted",  # a turn that was committed by hand and retired, and an uncommitted one
        "killed",  # a turn that was killed in a command
        "undoing",  # an undo that was killed after it moved HEAD
        "committing",  # a commit that was killed before it moved HEAD
        "hooked",  # the second repository, where a turn changed a hook that awaits consent
        "hooked-linked",  # its linked worktree, which shares that hook through core.hooksPath
    ),
)

# Written by commit 4af9baa, with one repository.
VERSION_2 = StoredFormat(
    2,
    (
        "project",  # a session of the built-in agent, and a landed, a live and a dropped task
        "attached",  # an attached agent's turns around hand edits, the newest of them undone
        "open-command",  # a command with no closing event, which removed untracked, ignored and large files
        "spooled",  # file tools whose events are still in the spool, the last with no closing event
        "uncertain",  # an interrupted command's edit and removal, beside a file tool's edit
        "kept",  # turns that removed a large file, and overwrote and removed ignored ones
        "own-commits",  # turns in which the agent ran `git commit` and `git reset --hard`
        "pruned",  # a pruned turn, whose uncommitted lines are known only by their checksums
    ),
)
