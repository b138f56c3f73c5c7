"""A command line as the parts that rules are matched against."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_LONGEST_LINE = 100_000
_DEEPEST_SHELL = 4
_WRAPPED_WITHIN = 12  # words from a wrapper to the program that it starts
# These only arrange commands or spell words. Any other construct is a part, which a rule has to allow.
_INERT = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "comment"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group", "redirected_statement"),
    *("command_name", "word", "number", "string", "string_content", "raw_string", "concatenation"),
    *("simple_expansion", "variable_name", "special_variable_name", "file_descriptor"),
    *("command_substitution", "process_substitution", "herestring_redirect"),
    *("heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"),
}
_HARMLESS = re.compile(r"\$\{\w+\}|\d*[<>]&\s*[\d-]|[\d&]*>>?\s*/dev/null|<\s*[\w.][\w./-]*")
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_WRAPPERS = {
    *("sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nice", "nohup", "setsid"),
    *("stdbuf", "xargs", "find", "watch", "coproc"),
}
# What these do lies in their arguments, so no wider rule than the exact words is offered.
_OPEN_ENDED = re.compile(
    r"python[\d.]*|node|ruby|perl|php|awk|sed|eval|source|\.|rm|mv|dd|chmod|curl|wget|git"
)
_RUNNERS = {"run", "exec", "-m"}


@dataclass
class Parsed:
    parts: list[str] = field(default_factory=list)  # each has to be allowed
    spellings: list[str] = field(default_factory=list)  # any may be denied: also `rm x` for `sudo /bin/rm x`
    understood: bool = True


def parse(line: str, depth: int = 0) -> Parsed:
    if len(line) > _LONGEST_LINE or depth > _DEEPEST_SHELL:
        return Parsed(spellings=[line], understood=False)
    source = line.encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    # The grammar takes these for spaces, and bash for part of a word.
    parsed = Parsed(understood=not (root.has_error or re.search(r"[^\S \t\n]|\S\\\n", line)))
    read = 0
    for node in _walk(root):
        if node.type == "command":
            _add_command(node, parsed, depth)
        elif _is_part(node):
            parsed.parts.append(_text(node))
        if not node.children or node.type == "heredoc_body":
            skipped = source[read : node.start_byte].replace(b"\\\n", b"").strip()
            parsed.understood &= not (skipped or _hides_command(node))
            read = max(read, node.end_byte)
    parsed.understood &= not source[read:].strip()
    parsed.spellings += parsed.parts
    return parsed


def widened(part: str) -> str:
    """The glob to offer for a part: its program and subcommand, with any arguments."""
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
    return part if takes_anything or {program, last} & (_SHELLS | _WRAPPERS) else f"{head} *"


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _is_part(node: Node) -> bool:
    in_command = node.type == "variable_assignment" and node.parent and node.parent.type == "command"
    is_arithmetic = node.type == "compound_statement" and _text(node).startswith("((")
    inert = node.type in _INERT and not is_arithmetic
    return node.is_named and not (inert or in_command or _HARMLESS.fullmatch(_text(node)))


def _hides_command(leaf: Node) -> bool:
    """Whether bash would run something in what the grammar takes for plain text."""
    text = _text(leaf)
    if leaf.type == "heredoc_body" and leaf.parent:
        quoted = any(
            each.type == "heredoc_start" and _text(each)[0] in "'\"\\" for each in leaf.parent.children
        )
        return not quoted and bool(re.search(r"`|\$[(\[]", text))
    if leaf.type == "`":  # a backslash, a quote or a comment means something else between backticks
        return bool(leaf.parent and re.search(r"[\\'#]|`", _text(leaf.parent).lstrip()[1:-1]))
    if leaf.type == "comment":
        before = leaf.prev_sibling
        return bool(before and before.end_byte == leaf.start_byte and before.is_named)
    is_plain = leaf.is_named and leaf.type not in ("raw_string", "ansi_c_string")
    signs = r"`|\$[(\[]|\n" if leaf.type == "word" else r"`|\$[(\[]"
    return is_plain and bool(re.search(signs, re.sub(r"\\.", "", text)))


def _unquoted(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)


def _add_command(node: Node, parsed: Parsed, depth: int) -> None:
    settings = [_text(each) for each in node.children if each.type == "variable_assignment"]
    nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    if node.parent and node.parent.type == "redirected_statement":
        # The grammar gives the arguments that follow a redirection to it.
        for redirect in node.parent.children_by_field_name("redirect"):
            nodes += redirect.children_by_field_name("destination")[1:]
            nodes += redirect.children_by_field_name("argument")
    parsed.parts.append(" ".join([*settings, *map(_text, nodes)]))
    words = [_unquoted(each) for each in nodes]
    if not words:
        return
    parsed.understood &= not re.search(r"[$`*?{]|\[.", words[0])  # the program is not known until it runs
    wraps = words[0].rpartition("/")[2] in _WRAPPERS
    for start in range(min(len(words), _WRAPPED_WITHIN) if wraps else 1):
        program, arguments = words[start].rpartition("/")[2], words[start + 1 :]
        parsed.spellings += [" ".join(words[start:]), " ".join([program, *arguments])]
        flag = next((n for n, word in enumerate(arguments) if re.fullmatch(r"-[a-z]*c[a-z]*", word)), None)
        if program == "eval" or (program in _SHELLS and flag is not None):
            script = arguments if flag is None or program == "eval" else arguments[flag + 1 : flag + 2]
            inner = parse(" ".join(script), depth + 1 + (_DEEPEST_SHELL // 2 if start else 0))
            parsed.spellings += inner.spellings
            parsed.understood &= inner.understood
