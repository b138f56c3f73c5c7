"""Deciding who made a change, from evidence alone. Nothing here reads the disk or the journal."""

from collections.abc import Iterable
from enum import IntEnum
from fnmatch import fnmatchcase
from math import inf

from msgspec import Struct

from oxide_tui.git.types.records import GIT_STATE, UNNAMED_GIT_STATE, is_under, parents
from oxide_tui.git.types.spans import Span

SHORT_COMMAND = 4.0  # seconds
SEVERAL_FILES = 3  # saved within `AT_ONCE` of each other, which a person rarely does
AT_ONCE = 1.0
HOOKS_LAST = 10.0  # how long after a call a formatter may still be one of the agent's hooks
_FIRST_SECONDS, _LAST_SECONDS = 2.0, 1.0  # of a command, in which it does most of its writing
_HOOK_DELAY, _LONGEST_HOOK_DELAY = 0.4, 2.0  # by which a call's start, worked out from its end, may be late
_CLOCK_STEP = 0.02  # a file's times come from a clock that lags by up to this
_BACKGROUND_SETTLES = 300.0  # after this, a lone save beside a server or a test watcher is a person's
_LONGEST_UNSEEN = 900.0  # the agents stop a command before this


class ChangeEvidence(Struct, frozen=True):
    """What is known of one change."""

    sequence: int
    path: str
    saved: float
    is_removal: bool = False
    by_git: bool = False  # a change of HEAD, refs or the index, or a file that came with one
    files_at_once: int = 1
    earlier_span: str | None = None  # the span that certainly made this path's last change
    reformats: frozenset[str] = frozenset()  # the turns that wrote this file, if only its layout changed


class AuthorLabel(Struct, frozen=True):
    turn: str = ""  # empty for the user
    uncertain: bool = False
    span: str = ""


class _ClaimStrength(IntEnum):
    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    BRIEF = 3  # it ran too briefly for anyone else to have done it, or it owns all its time
    NAMED = 4
    EXACT = 5


def label(change: ChangeEvidence, spans: Iterable[Span]) -> AuthorLabel:
    """Give the change to the span with the strongest claim. Equal claims of two turns make it uncertain."""
    claims = [(_claim(change, span), span) for span in spans if span.includes(change.sequence)]
    # A hosted agent's whole turn is a program, but its commands speak for their own time.
    spoken_for = {span.turn for strength, span in claims if strength and span.kind == "command"}
    claims = [each for each in claims if each[1].kind != "program" or each[1].turn not in spoken_for]
    best = max((strength for strength, _ in claims), default=_ClaimStrength.NONE)
    if not best:
        return AuthorLabel()
    leaders = [span for strength, span in claims if strength == best]
    newest = max(leaders, key=lambda span: span.after)
    is_contested = any(span.turn != newest.turn for span in leaders)
    return AuthorLabel(newest.turn, best == _ClaimStrength.POSSIBLE or is_contested, newest.id)


def may_have_changed_git(spans: Iterable[Span], moment: float) -> bool:
    """Whether any of some open spans has a claim on a change of git's own files that is not logged yet."""
    return any(_claim(ChangeEvidence(0, GIT_STATE, moment, by_git=True), span) for span in spans)


def _claim(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    if change.sequence in span.fulfilled_by:
        return _ClaimStrength.EXACT
    if span.outcome == "denied" or (span.sandboxed and change.by_git):
        return _ClaimStrength.NONE
    if span.kind == "edit":
        return _of_file_tool(change, span)
    if span.kind == "hooks":
        return _of_hooks(change, span)
    if span.kind == "program":
        is_idle = any(since < change.saved < until for since, until in span.idle)
        # A certain label on a change of git's state is final, so it waits until the agent's calls are known.
        is_early = change.by_git and span.outcome == "unknown" and change.saved > (span.known_until or inf)
        return _ClaimStrength.POSSIBLE if is_idle or is_early else _ClaimStrength.BRIEF
    if span.clock_jumped:  # so the times say nothing
        return (
            _ClaimStrength.LIKELY
            if span.outcome == "finished" and not span.asked
            else _ClaimStrength.POSSIBLE
        )
    start = span.began or span.opened
    if change.saved < start - _HOOK_DELAY:
        is_close = change.saved > max(span.opened, start - _LONGEST_HOOK_DELAY)
        return _ClaimStrength.POSSIBLE if is_close else _ClaimStrength.NONE
    if span.ended and span.outcome != "finished" and change.saved > span.ended + _HOOK_DELAY:
        return _of_late_removal(change, span)
    if span.kind == "background":
        return _of_background(change, span)
    has_run = span.began is not None or span.outcome == "finished"
    return _of_command(change, span) if has_run else _of_unseen_command(change, span)


def _of_file_tool(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    if span.outcome != "finished" or change.path not in span.paths:
        return _ClaimStrength.NONE
    is_earlier = bool(span.fulfilled_by) and change.sequence < min(span.fulfilled_by)
    at_the_dialog = is_earlier and change.saved < (span.began or span.opened) - _HOOK_DELAY
    return _ClaimStrength.NONE if at_the_dialog else _ClaimStrength.EXACT


def _of_hooks(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    if span.turn in change.reformats and change.saved < span.opened + HOOKS_LAST:
        return _ClaimStrength.LIKELY
    ran_until = span.ended - _CLOCK_STEP if span.ended and span.outcome == "finished" else 0
    return _ClaimStrength.LIKELY if span.opened < change.saved < ran_until else _ClaimStrength.NONE


def _of_command(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    """Weigh a command that is known to have run."""
    if _names(span, change):
        return _ClaimStrength.NAMED
    if span.ended and span.ended - (span.began or span.opened) <= SHORT_COMMAND:
        return _ClaimStrength.BRIEF
    is_first = span.began is not None and change.saved - span.began <= _FIRST_SECONDS
    is_last = span.ended is not None and span.ended - change.saved <= _LAST_SECONDS
    goes_on = change.earlier_span == span.id or span.turn in change.reformats
    return (
        _ClaimStrength.LIKELY
        if is_first or is_last or goes_on or _is_one_of_several(change)
        else _ClaimStrength.POSSIBLE
    )


def _of_unseen_command(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    """Weigh a command that may have been interrupted, denied, or not yet approved."""
    is_named, age = _names(span, change), change.saved - span.opened
    if span.left_behind is not None and change.saved > span.left_behind:
        return _of_late_removal(change, span)
    looks_like_its_work = is_named or _is_one_of_several(change)
    if span.asked:
        may_be_its_work = (
            looks_like_its_work or span.was_approved or change.is_removal or "" in span.endangered
        )
        return _ClaimStrength.POSSIBLE if may_be_its_work else _ClaimStrength.NONE
    if looks_like_its_work and age <= _FIRST_SECONDS:
        return _ClaimStrength.LIKELY
    return _ClaimStrength.POSSIBLE if age < _LONGEST_UNSEEN else _ClaimStrength.NONE


def _of_late_removal(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    """Weigh a change dated after a command's end. A removal has its folder's time, which any save renews."""
    is_suspect = _names(span, change) or "" in span.endangered or "clean" in span.git_verbs
    return _ClaimStrength.POSSIBLE if change.is_removal and is_suspect else _ClaimStrength.NONE


def _of_background(change: ChangeEvidence, span: Span) -> _ClaimStrength:
    is_first = span.began is not None and change.saved - span.began <= _FIRST_SECONDS
    if is_first or (_names(span, change) and not change.by_git):
        return _ClaimStrength.LIKELY
    if change.by_git:
        return _ClaimStrength.POSSIBLE if span.git_verbs else _ClaimStrength.NONE
    is_fresh = change.saved - span.opened < _BACKGROUND_SETTLES
    return _ClaimStrength.POSSIBLE if is_fresh or _is_one_of_several(change) else _ClaimStrength.NONE


def _is_one_of_several(change: ChangeEvidence) -> bool:
    """The user's own pull or checkout changes many files too, so git's work does not count."""
    return change.files_at_once >= SEVERAL_FILES and not change.by_git


def _names(span: Span, change: ChangeEvidence) -> bool:
    if change.path == UNNAMED_GIT_STATE:
        return False
    if change.by_git:
        return bool(span.git_verbs) or any(is_under(path, change.path) for path in span.paths)
    places = change.path, *parents(change.path)
    globs = (name for name in span.paths if "*" in name or "?" in name or "[" in name)
    return any(place in span.paths for place in places) or any(
        fnmatchcase(place, name) for name in globs for place in places
    )
