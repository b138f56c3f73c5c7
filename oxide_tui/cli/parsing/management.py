"""Declares the commands that manage agents, tasks, sessions, MCP servers and settings."""

from typing import Any

from oxide_tui.attach.agents import AGENTS
from oxide_tui.cli.parsing.flags import add_command, add_switch, hook_flags, path_argument, weak_model_flags


def _add_attach_commands(commands: Any) -> None:
    attach = add_command(commands, "attach", "attach:attach", "record an agent such as Claude Code or Codex")
    detach = add_command(
        commands, "detach", "attach:detach", "stop recording an agent, and remove oxide's hooks from it"
    )
    hook = add_command(
        commands, "hook", "attach:hook", "record one event from standard input (attached agents run this)"
    )
    agent: dict[str, Any] = {"choices": AGENTS, "metavar": "AGENT", "help": ", ".join(AGENTS)}
    hook.add_argument("attached", **agent)
    for command, which in ((attach, "installed"), (detach, "attached")):
        chosen = command.add_mutually_exclusive_group(required=command is detach)
        chosen.add_argument("attached", nargs="?", default=None, **agent)
        add_switch(chosen, "--all", f"every agent that is {which}")
        add_switch(command, "--dry-run", "show the change, and make none")
    add_switch(attach, "--status-line", "also add a line to Claude Code's status line, if you have none")
    status = add_command(commands, "status", "status:status", "say what is recorded here, and what is unread")
    add_switch(status, "--line", "in one line, for an agent's status line or a shell's prompt")


def _add_task_commands(commands: Any) -> None:
    task = add_command(
        commands, "task", "tasks:show_list", "work on several things at once, each in a worktree"
    )
    task.set_defaults(json=False, all=False)
    verbs = task.add_subparsers(title="commands", metavar="COMMAND")
    for command in (task, add_command(verbs, "list", "tasks:show_list", "list them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON array")
        command.add_argument("--all", action="store_true", help="dropped ones too")
    meanings = {
        "start": "start a task from the files as they are now, and print its folder",
        "path": "print its folder",
        "diff": "show what would land",
        "land": "put its work on this branch, as one step that undo takes back",
        "sync": "bring this branch's new commits into it",
        "drop": "remove its worktree and branch",
        "restore": "bring back one that was dropped, or removed by hand",
    }
    named = {verb: add_command(verbs, verb, f"tasks:{verb}", meaning) for verb, meaning in meanings.items()}
    for command in named.values():
        command.add_argument("name", metavar="NAME")
    land, sync = named["land"], named["sync"]
    add_switch(named["start"], "--clean", "from HEAD alone, without your uncommitted work")
    add_switch(named["restore"], "--earlier", "if several had that name, take the one dropped first")
    form = land.add_mutually_exclusive_group()
    add_switch(form, "--squash", "as one commit")
    land.add_argument("-m", "--message", default="", metavar="TEXT", help="as one commit with this message")
    add_switch(form, "--no-commit", "as uncommitted edits, to try them here")
    hook_flags(land)
    for command in (land, sync):
        add_switch(command, "--dry-run", "show what would happen, and change nothing")
    add_switch(sync, "--resolve", "have the task's agent resolve any conflicts")
    weak_model_flags(sync)


def _add_session_commands(commands: Any) -> None:
    sessions = add_command(commands, "sessions", "sessions:show_list", "list and manage stored conversations")
    verbs = sessions.add_subparsers(title="commands", metavar="COMMAND")
    sessions.set_defaults(json=False, all=False, search="")
    for command in (sessions, add_command(verbs, "list", "sessions:show_list", "list them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON array")
        command.add_argument("--all", action="store_true", help="of every repository")
        command.add_argument("--search", metavar="TEXT", help="only those that hold this text")
    export = add_command(verbs, "export", "sessions:export", "print one as Markdown")
    rename = add_command(verbs, "rename", "sessions:rename", "give one a new title")
    fork = add_command(verbs, "fork", "sessions:fork", "copy one up to a turn, and print the new id")
    delete = add_command(verbs, "delete", "sessions:delete", "delete one; no code is touched")
    for command in (export, rename, fork, delete):
        command.add_argument("session", metavar="ID")
    rename.add_argument("title", metavar="TITLE")
    fork.add_argument("turn", nargs="?", default=None, metavar="TURN", help="the last turn to keep")
    add_switch(delete, "--yes", "do not ask")


def _add_mcp_commands(commands: Any) -> None:
    mcp = add_command(commands, "mcp", "mcp:show_list", "add, list and trust MCP servers")
    verbs = mcp.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "mcp:show_list", "start each server, and show its state (the default)")
    add = add_command(verbs, "add", "mcp:add", "add a server for all your repositories")
    remove = add_command(verbs, "remove", "mcp:remove", "remove yours, or stop trusting the repository's")
    trust = add_command(verbs, "trust", "mcp:trust", "let the repository's servers start")
    log_in = add_command(verbs, "login", "mcp:log_in", "sign in to a server with your browser")
    log_out = add_command(verbs, "logout", "mcp:log_out", "revoke and remove a server's tokens")
    for command in (add, remove, log_in, log_out):
        command.add_argument("server", metavar="NAME")
    trust.add_argument("servers", nargs="*", default=[], metavar="NAME", help="only these")
    add.add_argument("program", nargs="*", default=[], metavar="-- COMMAND", help="the program to start")
    add.add_argument("--url", default="", help="its address, in place of a command")
    for flag, name, form, meaning in (
        ("--env", "variables", "NAME[=VALUE]", "a variable for the program"),
        ("--header", "headers", "'NAME: VALUE'", "a header to send; ${VARIABLE} is filled in then"),
    ):
        add.add_argument(flag, dest=name, action="append", default=[], metavar=form, help=meaning)


def _add_setup_commands(commands: Any) -> None:
    auth = add_command(commands, "auth", "auth:show_list", "keep provider keys in the system keyring")
    verbs = auth.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "auth:show_list", "say where each key comes from (the default)")
    for name, meaning in (("set", "store a key, typed or piped in"), ("remove", "remove a stored key")):
        add_command(verbs, name, f"auth:{name}_key", meaning).add_argument("provider", metavar="PROVIDER")

    config = add_command(commands, "config", "settings:show_list", "show, get and set settings")
    verbs = config.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "settings:show_list", "each value with its source (the default)")
    add_command(verbs, "reference", "settings:reference", "every setting and its meaning, as Markdown")
    get = add_command(verbs, "get", "settings:get", "print one value")
    put = add_command(verbs, "set", "settings:put", "store a value in your config.toml")
    unset = add_command(verbs, "unset", "settings:put", "remove a stored value")
    for command in (get, put, unset):
        command.add_argument("key", metavar="KEY")
    put.add_argument("value", metavar="VALUE", help="TOML, or else plain text")
    unset.set_defaults(value=None)
    for command in (put, unset):
        where = command.add_mutually_exclusive_group()
        add_switch(where, "--repo", "for this repository, on this machine")
        add_switch(where, "--project", "in the repository's .oxide.toml")

    doctor = add_command(commands, "doctor", "doctor:doctor", "check the setup; restore what an undo removed")
    add_switch(doctor, "--repair", "repair snapshots and agents' hooks, and list what cannot be")
    add_switch(doctor, "--removed", "list what undo and redo removed or overwrote")
    doctor.add_argument("--restore", default=None, metavar="ID", help="write back the files of one of those")
    doctor.add_argument(
        "--file", type=path_argument, default=None, metavar="PATH", help="with --restore, only this file"
    )

    worker = add_command(commands, "worker", "worker:status", "show or stop the background processes")
    verbs = worker.add_subparsers(title="commands", metavar="COMMAND")
    worker.set_defaults(json=False)
    for command in (worker, add_command(verbs, "status", "worker:status", "show them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON object")
    add_command(verbs, "stop", "worker:stop", "end them; a turn that is running goes on")

    add_command(
        commands, "context", "context:show", "list the instructions, skills and commands that are loaded"
    )
    add_command(commands, "watch", "app:open_watch", "show an attached agent's changes as it makes them")
    add_command(commands, "demo", "app:open_demo", "try the app on a throwaway repository, with no key")
    completion = add_command(commands, "completion", "settings:completion", "print a shell completion script")
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))


GROUPS = (
    _add_attach_commands,
    _add_task_commands,
    _add_session_commands,
    _add_mcp_commands,
    _add_setup_commands,
)
