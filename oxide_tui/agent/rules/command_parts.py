"""Splits a command line into the parts that rules are matched against."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from tree_sitter import Node

from oxide_tui.calls.shell_syntax import ShellLine, ShellWord

_LONGEST_LINE = 100_000
_DEEPEST_SHELL = 4
_MOST_PROGRAMS = 50  # words of one command that are tried as the program that a wrapper starts
# These only arrange commands or spell words. Any other construct is a part, which a rule has to allow.
_INERT = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "comment"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group", "redirected_statement"),
    *("command_name", "word", "number", "string", "string_content", "raw_string", "concatenation"),
    *("simple_expansion", "variable_name", "special_variable_name", "file_descriptor", "ansi_c_string"),
    *("command_substitution", "process_substitution", "herestring_redirect"),
    *("heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"),
}
_HARMLESS = re.compile(r"\$\{\w+\}|\d*[<>]&\s*[\d-]|[\d&]*>>?\s*/dev/null|<\s*[\w.][\w./-]*")
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "rbash", "fish"}
# Programs that start another one, with how many plain arguments come before its name.
_WRAPPERS = {
    **dict.fromkeys(("sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nice"), 0),
    **dict.fromkeys(("nohup", "setsid", "stdbuf", "xargs", "find", "watch", "coproc", "ionice", "chrt"), 0),
    **dict.fromkeys(("busybox", "strace", "unshare", "taskset", "caffeinate"), 0),
    **dict.fromkeys(("flock", "chroot"), 1),
}
# These run text as code, or change what a name runs, in ways that are not followed here.
_NOT_FOLLOWED = re.compile(
    r"(?:alias|enable|fc|bind|su|runuser|script|parallel|coproc) .*|hash .*-\w*p.*"
    r"|flock .* (?:-c|--command) .*"
    r"|(?:mapfile|readarray|compgen|complete) .*-\w*[CFW].*|env (?:.* )?(?:-\w*S|--s).*",
    re.DOTALL,
)
# As a program's name, one of these means that the grammar missed a construct, as in `time { a; }`.
_KEYWORDS = {"!", "{", "}", "[[", "if", "then", "elif", "else", "fi", "do", "done", "esac", "function"}
_KEYWORDS |= {"for", "while", "until", "case", "select"}
_WRAPPERS_OWN = re.compile(r"-|\w+=|\d[\w.,]*\Z")  # an option, a variable or a number
_FROM_INPUT = ShellWord("", "", known=False)  # the arguments that xargs adds
# What these do lies in their arguments, so no wider rule than the exact words is offered.
_OPEN_ENDED = re.compile(
    r"python[\d.]*|node|ruby|perl|php|awk|sed|eval|source|\.|rm|mv|dd|chmod|curl|wget|git"
)
_RUNNERS = {"run", "exec", "-m"}


class CommandParts:
    """All that a command line may run, including what it hands to another shell."""

    def __init__(self, line: str) -> None:
        self.parts: list[str] = []  # each has to be allowed
        self.spellings = [line]  # any may be denied: also `rm x` for `sudo /bin/rm x`
        self.beginnings: list[str] = []  # of commands whose rest is not known: `git ` for `git $ACTION`
        self.understood = True
        self._add_line(line, 0)

    def _add_line(self, text: str, depth: int) -> None:
        if len(text) > _LONGEST_LINE or depth > _DEEPEST_SHELL or len(self.spellings) > _LONGEST_LINE:
            self.understood = False
            return
        line, parts = ShellLine(text), []
        self.understood &= line.is_exact
        for node in line.nodes:
            if node.type == "command":
                words = line.words(node)
                settings = [line.text(each) for each in node.children if each.type == "variable_assignment"]
                parts.append(" ".join([*settings, *(word.written for word in words)]))
                self._add_command(words, line.input_of(node), depth)
            elif _is_part(node, part := line.redirection(node)):
                parts.append(part)
        self.spellings += parts
        if not depth:
            self.parts = parts

    def _add_command(self, words: Sequence[ShellWord], given: str | None, depth: int) -> None:
        """Add a command's spellings, and any script that it runs. `given` is its input, if that is known."""
        if words and any(_program(each) == "xargs" for each in words):
            words, given = [*words, _FROM_INPUT], None
        for tried, start in enumerate(_program_places(words)):
            name, arguments = words[start], words[start + 1 :]
            if tried > _MOST_PROGRAMS or not _is_plain_name(name):
                self.understood = False
                return
            rest = [each.value if each.known else each.written for each in arguments if each.written]
            for spelled in {name.value, _program(name)}:
                self.spellings.append(" ".join([spelled, *rest]))
                if unknown := [n for n, each in enumerate(arguments) if not each.known]:
                    self.beginnings.append(
                        " ".join([spelled, *rest[: unknown[0]], arguments[unknown[0]].value])
                    )
            self.understood &= not _NOT_FOLLOWED.fullmatch(" ".join([_program(name), *rest]))
            script = _script_of(_program(name), arguments, given)
            if script is None:
                self.understood = False
            elif script:
                self._add_line(script, depth + 1)


def glob_to_offer(part: str) -> str:
    """Return the glob to offer as a rule for a part: its program and subcommand, with any arguments."""
    words = part.split(" ")
    kept = 2 if words[1:] and re.fullmatch(r"[a-z][a-z-]*|-m", words[1]) else 1
    kept += kept == 2 and words[1] in _RUNNERS
    last = words[:kept][-1].rpartition("/")[2]
    if not re.fullmatch(r"[\w./ -]+", head := " ".join(words[:kept])) or len(words) < kept:
        return part
    program = words[0].rpartition("/")[2]
    takes_anything = _OPEN_ENDED.fullmatch(last) or (
        program != "git" and kept < 3 and _OPEN_ENDED.fullmatch(program)
    )
    return part if takes_anything or {program, last} & {*_SHELLS, *_WRAPPERS, "trap"} else f"{head} *"


def _is_part(node: Node, text: str) -> bool:
    in_command = node.type == "variable_assignment" and node.parent and node.parent.type == "command"
    is_arithmetic = node.type == "compound_statement" and text.startswith("((")
    inert = node.type in _INERT and not is_arithmetic
    return node.is_named and not (inert or in_command or _HARMLESS.fullmatch(text))


def _program(word: ShellWord) -> str:
    return word.value.rpartition("/")[2]


def _is_plain_name(word: ShellWord) -> bool:
    """Whether it is known, before anything runs, which program the word names."""
    return word.known and word.written not in _KEYWORDS and not re.search(r"[*?]|\[.|\{\}", word.value)


def _program_places(words: Sequence[ShellWord]) -> Iterator[int]:
    """The index of each word that may be run as a program: the first, and whatever a wrapper starts."""
    wanted, after_option, is_find = 1, False, False  # how many more plain words may be the program
    for index, word in enumerate(words):
        if is_find and word.value in ("-exec", "-execdir", "-ok", "-okdir"):
            wanted, after_option = 1, False
        elif not wanted:
            continue
        elif index and word.value in ("-v", "-V") and words[index - 1].value == "command":
            return  # it only looks the name up
        elif index and (_WRAPPERS_OWN.match(word.value) or (after_option and word.value == "{}")):
            after_option = bool(re.fullmatch(r"-[A-Za-z]+|--[\w-]+", word.value))
        else:
            yield index
            if _program(word) == "find":
                wanted, is_find = 0, True
            elif _program(word) in _WRAPPERS:
                wanted = 1 + _WRAPPERS[_program(word)]
            elif not after_option:  # or it may be that option's value
                wanted -= 1
            after_option = False


def _script_of(program: str, arguments: Sequence[ShellWord], given: str | None) -> str | None:
    """Return the shell code that a program is given as text: empty if there is none, None if unknown."""
    if program in ("eval", "watch", "trap"):
        code = [*dropwhile(lambda word: re.fullmatch(r"-[\w-]*|[\d.]+", word.value), arguments)]
        code = code[:1] if program == "trap" else code
        return " ".join(word.value for word in code) if all(word.known for word in code) else None
    if program not in (*_SHELLS, "source", "."):
        return ""
    flags, remaining = "", iter(arguments)
    for word in remaining:
        if not word.known:
            return None
        if word.value in ("--version", "--help"):
            return ""
        if word.value.startswith(("-", "+")):
            flags += "" if word.value.startswith("--") else word.value
            if re.fullmatch(r"[-+]\w*[oO]\w*|--rcfile|--init-file", word.value):
                next(remaining, None)
        elif "c" in flags:
            return word.value
        elif "s" in flags or word.value == "/dev/stdin":
            break
        else:  # a script's file, which rules do not look into
            return None if re.match(r"/+(?:dev|proc)/", word.value) else ""
    return given
