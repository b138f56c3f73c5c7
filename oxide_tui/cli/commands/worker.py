"""`oxide worker status` and `stop`."""

from argparse import Namespace
from pathlib import Path

from oxide_tui.cli.output import out
from oxide_tui.llm.worker_process import warm_address
from oxide_tui.system import background

_ROLES = {
    "model": "keeps litellm loaded",
    "hooks": "records attached agents' hooks",
    "watcher": "keeps each saved version of a folder's files",
}
_NONE = "No background process is running."


def _role(address: str) -> str:
    return Path(address).name.partition("-")[0]


def status(options: Namespace) -> None:
    running = background.running()
    processes = [{"pid": pid, "role": _role(address)} for address, pid in running.items()]
    if options.json:
        newest = next((each["pid"] for each in processes if each["role"] == "model"), None)
        out.json({"pid": running.get(warm_address(), newest), "processes": processes})
    elif running:
        for address, pid in running.items():
            out.line(f"Process {pid} {_ROLES.get(_role(address), 'belongs to another release')}.")
    else:
        out.line(_NONE)


def stop(options: Namespace) -> None:
    running = background.running()
    for address in running:
        background.stop(address)
    out.line(f"Stopped process {', '.join(map(str, running.values()))}." if running else _NONE)
