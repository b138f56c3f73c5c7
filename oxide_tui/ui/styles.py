"""Each widget's styles are in a .tcss file of the same name as its module."""

from pathlib import Path


def beside(module_file: str) -> str:
    return Path(module_file).with_suffix(".tcss").read_text(encoding="utf-8")
