"""Reads a bash command line with tree-sitter, and checks that bash would read it the same way.

The grammar is made for editors and is often wrong without reporting an error. So everything that decides
where a command or a word ends is checked here against bash's own rules.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_bash
from msgspec import Struct
from tree_sitter import Language, Node, Parser

_ANSI_C = r"\$'(?:\\(?!x\{).|[^'\\])*+'"
_PIECE = re.compile(
    rf"""\\.|'[^']*'|{_ANSI_C}|\$?"(?:\\.|[^"\\$`]|\$(?=["\s/]))*+"|[^\s'"\\$`;&|<>()]|\$\Z""", re.DOTALL
)
# The grammar takes these for spaces, and bash for part of a word.
_FALSE_SPACE = re.compile(r"[^\S \t\n]|\S\\\n|\0|\ufeff")
# Bash runs a substitution in an array's index, even a quoted one, and in a value that it expands as a prompt.
_EXPANDED_LATER = re.compile(r"\w\[[^\]\n]{0,200}(?:`|\$\()|@P\}|\b(?:PS4|BASH_ENV|BASH_CMDS|BASH_ALIASES)\b")
_SINGLE_LINE = {"command", "declaration_command", "unset_command", "file_redirect", "herestring_redirect"}
_SINGLE_LINE |= {"redirected_statement", "variable_assignment", "variable_assignments", "negated_command"}
_SINGLE_WORD = {
    "concatenation",
    "simple_expansion",
    "command_name",
    "variable_assignment",
    "translated_string",
}
_REDIRECTS = {"file_redirect", "herestring_redirect", "heredoc_redirect"}
_ENDS_IN_COMMAND = {"list", "pipeline", "negated_command", "redirected_statement"}


class ShellWord(Struct, frozen=True):
    written: str
    value: str  # without its quotes; where it is not `known`, only the part before the first expansion
    known: bool  # false if it holds a variable, a substitution or a brace expansion


class ShellLine:
    """A parsed command line. Unless `is_exact`, bash may run something that the tree does not show."""

    def __init__(self, line: str) -> None:
        self._source = line.encode(errors="replace")
        # After `==`, the grammar takes the next word for an operand, even from the next line. `!=` is as
        # long, and is valid wherever `==` is.
        readable = re.sub(rb"(?<=\s)==", b"!=", self._source)
        readable = re.sub(rb"(?<= )-(?= +<<)", b"_", readable)  # it skips the dash in `python - <<END`
        root = Parser(Language(tree_sitter_bash.language())).parse(readable).root_node
        self.nodes = list(_walk(root))
        self._trailing: dict[Node, list[Node]] = {}  # the redirections that follow each command
        for node in self.nodes:
            if node.type == "redirected_statement":
                redirects = [each for each in node.children if each.type in _REDIRECTS]
                self._trailing.setdefault(_last_command(node), []).extend(redirects)
        self.is_exact = (
            not (root.has_error or _FALSE_SPACE.search(line) or _EXPANDED_LATER.search(line))
            and self._covers_everything()
            and all(map(self._is_read_rightly, self.nodes))
        )

    def text(self, node: Node) -> str:
        return self._between(node.start_byte, node.end_byte)

    def redirects(self, command: Node) -> list[Node]:
        own = [*command.children, *self._trailing.get(command, ())]
        within = [inner for each in own if each.type == "heredoc_redirect" for inner in each.children]
        return [each for each in (*own, *within) if each.type in _REDIRECTS]

    def words(self, command: Node) -> list[ShellWord]:
        """The program and its arguments, including those that follow a redirection."""
        nodes = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
        nodes += [word for redirect in self.redirects(command) for word in _words_after(redirect)]
        return [read_word(self.text(each)) for each in sorted(nodes, key=lambda node: node.start_byte)]

    def redirection(self, redirect: Node) -> str:
        """A redirection's text, without the command's arguments that follow it."""
        end = min((word.start_byte for word in _words_after(redirect)), default=redirect.end_byte)
        return self._between(redirect.start_byte, end).rstrip()

    def input_of(self, command: Node) -> str | None:
        """The here-document or here-string that is a command's only input, if its text is known."""
        inputs = [each for each in self.redirects(command) if re.match(r"\d*<|0>", self.text(each))]
        if len(inputs) != 1 or not self.text(redirect := inputs[0]).startswith("<<"):
            return None
        if redirect.type == "herestring_redirect":
            word = read_word(self.text(redirect.children[-1]))
            return word.value if word.known else None
        delimiter, body = _child(redirect, "heredoc_start"), _child(redirect, "heredoc_body")
        if not (delimiter and body) or "<<" in self.text(body):
            return None
        is_literal = _is_quoted(self.text(delimiter)) or not re.search(r"[$`\\]", self.text(body))
        return self.text(body) if is_literal else None

    def _between(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")

    def _covers_everything(self) -> bool:
        """Whether the grammar skipped nothing but spaces."""
        read = 0
        for node in self.nodes:
            if not node.children or node.type == "heredoc_body":
                if self._between(read, node.start_byte).replace("\\\n", "").strip():
                    return False
                read = max(read, node.end_byte)
        return not self._source[read:].strip()

    def _is_read_rightly(self, node: Node) -> bool:
        gaps = [self._between(one.end_byte, other.start_byte) for one, other in pairwise(node.children)]
        if node.type in _SINGLE_WORD and any(gaps):
            return False
        if node.type in _SINGLE_LINE and not self._has_right_words(node, gaps):
            return False
        if node.type == "heredoc_redirect":
            return self._is_right_heredoc(node)
        return bool(node.children) or not self._hides_something(node)

    def _has_right_words(self, node: Node, gaps: list[str]) -> bool:
        """Whether a command or a redirection stays on its line, and is split only where bash splits it."""
        if any("\n" in gap.replace("\\\n", "") for gap in gaps):
            return False
        if node.type == "command" and any(each.type in ("==", "=~", "regex") for each in node.children):
            return False
        for (one, other), gap in zip(pairwise(node.children), gaps, strict=True):
            is_operator = one.type == "file_descriptor" or not (one.is_named or one.type == "$")
            if not (gap or is_operator or node.type == "variable_assignment"):
                # Digits or `{name}` right before a redirection belong to it, and are no argument.
                is_descriptor = re.search(r"(?:\A|\s)(?:\d+|\{\w+\})\Z", self.text(one))
                if is_descriptor or not re.match(r"[<>](?!\()|&>", self.text(other)):
                    return False
        if node.type == "redirected_statement" and _last_command(node).type != "command":
            return not any(map(_words_after, node.children))
        return True

    def _is_right_heredoc(self, redirect: Node) -> bool:
        """Whether a here-document starts and ends on the lines where bash has it start and end."""
        start, body, end = (_child(redirect, f"heredoc_{part}") for part in ("start", "body", "end"))
        if not (start and body and end):
            return False
        written = self.text(start)
        if not re.fullmatch(r"""\\?[\w.-]+|'[\w. -]+'|"[\w. -]+\"""", written):
            return False
        first_line, _, rest = self._between(start.end_byte, len(self._source)).partition("\n")
        before_body = self._between(start.end_byte, body.start_byte)
        if before_body.rstrip() != first_line.rstrip() or re.match(r"[^\s|&;<>]", first_line):
            return False
        if "<<" in first_line or first_line.endswith("\\"):
            return False
        tabs = r"\t*" * self.text(redirect).lstrip("0123456789").startswith("<<-")
        delimiter = re.search(rf"^{tabs}{re.escape(read_word(written).value)}$", rest, re.MULTILINE)
        if not delimiter or rest[delimiter.end() :] != self._between(end.end_byte, len(self._source)):
            return False
        return _is_quoted(written) or not re.search(r"`|\$[(\[]|\\\n", rest[: delimiter.start()])

    def _hides_something(self, leaf: Node) -> bool:
        """Whether bash would find a command or a word's end in what the grammar takes for plain text."""
        text = self.text(leaf)
        match leaf.type:
            case "`":  # a backslash, a quote or a comment means something else between backticks
                return bool(leaf.parent and re.search(r"[\\'#`]|<<", self.text(leaf.parent).lstrip()[1:-1]))
            case "comment":
                before = self._between(max(leaf.start_byte - 2, 0), leaf.start_byte)
                return bool(re.search(r"(?:[^\s;&|(]|\\.)\Z", before))  # one starts only where a word could
            case "ansi_c_string":
                return not re.fullmatch(_ANSI_C, text, re.DOTALL) or _is_in_double_quotes(leaf)
            case "raw_string":
                return _is_in_double_quotes(leaf)
            case "heredoc_start" | "heredoc_body" | "heredoc_content" | "heredoc_end":
                return False
            case "file_descriptor":
                return not text.isdigit()
            case "word" if leaf.parent and leaf.parent.type != "expansion":
                return bool(re.search(r"""[\s'"`;&|<>()\\]|\$[\[{]""", re.sub(r"\\.", "", text)))
        if not leaf.is_named:
            return text != text.strip() and leaf.type != '"' and bool(text.strip())
        signs = r"`|\$[(\[]" if leaf.type == "string_content" else r"`|\$[(\[]|[<>]\("
        return bool(re.search(signs, re.sub(r"\\.", "", text)))


def read_word(written: str) -> ShellWord:
    """What bash makes of one word, as far as that can be told without running anything."""
    value, unquoted, at = "", "", 0
    while piece := _PIECE.match(written, at):
        value += _unquoted(piece[0])
        unquoted += piece[0] if len(piece[0]) == 1 else "_"
        at = piece.end()
    if "{" in unquoted and re.search(r",|\.\.", unquoted.partition("{")[2].rpartition("}")[0]):
        return ShellWord(written, value.partition("{")[0], known=False)
    return ShellWord(written, value, known=at == len(written))


def _unquoted(piece: str) -> str:
    if len(piece) == 1:
        return piece
    if piece[0] == "\\":
        return piece[1].strip("\n")
    if piece[0] == "'":
        return piece[1:-1]
    if piece.startswith("$'"):
        escape = r"\\(?:[0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8}|c.|.)"
        return re.sub(escape, _escaped, piece[2:-1]).partition("\0")[0]
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", piece.removeprefix("$")[1:-1])


def _escaped(escape: re.Match[str]) -> str:
    """The character that an escape in `$'…'` stands for."""
    kind, rest = escape[0][1], escape[0][2:]
    if kind in "01234567":
        return chr(int(kind + rest, 8) % 256)
    if rest:
        return chr(ord(rest) % 32 if kind == "c" else min(int(rest, 16), 0x10FFFF))
    if kind in "abfnrtv":
        return codecs.decode(escape[0], "unicode_escape")
    return "\x1b" if kind in "eE" else kind if kind in "\\'\"?" else escape[0]


def _walk(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _child(node: Node, kind: str) -> Node | None:
    return next((each for each in node.children if each.type == kind), None)


def _last_command(statement: Node) -> Node:
    """The grammar hangs the redirection in `a && b >file` on the whole list, where bash gives it to `b`."""
    while statement.type in _ENDS_IN_COMMAND and (
        inner := [each for each in statement.named_children if each.type not in _REDIRECTS]
    ):
        statement = inner[-1]
    return statement


def _words_after(redirect: Node) -> list[Node]:
    """The grammar takes the arguments that follow a redirection for part of it."""
    if redirect.type not in _REDIRECTS:
        return []
    closes = any(each.type in (">&-", "<&-") for each in redirect.children)
    targets = redirect.children_by_field_name("destination")
    return [*targets[0 if closes else 1 :], *redirect.children_by_field_name("argument")]


def _is_quoted(delimiter: str) -> bool:
    return delimiter[:1] in ("'", '"', "\\")


def _is_in_double_quotes(node: Node) -> bool:
    """Single quotes protect nothing there, as in `"${x:-'$(run)'}"`, nor in arithmetic."""
    parent = node.parent
    while parent and parent.type not in ("command", "string", "arithmetic_expansion", "subscript"):
        parent = parent.parent
    return bool(parent and parent.type != "command")
