"""A network that several sandboxes share: one loopback, and no way out."""

import asyncio
import os
import shutil
from asyncio.subprocess import PIPE
from pathlib import Path

from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError
from oxide_tui.system.supervised import run_supervised

_SECONDS_TO_START = 20
_MAKER = ("bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "sh", "-c", "echo $$; read _")
_INSTEAD = "Start the server and call it in one command instead."


class PrivateNetwork:
    """A network namespace that a turn's sandboxed commands share.

    Bubblewrap makes the namespaces but cannot join them, so `nsenter` does. Open files keep them alive.
    """

    def __init__(self) -> None:
        self._namespaces: dict[str, int] = {}

    @property
    def entry(self) -> list[str]:
        """The arguments to put before a command to run it in this network. Empty until it is open."""
        files = [f"--{kind}=/proc/{os.getpid()}/fd/{file}" for kind, file in self._namespaces.items()]
        return ["nsenter", "--preserve-credentials", *files, "--"] if files else []

    async def open(self) -> None:
        if self._namespaces:
            return
        if not shutil.which("nsenter"):
            raise OxideError(f"Background commands need nsenter, of the `util-linux` package. {_INSTEAD}")
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                await self._make()
                await self._try_out()
        except OSError as error:
            self.close()
            cause = one_line(str(error), 200) or "timed out"
            raise OxideError(f"Commands cannot share a network here ({cause}). {_INSTEAD}") from error

    def close(self) -> None:
        while self._namespaces:
            os.close(self._namespaces.popitem()[1])

    async def _make(self) -> None:
        async with run_supervised(_MAKER, Path("/"), os.environ, stdin=PIPE) as maker:
            assert maker.stdout
            if number := (await maker.stdout.readline()).strip():
                for kind in ("user", "net"):
                    self._namespaces[kind] = os.open(f"/proc/{int(number)}/ns/{kind}", os.O_RDONLY)
            _, complaint = await maker.communicate(b"\n")
        if not number:
            raise OSError(complaint.decode(errors="replace"))

    async def _try_out(self) -> None:
        """Check that a sandbox starts in the network. A system may forbid a user namespace inside another."""
        probe = [*self.entry, "bwrap", "--unshare-user", "--ro-bind", "/", "/", "true"]
        async with run_supervised(probe, Path("/"), os.environ) as process:
            _, complaint = await process.communicate()
        if process.returncode:
            raise OSError(complaint.decode(errors="replace"))
