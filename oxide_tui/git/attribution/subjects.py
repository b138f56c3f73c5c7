"""Commit subjects with no model: from the prompt, the closing reply or the files, in the log's style."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath

from msgspec import Struct

from oxide_tui.base.text import one_line, visible_name
from oxide_tui.git.attribution.message import DIRTY_FALLBACK, LONGEST_SUBJECT, claims, safe_line
from oxide_tui.git.plumbing.trees import Sides, log
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import mask

_COMMITS_READ, _EXAMPLES, _FEWEST_EXAMPLES = 200, 20, 3
# The verbs that say what a change does, under the Conventional Commits type that each suggests.
_VERBS = {
    "feat": "add create implement introduce support allow enable make build write let show print expose "
    "accept include extend provide generate give return use teach offer display log check validate "
    "warn require set change update switch convert replace raise lower increase reduce double limit "
    "sort skip cache read parse remove delete drop disable hide deprecate turn put keep pass save load "
    "send store wire hook reject retry",
    "fix": "fix repair correct mend handle prevent avoid resolve guard catch stop escape restore",
    "refactor": "refactor rename move extract simplify split merge inline rewrite rework reorder restructure "
    "clean tidy reorganize migrate port wrap annotate shorten",
    "style": "format reformat indent align",
    "perf": "optimize optimise speed",
    "docs": "document describe explain mention clarify reword translate note",
    "test": "test cover",
    "chore": "bump upgrade downgrade pin configure ignore improve adjust tweak edit modify",
    "revert": "revert",
}
_TYPE_OF = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
_IRREGULAR = {"made": "make", "built": "build", "wrote": "write", "written": "write", "rewrote": "rewrite"}
_IRREGULAR |= {"rewritten": "rewrite", "gave": "give", "kept": "keep", "hid": "hide", "caught": "catch"}
_PREAMBLE = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|no|great|good|nice|perfect|thanks|done|all done|sure|now|next|then|also|and|"
    r"so|please|just|finally|first|oops|actually|hey|go ahead and|let['’]?s|"
    r"(?:can|could|would|will) (?:you|we)|"
    r"i(?:['’]d| would) like (?:you )?to|(?:i|we) (?:want|need) (?:you )?to|(?:we|you) should|"
    r"i(?:['’]ve| have)?|successfully)\b[\s,.!:—–-]*)+",
    re.IGNORECASE,
)
# A request made of only these words refers to something that was said before.
_VAGUE = re.compile(
    r"(?:(?:it|that|this|these|those|them|the|a|an|so|all|both|same|other|one|rest|again|too|up|out|now|please|"
    r"things?|changes?|edits?|fix(?:es)?|bugs?|issues?|errors?|problems?|typos?|plan|requested|work|better|we|"
    r"you|i|as|for|me|to|discussed|said|suggested|proposed|mentioned|above|(?=\w*\d)[a-z0-9]{6}|turn)\b\W*)*",
    re.IGNORECASE,
)
# A word before an article is most likely a verb, unless it is one of these or asks for no change.
_COMMAND = re.compile(
    r"(?i)(?!(?:is|are|was|were|do|does|did|has|have|why|how|what|where|when|if|in|on|at|to|of|for|from|with|"
    r"about|after|before|but|or|as|not|only|maybe|run|rerun|try|see|tell|find|review|commit|push|finish)\b)"
    r"[a-z]+ (?:the|an?|all|each|every) "
)
# A question, talk between two people, or a command line.
_CHAT = re.compile(
    r"(?i)^(?:what|why|how|where|is|are|do|does|did|should)\b|\b(?:i|you|we|me|my|your)\b|\s--?\w|[|<>&$]"
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)[.!?:;](?:\s+|$)|[。！？\n]|\s[—–-]\s")
_CLAUSE_END = re.compile(r",\s|\s\(|\s(?:and|but|so|because|which|that|when|with|instead|by|for)\s")
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\(.*?\))?!?: +"
)
_AREA = re.compile(r"[\w./-]+: +")
_DEFINITION = re.compile(
    r"^[ \t]*(?:(?:export|default|pub|async|public|static)\s+)*"
    r"(?:def|class|function|func|fn|struct|enum|interface|trait|type)\s+([A-Za-z]\w{3,})"
    r"|^(?:(?:export|pub|const|static)\s+)*([A-Z][A-Z0-9_]{3,})\s*[:=]",
    re.MULTILINE,
)
_TEST = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__)/|(?:^|/)test_[^/]*$|[._](?:test|spec)\.\w+$")
_DOC = re.compile(r"(?:^|/)docs?/|\.(?:md|rst|adoc)$|(?:^|/)(?:README|CHANGE|NEWS)[^/]*$")


class SubjectStyle(Struct, frozen=True):
    """How the people of a repository write subjects. With too few to tell, there are no examples."""

    examples: tuple[str, ...] = ()
    is_conventional: bool = False  # "feat: add a cache"
    names_area: bool = False  # "loader: add a cache"
    is_capitalized: bool | None = None
    has_full_stop: bool = False


class FileSummary(Struct, frozen=True):
    """What a commit does to one file."""

    path: str
    status: str  # as in `FileDiff`
    new_names: Sequence[str] = ()  # of the functions and types that it defines
    old_path: str = ""


def read_style(worktree: Worktree) -> SubjectStyle:
    """Learn the style from the newest commits, less those that oxide wrote the subjects of."""
    head = worktree.head().commit
    return worktree.remember("subject style", head, lambda: _style_below(worktree, head))


def _style_below(worktree: Worktree, head: str | None) -> SubjectStyle:
    commits = log(worktree, "--no-merges", f"--max-count={_COMMITS_READ}", head, "--") if head else []
    ours = worktree.journal.makers([commit.id for commit in commits])
    theirs = (c for c in commits if c.id not in ours and not claims(c.author, c.message).by_ai)
    subjects = (safe_line(commit.subject, 100) for commit in theirs if commit.subject != DIRTY_FALLBACK)
    return style_of([each for each in subjects if each and not each.startswith('Revert "')][:_EXAMPLES])


def style_of(subjects: Sequence[str]) -> SubjectStyle:
    if len(subjects) < _FEWEST_EXAMPLES:
        return SubjectStyle()

    def mostly(found: Iterator[object]) -> bool:
        return 2 * sum(map(bool, found)) > len(subjects)

    is_conventional = mostly(map(_CONVENTIONAL.match, subjects))
    names_area = not is_conventional and mostly(map(_AREA.match, subjects))
    prefix = _CONVENTIONAL if is_conventional else _AREA
    bare = [each[found.end() :] if (found := prefix.match(each)) else each for each in subjects]
    is_capitalized = mostly(each[:1].isupper() for each in bare)
    has_full_stop = mostly(each.endswith(".") for each in bare)
    return SubjectStyle(tuple(subjects), is_conventional, names_area, is_capitalized, has_full_stop)


def subject_for(turns: Sequence[TurnInfo], files: Sequence[FileSummary], style: SubjectStyle) -> str:
    """Return a commit subject for some turns. The first began the work, and the others only reworked it."""
    first = turns[:1]
    asked = [each for turn in first for each in _statements(turn.prompt, past=False)]
    told = [each for turn in first for each in _statements(turn.reply, past=True)]
    earlier = [each for turn in first for each in _statements(turn.earlier_prompt, past=False)]
    whole = [each for each in (*asked[:1], *told[:1]) if len(each) <= LONGEST_SUBJECT]
    summary = next(iter((*whole, *asked, *told, *earlier)), "")
    if not summary:
        topics = (topic for turn in first if not _is_wrapped(turn) for topic in _topics(turn.prompt))
        summary = ": ".join((_of_files(files), *islice(topics, 1)))
    return _styled(summary, files, style)


def _is_wrapped(turn: TurnInfo) -> bool:
    """Return whether the turn's prompt is a command line, whose program then stands for the model."""
    return PurePosixPath(turn.prompt.partition(" ")[0]).name == turn.model


def subject_of_entries(worktree: Worktree, turns: Sequence[TurnInfo], files: Mapping[str, Sides]) -> str:
    """Return `subject_for` some changed files, without reading them."""
    states = {
        path: "modified" if old and new else "added" if new else "deleted"
        for path, (old, new) in files.items()
    }
    return subject_for(turns, [FileSummary(*each) for each in sorted(states.items())], read_style(worktree))


def is_placeholder(subject: str) -> bool:
    """Return whether a subject is a placeholder, from an earlier release or from a commit of one edit."""
    return subject.removeprefix("openoxide: ").startswith("agent: ")


def summarize(diff: Diff) -> list[FileSummary]:
    def names(lines: Sequence[str], sign: str) -> list[str]:
        return defined_names("\n".join(line[1:] for line in lines if line[0] == sign))

    found = []
    for file in diff.files:
        lines = [line for hunk in file.hunks for line in hunk.lines]
        removed = set(names(lines, "-"))
        new = [name for name in names(lines, "+") if name not in removed]
        found.append(FileSummary(file.path, file.status, new, file.old_path))
    return found


def defined_names(code: str) -> list[str]:
    """Return the functions, types and constants that some lines define, in the usual languages."""
    return [name or constant for name, constant in _DEFINITION.findall(code)]


def is_test_or_doc(path: str) -> bool:
    return bool(_TEST.search(path) or _DOC.search(path))


def _sentences(text: str) -> Iterator[str]:
    """Yield the first sentences, less Markdown, secrets and the words that only lead in."""
    plain = re.sub(r"(?sm)```.*?(?:```|\Z)|\*\*|^\s*[-*#]+\s", "", mask(text[:4000]))
    for sentence in _SENTENCE_END.split(plain)[:6]:
        sentence = one_line(sentence.replace("`", ""), 400)
        yield sentence[found.end() :] if (found := _PREAMBLE.match(sentence)) else sentence


def _topics(prompt: str) -> Iterator[str]:
    """Yield the first sentence if it names a matter, as "the parser fails on empty files" does."""
    sentence = next(filter(None, _sentences(prompt)), "")
    telling = [word for word in sentence.split() if not _VAGUE.fullmatch(word)]
    if len(telling) >= 3 and not _CHAT.search(sentence):
        yield sentence


def _statements(text: str, *, past: bool) -> Iterator[str]:
    """Yield the first sentences that name a change, in the imperative. A reply tells it in the `past`."""
    for sentence in _sentences(text):
        word, _, rest = re.sub(r",? (?:please|thanks|for me)$", "", sentence).partition(" ")
        verb = _imperative(word.lower()) if past else word.lower()
        is_verb = verb in _TYPE_OF or (not past and bool(_COMMAND.match(sentence)))
        if is_verb and not _VAGUE.fullmatch(rest):
            rest = (
                re.sub(r"\band (\w+ed)\b", lambda m: f"and {_imperative(m[1]) or m[1]}", rest)
                if past
                else rest
            )
            yield f"{verb.capitalize() if past else word} {rest}"
        elif not past and _is_other_language(sentence):
            yield sentence


def _imperative(past: str) -> str:
    stems = (past[:-2], past[:-1], past[:-3], past[:-3] + "y") if past.endswith("ed") else ()
    same = (past,) if past in ("split", "set", "put") else ()
    return next((stem for stem in (_IRREGULAR.get(past), *stems, *same) if stem and stem in _TYPE_OF), "")


def _is_other_language(sentence: str) -> bool:
    """Return whether a sentence is long enough to use, and in a language whose verbs are not listed here."""
    foreign = sum(sign.isalpha() and not sign.isascii() for sign in sentence)
    return bool(foreign) and (len(sentence.split()) >= 3 or foreign >= 8)


def _of_files(files: Sequence[FileSummary]) -> str:
    main = [file for file in files if not is_test_or_doc(file.path)] or files
    names = list(dict.fromkeys(visible_name(PurePosixPath(file.path).name) for file in main))
    statuses = {file.status for file in main}
    if statuses == {"renamed"} and len(main) == 1:
        return f"Rename {visible_name(main[0].old_path)} to {visible_name(main[0].path)}"
    defined = list(dict.fromkeys(name for file in main for name in file.new_names))
    if defined and statuses != {"added"}:
        return f"Add {_listed(defined, 'more')}" + (f" to {names[0]}" if len(names) == 1 else "")
    verbs: Mapping[str, str] = {"added": "Add", "deleted": "Remove", "renamed": "Move"}
    verb = verbs.get(statuses.pop(), "Update") if len(statuses) == 1 else "Update"
    return f"{verb} {_listed(names, 'other files') or 'files'}"


def _listed(names: Sequence[str], others: str) -> str:
    shown = [*names] if len(names) <= 3 else [*names[:2], f"{len(names) - 2} {others}"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def _styled(summary: str, files: Sequence[FileSummary], style: SubjectStyle) -> str:
    prefix = ""
    if style.is_conventional:
        kinds = {"test" if _TEST.search(f.path) else "docs" if _DOC.search(f.path) else "" for f in files}
        only = kinds.pop() if len(kinds) == 1 else ""
        prefix = f"{only or _TYPE_OF.get(summary.partition(' ')[0].lower(), 'feat')}: "
    elif style.names_area and files:
        areas = Counter(PurePosixPath(file.path).stem for file in files if not is_test_or_doc(file.path))
        prefix = (
            f"{visible_name(areas.most_common(1)[0][0] if areas else PurePosixPath(files[0].path).stem)}: "
        )
    if style.is_capitalized is not None:
        summary = (summary[0].upper() if style.is_capitalized else summary[0].lower()) + summary[1:]
    stop = "." * style.has_full_stop
    return _shortened(prefix + summary, LONGEST_SUBJECT - len(stop)) + stop


def _shortened(subject: str, limit: int) -> str:
    """Cut a long subject where a clause ends, or else between words."""
    if len(subject) <= limit:
        return subject
    ends = [found.start() for found in _CLAUSE_END.finditer(subject) if limit // 3 <= found.start() <= limit]
    words = subject[: limit + 1].rpartition(" ")[0]
    return subject[: ends[-1]] if ends else words if len(words) > limit // 2 else safe_line(subject, limit)
