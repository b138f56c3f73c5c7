"""A `dataclass` for modules that define many, since the usual frozen one takes a millisecond to make.

Only `__init__` is compiled, and the other methods are shared. It is mypy that keeps a frozen one unchanged.
"""

import dataclasses
from operator import attrgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import dataclass
else:

    def dataclass(cls=None, /, *, frozen=False, **options):
        if cls is None:
            return lambda cls: dataclass(cls, frozen=frozen, **options)
        cls.__doc__ = cls.__doc__ or cls.__name__  # or one is written from its signature
        cls = dataclasses.dataclass(cls, repr=False, eq=False, **options)
        cls._compared = attrgetter("__class__", *(f.name for f in dataclasses.fields(cls) if f.compare))
        cls.__eq__, cls.__hash__, cls.__repr__ = _equal, _hash if frozen else None, _shown
        return cls

    def _equal(self, other):
        if other.__class__ is not self.__class__:
            return NotImplemented
        return self._compared(self) == self._compared(other)

    def _hash(self):
        return hash(self._compared(self))

    def _shown(self):
        values = (f"{f.name}={getattr(self, f.name)!r}" for f in dataclasses.fields(self) if f.repr)
        return f"{type(self).__qualname__}({', '.join(values)})"


__all__ = ["dataclass"]
