import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_declared_packages_are_just_those_that_we_import():
    source = "\n".join(file.read_text() for file in (ROOT / "oxide_tui").rglob("*.py"))
    statements = re.findall(
        r"^ *(?:from (\w+)[\w.]* import |import (\w+)[\w.]*(?: as \w+)?(?:$|  #))", source, re.M
    )
    imported = set(map("".join, statements)) - sys.stdlib_module_names - {"oxide_tui"}
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", each)[0] for each in requirements}
    installed = packages_distributions()
    providers = {name: {each.lower().replace("_", "-") for each in installed[name]} for name in imported}
    assert {"textual", "litellm", "pygments"} <= imported
    assert [name for name in imported if declared.isdisjoint(providers[name])] == []
    assert declared.difference(*providers.values()) == set()


def test_no_two_classes_share_a_name():
    source = "\n".join(file.read_text() for file in (ROOT / "oxide_tui").rglob("*.py"))
    names = re.findall(r"^ *class _?(\w+)[(:]", source, re.M)
    assert len(names) > 100
    assert sorted({name for name in names if names.count(name) > 1}) == []
