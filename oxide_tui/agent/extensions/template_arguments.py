"""Fills in a template with the typed arguments, giving prose, files to attach and commands to run."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Literal, NamedTuple

from msgspec.structs import replace

from oxide_tui.agent.extensions.shell_quoting import ArgumentValue, shell_line
from oxide_tui.agent.extensions.templates import PromptTemplate
from oxide_tui.errors import UsageError

_MOST_FILLED_IN = 1_000_000
_MOST_BRACED = 200
_WORD = re.compile(r"""(?<!\S)"([^"]*)"(?!\S)|(?<!\S)'([^']*)'(?!\S)|(\S+)""")
_OWN_DOLLAR = "\ufdd0"  # Unicode keeps this one for a program's private use
_FENCED = re.compile(r"^[ \t>]*(```++|~~~++)[^`\n]*+$.*?(?:^[ \t>]*\1|\Z)", re.DOTALL | re.MULTILINE)
_AWK_PROGRAM = re.compile(
    r"""(\b[gmn]?awk(?: +(?:-[Fv] *)(?:'[^'\n]*'|"[^"\n]*"|[^\s'"])+){0,9} +)('[^']{0,2000}')"""
)
_SNIPPET = {
    ".claude": re.compile(r"(?<!\S)!`([^`]+)`|^```![ \t]*\n((?:(?!```).*\n)+)```", re.MULTILINE),
    ".opencode": re.compile(r"!`([^`]+)`"),
}


class TemplatePart(NamedTuple):
    kind: Literal["prose", "shell", "file"]
    text: str


def fill_template(template: PromptTemplate, line: str, variables: Mapping[str, str]) -> list[TemplatePart]:
    """Fill in a template with the arguments in `line`, and return its parts.

    The template is split first, so that nothing in an argument is taken for its syntax.
    """
    template = replace(template, body=_with_own_dollars_marked(template))
    typed = "".join(line.split(maxsplit=1)[1:]).strip()
    values = _arguments(template, typed)
    is_used, braced = _pattern(values).search(template.body), _braced(template.body, values)
    values |= braced
    if sum(len(values[each].text) for each in _pattern(values).findall(template.body)) > _MOST_FILLED_IN:
        raise UsageError(f"/{template.name} comes to over {_MOST_FILLED_IN:,} characters. Give it less.")
    if template.agent == ".claude":
        values |= {f"${{{name}}}": ArgumentValue(text, shlex.quote(text)) for name, text in variables.items()}
    pattern, parts = _pattern(values), []
    for kind, text in _gemini_parts(template) if template.agent == ".gemini" else _parts(template):
        pieces = pattern.split(text)  # every other one is a placeholder
        pieces[::2] = (each.replace(_OWN_DOLLAR, "$") for each in pieces[::2])
        if kind == "shell":
            text = shell_line(pieces[::2], [values[each] for each in pieces[1::2]], template.source)
        else:
            pieces[::2] = (re.sub(r"\\(?=\$(?:\d|ARGUMENTS))", "", each) for each in pieces[::2])
            pieces[1::2] = (each if each in braced else values[each].text for each in pieces[1::2])
            text = "".join(pieces)
        parts.append(TemplatePart(kind, text))
    if typed and not is_used:
        ending = {".claude": f"ARGUMENTS: {typed}", ".gemini": line}.get(template.agent, typed)
        parts.append(TemplatePart("prose", f"\n\n{ending}"))
    return parts


def _with_own_dollars_marked(template: PromptTemplate) -> str:
    """Return the body, marking the `$` of each `$1` that belongs to a skill's code or an awk program."""

    def marked(code: str) -> str:
        return re.sub(r"(?<!\\)\$(?=\{?\d)", _OWN_DOLLAR, code)

    def marked_unless_snippet(fence: re.Match[str]) -> str:
        return fence[0] if fence[0].startswith("```!") else marked(fence[0])

    body = _AWK_PROGRAM.sub(lambda found: found[1] + marked(found[2]), template.body)
    return _FENCED.sub(marked_unless_snippet, body) if template.kind == "skill" else body


def _arguments(template: PromptTemplate, typed: str) -> dict[str, ArgumentValue]:
    """Map each placeholder to its value. One that is left out stays as written, like a price or `$2`."""
    if template.agent == ".gemini":
        return {"{{args}}": ArgumentValue(typed, shlex.quote(typed) if typed else "")}
    words = ["".join(groups) for groups in _WORD.findall(typed)]

    def span(start: int, end: int | None) -> ArgumentValue:
        return ArgumentValue(" ".join(words[start:end]), shlex.join(words[start:end]))

    values = {"$ARGUMENTS": ArgumentValue(typed, shlex.join(words))}
    numbers = {int(each) for each in re.findall(r"\$(?:ARGUMENTS\[|\{)?(\d{1,3})\b", template.body)}
    if template.agent == ".opencode":  # its highest number takes the rest of the line
        return values | {f"${n}": span(n - 1, None if n == max(numbers) else n) for n in numbers if n}
    # Claude Code once counted from 1 and now counts from 0. Files of both kinds are about.
    first = 0 if template.parameters or re.search(r"(?<!\\)\$0(?!\.?\w)|\$ARGUMENTS\[", template.body) else 1
    values |= {f"${name}": span(n, n + 1) for n, name in enumerate(template.parameters)}
    values |= {f"$ARGUMENTS[{n}]": span(n, n + 1) for n in numbers}
    return values | {f"${n}": span(n - first, n - first + 1) for n in numbers if 0 <= n - first < len(words)}


def _braced(body: str, values: Mapping[str, ArgumentValue]) -> dict[str, ArgumentValue]:
    """Map placeholders such as `${1:-main}` to values, for shell snippets.

    One with no argument is left out, so the shell uses its default.
    """
    found = islice(re.finditer(r"\$\{(ARGUMENTS|\d{1,3})(?::-[^{}\n]{0,200})?\}", body), _MOST_BRACED)
    return {each[0]: value for each in found if (value := values.get(f"${each[1]}")) and value.text}


def _pattern(values: Mapping[str, ArgumentValue]) -> re.Pattern[str]:
    def ending(name: str) -> str:
        return r"(?![A-Za-z\d]|\.\d)" if name[-1].isdigit() else r"(?![A-Za-z\d])" * name[-1].isalpha()

    longest_first = sorted(values, key=len, reverse=True)
    return re.compile(rf"(?<!\\)({'|'.join(re.escape(name) + ending(name) for name in longest_first)})")


def _parts(template: PromptTemplate) -> Iterator[TemplatePart]:
    read = 0
    for found in _SNIPPET[template.agent].finditer(template.body):
        yield TemplatePart("prose", template.body[read : found.start()])
        yield TemplatePart("shell", found[found.lastindex or 0].strip())
        read = found.end()
    yield TemplatePart("prose", template.body[read:])


def _gemini_parts(template: PromptTemplate) -> Iterator[TemplatePart]:
    """Split a Gemini command at `!{command}` and `@{path}`, each of which ends where its braces balance."""
    body, read, opened, depth = template.body, 0, 0, 0
    for brace in re.finditer(r"[!@]?\{|\}", body):
        if depth:
            depth += -1 if brace[0] == "}" else 1
            if not depth:
                yield TemplatePart("prose", body[read:opened])
                yield TemplatePart(
                    "shell" if body[opened] == "!" else "file", body[opened + 2 : brace.start()].strip()
                )
                read = brace.end()
        elif len(brace[0]) == 2:
            opened, depth = brace.start(), 1
    if depth:
        raise UsageError(
            f"In {template.source}, `{body[opened : opened + 2]}` is never closed. Add the brace."
        )
    yield TemplatePart("prose", body[read:])
