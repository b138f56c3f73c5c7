"""The package as it is shipped, with nothing taken from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.programs import needs

ROOT = Path(__file__).parents[2]
# Read before HOME is replaced: uv finds the build backend in the caller's cache or index.
CALLERS_ENVIRONMENT = dict(os.environ)
START = """
import asyncio
import sys
from importlib.metadata import Distribution
from pathlib import Path

from oxide_tui.ui.app import OxideApp


async def look(pilot):
    while not pilot.app.main.started:
        await asyncio.sleep(0.02)
    pilot.app.exit(str(pilot.app.main.status.styles.height))


run = OxideApp.run
OxideApp.run = lambda app: print(run(app, headless=True, auto_pilot=look), file=sys.stderr)
wheel = Path(sys.argv[1])
(command,) = Distribution.at(next(wheel.glob("*.dist-info"))).entry_points.select(name="oxide")
assert command.load()([]) == 0
ours = [module for name, module in sys.modules.items() if name.startswith("oxide_tui")]
assert all(Path(module.__file__).is_relative_to(wheel) for module in ours)
"""


@needs("uv")
def test_the_wheel_opens_the_app_with_its_styles(repo, tmp_path):
    build = ["uv", "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT]
    subprocess.run(build, env=CALLERS_ENVIRONMENT, check=True)
    unpacked = tmp_path / "unpacked"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(unpacked)
    styles = [{file.relative_to(top) for file in top.glob("oxide_tui/**/*.tcss")} for top in (ROOT, unpacked)]
    assert styles[0] and styles[0] == styles[1]

    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard), os.fdopen(terminal):
        done = subprocess.run(
            [sys.executable, "-c", START, unpacked],
            cwd=repo.path,
            env=os.environ | {"PYTHONPATH": str(unpacked), "OXIDE_AGENT": "any"},  # so no first-run screen
            stdin=terminal,
            stdout=terminal,
            stderr=subprocess.PIPE,
            text=True,
            timeout=60,
        )
    assert (done.returncode, done.stderr) == (0, "1\n")  # the height that status.tcss gives
