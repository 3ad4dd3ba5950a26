"""Many small records as a few long arrays, which HDF5 stores and reads quickly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
_hints_of = cache(get_type_hints)


@dataclass(frozen=True)
class Table:
    """A column a field. Fields hold numbers, text, ranges, arrays of any size, or other records."""

    names: tuple[str, ...]  # the fields of an inner record are named outer.inner
    values: tuple[NDArray, ...]  # for each name, the cells of all rows, flattened and joined
    shapes: tuple[NDArray[np.int64], ...]  # for each name, (row, axis) the shapes of those cells

    @classmethod
    def of(cls, records: Sequence[Any]) -> "Table":
        columns: dict[str, list[NDArray]] = {}
        for record in records:
            for name, cell in _cells_of(record):
                columns.setdefault(name, []).append(cell)
        return cls(
            tuple(columns),
            tuple(np.concatenate(cells, axis=None) for cells in columns.values()),
            tuple(np.array([c.shape for c in cells], np.int64) for cells in columns.values()),
        )

    def rows(self, kind: type[T]) -> Iterator[T]:
        """The records again. Their arrays are views of the columns."""
        for cells in zip(*map(_split, self.values, self.shapes), strict=True):
            yield _rebuild(kind, dict(zip(self.names, cells, strict=True)))


def _cells_of(record: Any, prefix: str = "") -> Iterator[tuple[str, NDArray]]:
    for field in fields(record):
        name, value = prefix + field.name, getattr(record, field.name)
        if is_dataclass(value):
            yield from _cells_of(value, f"{name}.")
        elif isinstance(value, str):
            yield name, np.frombuffer(value.encode(), np.uint8)
        else:
            yield name, np.asarray((value.start, value.stop) if isinstance(value, range) else value)


def _split(values: NDArray, shapes: NDArray[np.int64]) -> Iterator[NDArray]:
    sizes = shapes.prod(axis=1)
    for shape, size, stop in zip(shapes, sizes, sizes.cumsum(), strict=True):
        yield values[stop - size : stop].reshape(shape)


def _rebuild(kind: Any, cells: dict[str, NDArray], prefix: str = "") -> Any:
    def value_of(name: str, hint: Any) -> Any:
        if is_dataclass(hint):
            return _rebuild(hint, cells, f"{name}.")
        if hint is str:
            return cells[name].tobytes().decode()
        if hint is range:
            return range(*cells[name])
        return cells[name] if cells[name].ndim else cells[name].item()

    return kind(**{name: value_of(prefix + name, hint) for name, hint in _hints_of(kind).items()})
