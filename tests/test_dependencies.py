import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_package_that_we_import_is_declared():
    source = "\n".join(file.read_text() for file in (ROOT / "oxide_tui").rglob("*.py"))
    statements = re.findall(
        r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:$|  #))", source, re.M
    )
    imported = set(map("".join, statements)) - sys.stdlib_module_names - {"oxide_tui"}
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", each)[0] for each in requirements}
    providers = packages_distributions()
    assert {"textual", "litellm", "pygments"} <= imported
    assert not {
        name
        for name in imported
        if declared.isdisjoint(each.lower().replace("_", "-") for each in providers[name])
    }
