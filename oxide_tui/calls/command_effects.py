"""What a command line plainly says that it will write. This is evidence, and never a guarantee."""

import glob
import os
import re
from itertools import dropwhile

from msgspec import Struct, field

from oxide_tui.calls.shell_syntax import ShellLine, ShellWord, read_word

_LONGEST_LINE = 100_000
_MOST_PATHS = 200
_DEEPEST_SHELL = 3
_SHELLS = {"sh", "bash", "dash", "zsh"}
_WRAPPERS = {"sudo", "env", "command", "exec", "time", "timeout", "nice", "nohup", "xargs", "npx", "uvx"}
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("bundle", "exec"), ("python", "-m"), ("python3", "-m")}
# These only read the files that they name. A test that is edited while it runs is not the runner's work.
_READERS = {
    *("cat", "head", "tail", "less", "grep", "rg", "ls", "wc", "diff", "stat", "file", "echo", "printf"),
    *("sleep", "cd", "pwd", "true", "false", "test", "which", "sort", "uniq", "jq", "du", "tree"),
    *("pytest", "unittest", "jest", "vitest", "mocha", "rspec", "mypy", "pyright", "pylint", "flake8"),
}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|sh|bash|zsh")
_DESTROYERS = {"rm", "rmdir", "unlink", "shred", "truncate", "mv", "tee", "gzip", "xz", "bzip2", "sqlite3"}
_COPIERS = {"cp", "rsync", "install", "ln"}  # which overwrite their last argument
_MOVING_VERBS = {"pull", "merge", "rebase", "checkout", "switch", "restore", "reset", "stash", "cherry-pick"}
_READING_VERBS = {
    "status",
    "log",
    "diff",
    "show",
    "fetch",
    "branch",
    "rev-parse",
    "ls-files",
    "blame",
    "push",
}
_OUTPUT = re.compile(r"[\d&]*>[>|]?\s*(?![&\s])(.+)", re.DOTALL)


class CommandEffects(Struct):
    """Its paths are absolute, with no symlink above their last part."""

    named: list[str] = field(default_factory=list)  # files, folders and globs that it may write
    endangered: list[str] = field(default_factory=list)  # those that it removes or overwrites
    folders: list[str] = field(default_factory=list)  # that it goes into, by `cd` or `git -C`
    git_verbs: list[str] = field(default_factory=list)
    runs_other_writers: bool = False

    @property
    def only_moves(self) -> bool:
        """Whether every file that it changes gets content that git already has."""
        return not self.runs_other_writers and not _MOVING_VERBS.isdisjoint(self.git_verbs)


def effects_of(command: str, folder: str) -> CommandEffects:
    effects = CommandEffects()
    _add_line(effects, command[:_LONGEST_LINE], folder, 0)
    effects.named = list(dict.fromkeys(effects.named))[:_MOST_PATHS]
    effects.endangered = list(dict.fromkeys(effects.endangered))[:_MOST_PATHS]
    return effects


def _add_line(effects: CommandEffects, text: str, folder: str, depth: int) -> None:
    line = ShellLine(text)
    for node in sorted(line.nodes, key=lambda node: node.start_byte):
        if node.type == "file_redirect" and (output := _OUTPUT.fullmatch(line.redirection(node))):
            if not output[1].startswith("/dev/"):
                _add_paths(effects, [_text(read_word(output[1]))], folder, destroys=True)
                effects.runs_other_writers = True
        elif node.type == "command" and (words := _without_wrappers([*map(_text, line.words(node))])):
            program, arguments = os.path.basename(words[0]), words[1:]
            if program in ("cd", "pushd") and arguments[-1:] not in ([], [""], ["-"]):
                effects.folders.append(folder := os.path.realpath(os.path.join(folder, arguments[-1])))
            elif program in _SHELLS and re.fullmatch(r"-\w*c", "".join(arguments[:1])) and arguments[1:]:
                _add_line(effects, arguments[1] if depth < _DEEPEST_SHELL else "?", folder, depth + 1)
            elif program == "git":
                _add_git(effects, arguments, folder)
            elif program not in _READERS:
                _add_program(effects, program, arguments, folder)


def _without_wrappers(words: list[str]) -> list[str]:
    while words and (words[0] in _WRAPPERS or tuple(words[:2]) in _RUNNERS):
        rest = words[1 if words[0] in _WRAPPERS else 2 :]
        words = list(dropwhile(lambda word: re.match(r"-|\w+=|\d+\w?$", word), rest))
    return words


def _add_git(effects: CommandEffects, arguments: list[str], folder: str) -> None:
    while arguments[1:] and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            effects.folders.append(folder := os.path.realpath(os.path.join(folder, arguments[1])))
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    verb, rest = "".join(arguments[:1]), arguments[1:]
    if verb not in _READING_VERBS or (verb == "branch" and rest):
        effects.git_verbs.append(verb)
        effects.runs_other_writers |= verb not in (*_MOVING_VERBS, "add", "commit", "branch", "tag")
    names = [word for word in rest if not word.startswith("-")]
    if verb == "clean":
        takes_ignored = any(re.fullmatch(r"-\w*[xX]\w*", word) for word in rest)
        _add_paths(effects, names or ["."] * takes_ignored, folder, destroys=True)
    elif verb in ("rm", "mv", "checkout", "restore"):
        _add_paths(effects, names, folder, destroys=False)


def _add_program(effects: CommandEffects, program: str, arguments: list[str], folder: str) -> None:
    effects.runs_other_writers = True
    effects.git_verbs += [program] if program in ("gh", "jj", "glab") else []
    names = [word.rpartition("=")[2] for word in arguments if not word.startswith("-") or "=" in word]
    if _INTERPRETERS.fullmatch(program):
        names = names[1:]  # the script itself is only read
    edits_in_place = program in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in arguments)
    if program in _COPIERS:
        *sources, target = names or [""]
        is_folder = program != "rsync" and os.path.isdir(os.path.join(folder, target))
        names = (
            [f"{target}/{os.path.basename(each.rstrip('/'))}" for each in sources] if is_folder else [target]
        )
    elif program == "dd":
        names = [word[3:] for word in arguments if word.startswith("of=")]
    elif program == "mv" and names[1:] and os.path.isdir(os.path.join(folder, names[-1])):
        names = [*names[:-1], *(f"{names[-1]}/{os.path.basename(each.rstrip('/'))}" for each in names[:-1])]
    destroys = program in (*_DESTROYERS, *_COPIERS, "dd") or edits_in_place or "-delete" in arguments
    _add_paths(effects, names, folder, destroys=destroys)


def _add_paths(effects: CommandEffects, names: list[str], folder: str, *, destroys: bool) -> None:
    for name in (name for name in names if name and len(name) < 1000 and "\0" not in name):
        above, last = os.path.split(os.path.normpath(os.path.join(folder, name)))
        path = os.path.join(os.path.realpath(above), last)
        effects.named.append(path)
        if destroys:
            effects.endangered += glob.glob(path) or [path]


def _text(word: ShellWord) -> str:
    """Return a word's value with the home folder filled in; empty where it holds any other variable."""
    if found := re.match(r'(~(?=/|$))|("?)\$(?:HOME\b|\{HOME\})', word.written):
        word = read_word((found[2] or "") + word.written[found.end() :])
        return os.path.expanduser("~") + word.value if word.known else ""
    return word.value if word.known else ""
