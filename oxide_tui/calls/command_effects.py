"""What a command line plainly says that it will write. This is evidence, and never a guarantee."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice, pairwise, takewhile

from msgspec import Struct, field

from oxide_tui.base.litter import is_litter_folder
from oxide_tui.calls.expansion import expand
from oxide_tui.calls.mentioned_paths import paths_in
from oxide_tui.calls.shell_syntax import ShellLine
from oxide_tui.calls.spelling import real_path
from oxide_tui.calls.worktrees import REFLOGS, holds_home, root_around

_LONGEST_LINE = 100_000
_MOST_NAMED, _MOST_ENDANGERED = 200, 10_000
_DEEPEST_SHELL, _DEEPEST_LOOP, _MOST_ROUNDS = 3, 2, 20
_SHELLS = {"sh", "bash", "dash", "zsh"}
_WRAPPERS = {"sudo", "env", "command", "exec", "time", "timeout", "nice", "nohup", "xargs", "npx", "uvx"}
_RUNNERS = {("uv", "run"), ("poetry", "run"), ("bundle", "exec"), ("python", "-m"), ("python3", "-m")}
# These only read the files that they name. A test that is edited while it runs is not the runner's work.
_READERS = {
    *("cat", "head", "tail", "less", "grep", "rg", "ls", "wc", "diff", "stat", "file", "echo", "printf"),
    *("sleep", "cd", "pwd", "true", "false", "test", "which", "uniq", "jq", "du", "tree"),
    *("cut", "tr", "nl", "cmp", "date", "basename", "dirname", "realpath", "md5sum", "sha256sum"),
}
# These only read, unless an argument matches.
_READERS_UNLESS = {
    "sort": re.compile(r"^(-\w*o|--output)"),
    "sed": re.compile(r"^-(\w*[if]|-in-place|-file)|(^|[^a-z])[wWe] "),
    "awk": re.compile(r"^-[if]|[>|]|system"),
}
_CHECKERS = {"pytest", "unittest", "jest", "vitest", "mocha", "rspec", "mypy", "pyright", "pylint", "flake8"}
_INTERPRETERS = re.compile(r"python[\d.]*|node|ruby|sh|bash|zsh")
# Each replaces a file by one with its suffix, or without.
_COMPRESSORS = {
    "gzip": ".gz",
    "gunzip": ".gz",
    "xz": ".xz",
    "unxz": ".xz",
    "bzip2": ".bz2",
    "bunzip2": ".bz2",
}
_DESTROYERS = {"rm", "rmdir", "unlink", "shred", "truncate", "mv", "tee", "sqlite3", *_COMPRESSORS}
_COPIERS = {"cp", "rsync", "install", "ln"}  # which overwrite their last argument
# What these name is gone, and not merely moved or edited.
_REMOVERS = {"rm", "unlink", "shred", "truncate", "dd"}
_ERASING_SQL = re.compile(r"\b(drop|delete|update)\s", re.IGNORECASE)
_REMOVES_WHAT_IS_FOUND = re.compile(r"(?:-exec(?:dir)?|\|\s*xargs[^|;&]*)\s(?:rm|unlink|shred)\b")
_CHMODS_WHAT_IS_FOUND = re.compile(r"(?:-exec(?:dir)?|\|\s*xargs[^|;&]*)\schmod\b")
_OUTPUT_OPTIONS = "-o", "-O", "--output"
_MOVING_VERBS = {"pull", "merge", "rebase", "checkout", "switch", "restore", "reset", "stash", "cherry-pick"}
_READING_VERBS = {
    *("status", "log", "diff", "show", "blame"),
    *("fetch", "push", "branch", "rev-parse", "ls-files"),
}
_OUTPUT = re.compile(r"[\d&]*>[>|]?\s*(?![&\s])(.+)", re.DOTALL)


class CommandEffects(Struct):
    """Its paths are absolute, with no symlink above their last part."""

    named: list[str] = field(default_factory=list)  # files, folders and globs that it may write
    endangered: list[str] = field(default_factory=list)  # those that it removes or overwrites
    destroyed: list[str] = field(default_factory=list)  # those of them whose content is then nowhere else
    # Where it runs a program that may write what it does not name:
    folders: list[str] = field(default_factory=list)
    mentioned: list[str] = field(default_factory=list)  # whatever else such a program may be given
    git_verbs: list[str] = field(default_factory=list)
    runs_other_writers: bool = False
    runs_chmod: bool = False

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
    if effects.folders:
        effects.mentioned = [*effects.named, *paths_in(command[:_LONGEST_LINE], folder), *effects.folders]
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
        elif node.type == "command":
            words, place = _without_wrappers(values(*(w.written for w in line.words(node))), folder)
            if words[:1] == ["popd"] or words == ["cd", "-"]:
                folder = earlier.pop() if earlier else folder
            elif words[1:] and words[0] in ("cd", "pushd") and words[-1]:
                earlier.append(folder)
                folder = real_path(os.path.join(folder, words[-1]))
            elif words:
                _add_command(effects, words, place, variables, depth, line.text(node.parent or node))


def _script_of(program: str, arguments: list[str]) -> str:
    """Return the line that a shell or `eval` is given to run, if it can be read."""
    if program == "eval":
        return " ".join(arguments) if all(arguments) else ""
    is_given_one = program in _SHELLS and re.fullmatch(r"-\w*c", "".join(arguments[:1]))
    return "".join(arguments[1:2]) if is_given_one else ""


def _rounds(words: list[str], folder: str) -> list[str]:
    """List the values of a loop's variable. For too many, the globs stand, and then one unknown value."""
    found = [name for word in words for name in glob.glob(word, root_dir=folder) or [word]]
    return found if len(found) <= _MOST_ROUNDS else [*words[:_MOST_ROUNDS], ""]


def _add_command(
    effects: CommandEffects, words: list[str], folder: str, variables: dict[str, str], depth: int, around: str
) -> None:
    """Add a command that does not change the shell's folder. `around` is the text of its pipeline."""
    program, arguments = os.path.basename(words[0]), words[1:]
    if script := _script_of(program, arguments):
        _add_line(effects, script if depth < _DEEPEST_SHELL else "?", folder, dict(variables), depth + 1)
    elif program == "git":
        _add_git(effects, arguments, folder, variables)
    elif program in _CHECKERS:
        effects.folders.append(folder)
    elif not _only_reads(program, arguments):
        searched = [*takewhile(lambda word: word[:1] != "-", arguments)] if program == "find" else []
        if searched and _REMOVES_WHAT_IS_FOUND.search(around):
            _add_paths(effects, searched, folder, destroys=True)
        elif searched and _CHMODS_WHAT_IS_FOUND.search(around):
            _add_trees(effects, searched, folder)
        elif program == "chmod" and any(re.fullmatch(r"-\w*R\w*|--recursive", word) for word in arguments):
            _add_trees(effects, [word for word in arguments if word[:1] != "-"], folder)
        _add_program(effects, program, arguments, folder)


def _add_trees(effects: CommandEffects, names: list[str], folder: str) -> None:
    """Add each path under some folders by its name, since git has not kept its permissions."""
    tops = [top for top in _add_paths(effects, names, folder, destroys=True) if not holds_home(top)]
    effects.endangered += islice((path for top in tops for path in _paths_under(top)), _MOST_ENDANGERED)


def _paths_under(top: str) -> Iterator[str]:
    for place, folders, files in os.walk(top):
        folders[:] = (name for name in folders if name != ".git" and not is_litter_folder(f"{place}/{name}"))
        yield from (f"{place}/{name}" for name in (*folders, *files) if name != ".git")


def _only_reads(program: str, arguments: list[str]) -> bool:
    if writing := _READERS_UNLESS.get(program):
        return all(arguments) and not any(map(writing.search, arguments))
    return program in _READERS


def _add_output(effects: CommandEffects, names: list[str], folder: str, *, appends: bool) -> None:
    if files := [name for name in names if not re.match("/dev/(?!shm/)", name)]:
        paths = _add_paths(effects, files, folder, destroys=True)
        effects.destroyed += [] if appends else filter(os.path.isfile, paths)
        effects.runs_other_writers = True


def _without_wrappers(words: list[str], folder: str) -> tuple[list[str], str]:
    """Return the command that `sudo`, `env` and the like run, and the folder in which they do."""
    while words and (words[0] in _WRAPPERS or tuple(words[:2]) in _RUNNERS):
        rest = words[1 if words[0] in _WRAPPERS else 2 :]
        if words[0] in ("env", "uv") and rest[1:] and rest[0] in ("-C", "--chdir", "--directory"):
            folder, rest = real_path(os.path.join(folder, rest[1])), rest[2:]
        words = list(dropwhile(lambda word: re.match(r"-|\w+=|\d+\w?$", word), rest))
    return words, folder


def _add_git(effects: CommandEffects, arguments: list[str], folder: str, variables: dict[str, str]) -> None:
    places = {"--git-dir": variables.get("GIT_DIR"), "--work-tree": variables.get("GIT_WORK_TREE")}
    while arguments[1:] and arguments[0].startswith("-"):
        option, is_joined, value = arguments[0].partition("=")
        takes_next = not is_joined and option in ("-C", "-c", *places)
        value, arguments = arguments[1] if takes_next else value, arguments[1 + takes_next :]
        folder = real_path(os.path.join(folder, value)) if option == "-C" else folder
        places |= {option: value} if option in places else {}
    verb, rest = "".join(arguments[:1]), arguments[1:]
    if verb not in _READING_VERBS or (verb == "branch" and rest):
        effects.git_verbs.append(verb)
        effects.folders += [
            folder,
            *(each.removesuffix("/.git") for each in _resolved(places.values(), folder)),
        ]
        effects.runs_other_writers |= verb not in (*_MOVING_VERBS, "add", "commit", "branch", "tag")
    effects.endangered += _output_files(rest, folder)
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
    elif verb == "filter-repo" or (verb == "reflog" and names[:1] in (["expire"], ["delete"], ["drop"])):
        effects.endangered.append(f"{root_around(folder)}/{REFLOGS}")
    elif verb == "worktree" and names[:1] in (["remove"], ["move"]):
        _add_paths(effects, names[1:], folder, destroys=True)
    elif verb in ("rm", "mv", "checkout", "restore"):
        _add_paths(effects, names, folder, destroys=False)


def _add_program(effects: CommandEffects, program: str, arguments: list[str], folder: str) -> None:
    effects.runs_other_writers = True
    effects.runs_chmod |= program == "chmod" or "chmod" in arguments
    effects.git_verbs += [program] if program in ("gh", "jj", "glab") else []
    names = [word.rpartition("=")[2] for word in arguments if not word.startswith("-") or "=" in word]
    if _INTERPRETERS.fullmatch(program):
        names = names[1:]  # the script itself is only read
    edits_in_place = program in ("sed", "perl") and any(re.match(r"-\w*i", word) for word in arguments)
    if program in ("cp", "mv", "install", "ln") and arguments[:1] == ["-t"]:
        names = [*names[1:], *names[:1]]
    *sources, target = names or [""]
    if program in _COPIERS:
        replaces = program == "rsync" or any(re.fullmatch(r"-\w*T\w*", word) for word in arguments)
        is_folder = not replaces and os.path.isdir(os.path.join(folder, target))
        names = (
            [f"{target}/{os.path.basename(each.rstrip('/'))}" for each in sources] if is_folder else [target]
        )
    elif suffix := _COMPRESSORS.get(program):
        names += [
            each.removesuffix(suffix) if each.endswith(suffix) else each + suffix for each in names if each
        ]
    elif program == "dd":
        names = [word[3:] for word in arguments if word.startswith("of=")]
    elif program == "mv" and sources and os.path.isdir(os.path.join(folder, target)):
        names = [*sources, *(f"{target}/{os.path.basename(each.rstrip('/'))}" for each in sources)]
    destroys = program in (*_DESTROYERS, *_COPIERS, "dd", "chmod") or edits_in_place or "-delete" in arguments
    paths = _add_paths(effects, names, folder, destroys=destroys)
    effects.endangered += _output_files(arguments, folder)
    if program in _REMOVERS or (program == "find" and len(arguments) == 2):
        effects.destroyed += paths
    elif program in ("cp", "install", "mv"):
        moved = [word for word in sources if program == "mv"]
        leaving = {found for path in _resolved(moved, folder) for found in glob.glob(path)}
        effects.destroyed += [path for path in paths if path not in leaving and os.path.isfile(path)]
    elif (program == "tee" and "-a" not in arguments) or (
        program == "sqlite3" and _ERASING_SQL.search(" ".join(arguments))
    ):
        effects.destroyed += paths
    if not (all(arguments) and arguments and program in (*_DESTROYERS, *_COPIERS, "mkdir", "touch")):
        effects.folders.append(folder)


def _output_files(arguments: list[str], folder: str) -> list[str]:
    """List the files that an option such as `-o` would overwrite."""
    words = (part for word in arguments for part in (word.split("=", 1) if word[:2] == "--" else [word]))
    outputs = [name for option, name in pairwise(words) if option in _OUTPUT_OPTIONS]
    return list(filter(os.path.isfile, _resolved(outputs, folder)))


def _add_paths(effects: CommandEffects, names: list[str], folder: str, *, destroys: bool) -> list[str]:
    """Add paths as they are written in `folder`, and return those that are endangered."""
    paths = _resolved(names, folder)
    endangered = [found for path in paths for found in glob.glob(path) or [path]] if destroys else []
    # A write goes through a symlink, as to a dotfile that is kept in another folder.
    targets = [real_path(path) for path in endangered if os.path.islink(path) and os.path.isfile(path)]
    effects.named += paths + targets
    effects.endangered += endangered + targets
    return endangered


def _resolved(names: Iterable[str | None], folder: str) -> list[str]:
    paths = []
    for name in (name for name in names if name and len(name) < 1000 and "\0" not in name):
        above, last = os.path.split(os.path.normpath(os.path.join(folder, name)))
        path = os.path.join(real_path(above), last)
        paths.append(real_path(path) if name.endswith("/") else path)  # a slash follows a symlink
    return paths
