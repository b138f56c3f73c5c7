"""Putting arguments into a shell snippet so that they stay text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from oxide_tui.errors import UsageError

_STAND_IN = "ARGUMENT"
_PLAIN = re.compile(r"[\w./:@=+,%-]*")  # means nothing to a shell, wherever it stands
# Within these, quotes mean what they usually do.
_ORDINARY = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "do_group"),
    *("if_statement", "elif_clause", "else_clause", "for_statement", "while_statement", "case_statement"),
    *("case_item", "redirected_statement", "file_redirect", "herestring_redirect", "variable_assignment"),
    *("command", "command_name", "command_substitution", "process_substitution", "concatenation", "string"),
    *("test_command", "unary_expression", "binary_expression"),
}
# These read their words as code a second time, or have rules of their own for quotes.
_REREADS = re.compile(
    r"`|\(\(|\[\[.*\s-(eq|ne|[lg][te])\s|\b(eval|let)\s|\b(ba|da|z|k)?sh\s+(-\S+\s+)*-\w*c\b"
)


class ArgumentValue(NamedTuple):
    text: str
    words: str  # quoted, for where the snippet has no quotes around it


def shell_line(written: Sequence[str], values: Sequence[ArgumentValue], source: str) -> str:
    """Join the pieces of a shell snippet, with a safely quoted value in each gap.

    Raises `UsageError` where a value could be taken for code.
    """
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    outline = _STAND_IN.join(written)
    root = Parser(Language(tree_sitter_bash.language())).parse(outline.encode()).root_node
    line, start = written[0], len(written[0].encode())
    regular = not (root.has_error or _REREADS.search(outline))
    for value, following in zip(values, written[1:], strict=True):
        leaf = node = root.descendant_for_byte_range(start, start + len(_STAND_IN))
        ordinary = regular and not line.endswith(("\\", "$"))
        while node := node and node.parent:
            ordinary &= node.type in _ORDINARY
        match leaf.type if leaf and ordinary else "":
            case _ if _PLAIN.fullmatch(value.text):
                line += value.text
            case "word":
                line += value.words
            case "string_content":
                line += re.sub(r'[\\"$`]', r"\\\g<0>", value.text)
            case "raw_string":
                line += value.text.replace("'", "'\\''")
            case _:
                raise UsageError(
                    f"A snippet in {source} puts an argument where the shell could run it. Nothing was run. "
                    "Give one plain word, or move the argument in the snippet."
                )
        line += following
        start += len(_STAND_IN) + len(following.encode())
    return line
