"""The log of faults. Everything writes to it through `logging.getLogger("oxide")`."""

import fcntl
import logging
import os
import threading
from contextlib import suppress
from pathlib import Path

from oxide_tui.base.text import one_line, visible
from oxide_tui.errors import OxideError

MAX_BYTES = 1_000_000
_LONGEST_RECORD = 20_000
_log = logging.getLogger("oxide")


def log_file() -> Path:
    from oxide_tui.config.folders import state_folder

    return state_folder() / "oxide.log"


def start(*, debug: bool = False) -> None:
    _log.setLevel(logging.DEBUG if debug else logging.INFO)
    for name in ("oxide", "asyncio"):  # asyncio tells of the exceptions that no task awaited
        logging.getLogger(name).addHandler(_HANDLER)
    threading.excepthook = lambda fault: _log.error("A thread failed", exc_info=fault.exc_value)


def explained(error: BaseException | None) -> OxideError:
    """Turn any exception into an error for the user to read. An unexpected one is logged too."""
    if isinstance(error, OxideError):
        return error
    if isinstance(error, OSError):
        place = f"{os.fsdecode(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        return OxideError(f"{place}{error.strerror or error}. `oxide doctor` checks the setup.")
    start(debug=_log.isEnabledFor(logging.DEBUG))
    _log.error("Unexpected exception", exc_info=error)
    cause = one_line(_masked(f"{type(error).__name__}: {error}"), 200)
    return OxideError(f"This is a bug in oxide ({cause}). The details are in {log_file()}.")


def _masked(text: str) -> str:
    from oxide_tui.secrets import secret_patterns

    return secret_patterns.mask(secret_patterns.without_keys(text))


class _LogFileHandler(logging.Handler):
    """Writes log records, with secrets masked, and rotates the file.

    It opens the file for each record, so that processes can share it and it is not made before it is needed.
    """

    def emit(self, record: logging.LogRecord) -> None:
        from oxide_tui.config.folders import make_private, open_private

        with suppress(Exception):  # a log that cannot be written must not become a second fault
            text = visible(_masked(self.format(record)))[:_LONGEST_RECORD].replace("\n", "\n    ")
            file = make_private(log_file().parent) / log_file().name
            with open(file, "ab", buffering=0, opener=open_private) as out:
                out.write(f"{text}\n".encode())
                if out.tell() > MAX_BYTES:
                    fcntl.flock(out, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.path.samestat(os.fstat(out.fileno()), file.stat()):  # or another process was first
                        file.replace(file.with_suffix(".1.log"))


_HANDLER = _LogFileHandler()
_HANDLER.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
