"""`oxide sessions`."""

import sys
from argparse import Namespace

from oxide_tui.cli.output import errors, out
from oxide_tui.errors import Refused
from oxide_tui.git.opening import open_folder
from oxide_tui.session.catalog import Catalog, SessionInfo
from oxide_tui.text import age, count, timestamp


def _catalog(options: Namespace) -> Catalog:
    return Catalog(open_folder(options.folder).repository)


def show_list(options: Namespace) -> None:
    sessions = _catalog(options).list(everywhere=options.all, text=options.search)
    if options.json:
        out.json([_row(info) for info in sessions])
        return
    rows = [
        (
            info.id,
            "open" if info.in_use else "",
            age(info.updated),
            info.workspace if options.all else "",
            info.branch,
            count(info.turns, "turn"),
            count(info.commits, "commit"),
            f"${info.cost:.2f}" if info.cost else "",
            info.title,
        )
        for info in sessions
    ]
    out.table(rows, ("bold", "green", "dim", "dim", "cyan", "dim", "dim", "dim", ""), crop=True)
    if not sessions:
        errors.line(
            "No session holds that text." if options.search else "There are no sessions here yet.", "dim"
        )


def _row(info: SessionInfo) -> dict[str, object]:
    row = {name: value for name, value in vars(info).items() if name != "version"}
    return row | {"created": timestamp(info.created), "updated": timestamp(info.updated)}


def export(options: Namespace) -> None:
    out.stream(_catalog(options).export(options.session))


def rename(options: Namespace) -> None:
    info = _catalog(options).rename(options.session, options.title)
    out.line(f"Session {info.id} is now “{info.title}”.")


def fork(options: Namespace) -> None:
    info = _catalog(options).fork(options.session, options.turn)
    out.line(info.id)
    errors.line(f"Forked with {count(info.turns, 'turn')}. Open it with `oxide --resume {info.id}`.", "dim")


def delete(options: Namespace) -> None:
    catalog = _catalog(options)
    info = catalog.get(options.session)
    if not options.yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise Refused("Deleting a session asks first, and there is no terminal to ask on. Pass --yes.")
        errors.stream(f"Delete the conversation “{info.title}”? No code is touched. [y/N] ")
        if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
            raise Refused("Nothing was deleted.")
    catalog.delete(info.id)
    out.line(f"Deleted session {info.id}.")
