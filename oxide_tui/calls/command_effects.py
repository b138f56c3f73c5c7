"""What a command line plainly says that it will write. This is evidence, and never a guarantee."""

import glob
import os
import re
from itertools import dropwhile, pairwise, takewhile

from msgspec import Struct, field

from oxide_tui.calls.expansion import expand
from oxide_tui.calls.shell_syntax import ShellLine
from oxide_tui.calls.spelling import real_path

_LONGEST_LINE = 100_000
_MOST_NAMED, _MOST_ENDANGERED = 200, 10_000
_DEEPEST_SHELL, _DEEPEST_LOOP, _MOST_ROUNDS = 3, 2, 20
_SHELLS = {"sh", "bash", "dash", "zsh"}
_WRAPPERS = {"sudo", "env", "command", "exec", "time", "timeout", "nice", "nohup", "xargs", "npx", "uvx"}
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("bundle", "exec"), ("python", "-m"), ("python3", "-m")}
# These only read the files that they name. A test that is edited while it runs is not the runner's work.
_READERS = {
    *("cat", "head", "tail", "less", "grep", "rg", "ls", "wc", "diff", "stat", "file", "echo", "printf"),
    *("sleep", "cd", "pwd", "true", "false", "test", "which", "sort", "uniq", "jq", "du", "tree"),
}
_CHECKERS = {"pytest", "unittest", "jest", "vitest", "mocha", "rspec", "mypy", "pyright", "pylint", "flake8"}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|sh|bash|zsh")
_DESTROYERS = {"rm", "rmdir", "unlink", "shred", "truncate", "mv", "tee", "gzip", "xz", "bzip2", "sqlite3"}
_COPIERS = {"cp", "rsync", "install", "ln"}  # which overwrite their last argument
_REMOVERS = {
    "rm",
    "unlink",
    "shred",
    "truncate",
    "dd",
}  # what these name is gone, and not merely moved or edited
_ERASING_SQL = re.compile(r"\b(drop|delete|update)\s", re.IGNORECASE)
_REMOVES_WHAT_IS_FOUND = re.compile(r"(?:-exec(?:dir)?|\|\s*xargs[^|;&]*)\s(?:rm|unlink|shred)\b")
_OUTPUT_OPTIONS = "-o", "-O", "--output"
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
    destroyed: list[str] = field(default_factory=list)  # those of them whose content is then nowhere else
    folders: list[str] = field(
        default_factory=list
    )  # where it runs a program that may write what it does not name
    git_verbs: list[str] = field(default_factory=list)
    runs_other_writers: bool = False

    @property
    def only_moves(self) -> bool:
        """Whether every file that it changes gets content that git already has."""
        return not self.runs_other_writers and not _MOVING_VERBS.isdisjoint(self.git_verbs)


def effects_of(command: str, folder: str) -> CommandEffects:
    effects = CommandEffects()
    _add_line(effects, command[:_LONGEST_LINE], folder, {"HOME": os.path.expanduser("~")}, 0)
    effects.named = list(dict.fromkeys(effects.named))[:_MOST_NAMED]
    if len(effects.endangered) > _MOST_ENDANGERED:  # so their folders are kept whole
        effects.endangered[_MOST_ENDANGERED:] = map(os.path.dirname, effects.endangered[_MOST_ENDANGERED:])
    effects.endangered = list(dict.fromkeys(effects.endangered))
    effects.destroyed = list(dict.fromkeys(effects.destroyed))
    return effects


def _add_line(effects: CommandEffects, text: str, folder: str, variables: dict[str, str], depth: int) -> None:
    line, done_until = ShellLine(text), 0
    earlier, outer = [folder], list[tuple[int, str]]()  # for `cd -` and `popd`; where each open subshell ends

    def values(*written: str) -> list[str]:
        return [value for each in written for value in expand(each, {"PWD": folder, **variables})]

    for node in sorted(line.nodes, key=lambda node: (node.start_byte, -node.end_byte)):
        while outer and node.start_byte >= outer[-1][0]:
            folder = outer.pop()[1]
        if node.start_byte < done_until:
            continue
        if node.type in ("subshell", "command_substitution"):
            outer.append((node.end_byte, folder))
        elif node.type in ("variable_assignment", "for_statement"):
            name = line.text(node.child_by_field_name("name") or node.child_by_field_name("variable") or node)
            given, body = (
                values(*map(line.text, node.children_by_field_name("value"))),
                node.child_by_field_name("body"),
            )
            variables[name] = "" if body else "".join(given[:1])
            if body and depth < _DEEPEST_LOOP and all(given) and given:
                done_until, script = body.end_byte, line.text(body)[len("do") : -len("done")]
                for value in _rounds(given, folder):
                    _add_line(effects, script, folder, {**variables, name: value}, depth + 1)
        elif node.type == "file_redirect" and (output := _OUTPUT.fullmatch(line.redirection(node))):
            _add_output(effects, values(output[1]), folder, appends=">>" in output[0][: output.start(1)])
        elif node.type == "command" and (
            words := _without_wrappers(values(*(w.written for w in line.words(node))))
        ):
            program, arguments = os.path.basename(words[0]), words[1:]
            if program == "popd" or words == ["cd", "-"]:
                folder = earlier.pop() if earlier else folder
            elif program in ("cd", "pushd") and arguments[-1:] not in ([], [""]):
                earlier.append(folder)
                folder = real_path(os.path.join(folder, arguments[-1]))
            elif program in _SHELLS and re.fullmatch(r"-\w*c", "".join(arguments[:1])) and arguments[1:]:
                script = arguments[1] if depth < _DEEPEST_SHELL else "?"
                _add_line(effects, script, folder, dict(variables), depth + 1)
            else:
                _add_command(effects, program, arguments, folder, line.text(node.parent or node))


def _rounds(words: list[str], folder: str) -> list[str]:
    """List the values of a loop's variable. For too many, the globs stand, and then one unknown value."""
    found = [name for word in words for name in glob.glob(word, root_dir=folder) or [word]]
    return found if len(found) <= _MOST_ROUNDS else [*words[:_MOST_ROUNDS], ""]


def _add_command(
    effects: CommandEffects, program: str, arguments: list[str], folder: str, around: str
) -> None:
    """Add a command that is no part of the shell. `around` is the text of its pipeline."""
    if program == "git":
        _add_git(effects, arguments, folder)
    elif program in _CHECKERS:
        effects.folders.append(folder)
    elif program not in _READERS or (program == "sort" and "-o" in arguments):
        if program == "find" and _REMOVES_WHAT_IS_FOUND.search(around):
            _add_paths(effects, [*takewhile(lambda word: word[:1] != "-", arguments)], folder, destroys=True)
        _add_program(effects, program, arguments, folder)


def _add_output(effects: CommandEffects, names: list[str], folder: str, *, appends: bool) -> None:
    if files := [name for name in names if not re.match("/dev/(?!shm/)", name)]:
        paths = _add_paths(effects, files, folder, destroys=True)
        effects.destroyed += [] if appends else filter(os.path.isfile, paths)
        effects.runs_other_writers = True


def _without_wrappers(words: list[str]) -> list[str]:
    while words and (words[0] in _WRAPPERS or tuple(words[:2]) in _RUNNERS):
        rest = words[1 if words[0] in _WRAPPERS else 2 :]
        words = list(dropwhile(lambda word: re.match(r"-|\w+=|\d+\w?$", word), rest))
    return words


def _add_git(effects: CommandEffects, arguments: list[str], folder: str) -> None:
    while arguments[1:] and arguments[0].startswith("-"):
        if arguments[0] == "-C":
            folder = real_path(os.path.join(folder, arguments[1]))
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    verb, rest = "".join(arguments[:1]), arguments[1:]
    if verb not in _READING_VERBS or (verb == "branch" and rest):
        effects.git_verbs.append(verb)
        effects.folders.append(folder)
        effects.runs_other_writers |= verb not in (*_MOVING_VERBS, "add", "commit", "branch", "tag")
    names = [word for word in rest if not word.startswith("-")]
    if verb == "clean":
        takes_ignored = any(re.fullmatch(r"-\w*[xX]\w*", word) for word in rest)
        letters = "".join(word for word in rest if re.fullmatch(r"-\w+", word))
        takes_repositories = letters.count("f") + rest.count("--force") > 1
        paths = _add_paths(
            effects, names or ["."] * (takes_ignored or takes_repositories), folder, destroys=True
        )
        is_partial = not takes_ignored or {"n", "e"} & set(letters) or {"--dry-run", "--exclude"} & set(rest)
        effects.destroyed += [] if is_partial else paths
    elif verb == "config" and "--global" in rest:
        files = map(os.path.expanduser, ("~/.gitconfig", "~/.config/git/config"))
        _add_paths(effects, list(map(real_path, filter(os.path.isfile, files))), folder, destroys=True)
    elif verb == "worktree" and names[:1] == ["remove"]:
        _add_paths(effects, names[1:], folder, destroys=True)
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
    destroys = program in (*_DESTROYERS, *_COPIERS, "dd", "chmod") or edits_in_place or "-delete" in arguments
    paths = _add_paths(effects, names, folder, destroys=destroys)
    outputs = [name for option, name in pairwise(arguments) if option in _OUTPUT_OPTIONS]
    effects.endangered += filter(os.path.isfile, _resolved(outputs, folder))
    if program in _REMOVERS or (program == "find" and len(arguments) == 2):
        effects.destroyed += paths
    elif program in ("cp", "install", "mv"):
        moved = [word for word in arguments[:-1] if program == "mv"]
        leaving = {found for path in _resolved(moved, folder) for found in glob.glob(path)}
        effects.destroyed += [path for path in paths if path not in leaving and os.path.isfile(path)]
    elif (program == "tee" and "-a" not in arguments) or (
        program == "sqlite3" and _ERASING_SQL.search(" ".join(arguments))
    ):
        effects.destroyed += paths
    if not (all(arguments) and arguments and program in (*_DESTROYERS, *_COPIERS, "mkdir", "touch")):
        effects.folders.append(folder)


def _add_paths(effects: CommandEffects, names: list[str], folder: str, *, destroys: bool) -> list[str]:
    """Add paths as they are written in `folder`, and return those that are endangered."""
    paths = _resolved(names, folder)
    endangered = [found for path in paths for found in glob.glob(path) or [path]] if destroys else []
    # A write goes through a symlink, as to a dotfile that is kept in another folder.
    targets = [real_path(path) for path in endangered if os.path.islink(path) and os.path.isfile(path)]
    effects.named += paths + targets
    effects.endangered += endangered + targets
    return endangered


def _resolved(names: list[str], folder: str) -> list[str]:
    paths = []
    for name in (name for name in names if name and len(name) < 1000 and "\0" not in name):
        above, last = os.path.split(os.path.normpath(os.path.join(folder, name)))
        path = os.path.join(real_path(above), last)
        paths.append(real_path(path) if name.endswith("/") else path)  # a slash follows a symlink
    return paths
