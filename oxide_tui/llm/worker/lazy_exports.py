"""Packages that only re-export names, made to import each name when it is first used."""

import ast
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType


def defer_exports(package: str) -> None:
    """Make `package` and its subpackages import each export on first use.

    A package that does more than re-export loads as usual.
    """
    sys.meta_path.insert(0, _Finder(package))


class _Finder(MetaPathFinder):
    def __init__(self, package: str) -> None:
        self._prefix = f"{package}."

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not f"{name}.".startswith(self._prefix):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        exports = _exports(self.get_data(self.path))
        if exports is None:
            super().exec_module(module)
            return

        def load(name: str) -> object:
            if name in exports:
                source, original = exports[name]
                setattr(module, name, getattr(import_module(source, self.name), original))
                return getattr(module, name)
            if find_spec(f"{self.name}.{name}"):
                return import_module(f"{self.name}.{name}")
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        vars(module).update(__getattr__=load, __all__=[name for name in exports if name[0] != "_"])


def _exports(source: bytes) -> dict[str, tuple[str, str]] | None:
    """The module and original name behind each export, or None if there is any other statement."""
    exports = {}
    for statement in ast.parse(source).body:
        if not (isinstance(statement, ast.ImportFrom) and statement.module):
            return None
        for alias in statement.names:
            exports[alias.asname or alias.name] = ("." * statement.level + statement.module, alias.name)
    return None if "*" in exports else exports
