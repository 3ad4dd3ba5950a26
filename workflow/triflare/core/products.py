"""HDF5 products: versioned, and complete or absent."""

import json
import types
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import h5py
import numpy as np

from triflare.core.errors import InputError

FORMAT_VERSION = 1
T = TypeVar("T")


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def create_product(path: str | Path, kind: str) -> Iterator[h5py.File]:
    with atomic_path(path) as scratch, h5py.File(scratch, "w", locking=False) as file:
        file.attrs.update(triflare_product=kind, format_version=FORMAT_VERSION)
        yield file


def stamp_product(
    path: Path, stamp: str, params: Mapping[str, Any], inputs: Mapping[str, str]
) -> None:
    """Note in a product what it was made from: its job's params, and the stamps of its inputs."""
    made_from = {"stamp": stamp, "params": params, "inputs": inputs}
    with h5py.File(path, "r+", locking=False) as file:
        file.attrs["made_from"] = json.dumps(made_from, default=repr)


def list_inputs(path: Path) -> list[Path]:
    """The products beside it that `stamp_product` noted it was made from."""
    with h5py.File(path, "r", locking=False) as file:
        names = json.loads(file.attrs["made_from"])["inputs"]
    return [path.with_name(Path(name).name) for name in names]


def open_product(path: str | Path, kind: str) -> h5py.File:
    """Open a product for reading, refusing one of another kind or of a newer format."""
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise InputError(f"{path}: missing, or not a triflare {kind} file") from error
    found, version = file.attrs.get("triflare_product"), file.attrs.get("format_version", 0)
    if found == kind and version <= FORMAT_VERSION:
        return file
    file.close()
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version} is newer than the version {FORMAT_VERSION} "
            "that this release reads; upgrade triflare"
        )
    raise InputError(f"{path}: not a triflare {kind} file")


def write_record(group: h5py.Group, record: Any) -> None:
    """Store a dataclass: scalars as attributes, arrays as datasets, records as groups."""
    for field in fields(record):
        _write_value(group, field.name, getattr(record, field.name))


def read_record(group: h5py.Group, kind: type[T], unread: Container[str] = ()) -> T:
    """Rebuild a dataclass; a field that the file lacks takes its default. Arrays whose names are
    in `unread` stay on disk, as datasets."""
    hints = get_type_hints(kind)
    stored = [name for name in hints if name in group or name in group.attrs]
    return kind(**{name: _read_value(group, name, hints[name], unread) for name in stored})


def save(path: str | Path, record: Any) -> None:
    """Write a dataclass as a product named after its class."""
    with create_product(path, type(record).__name__) as file:
        write_record(file, record)


def load(path: str | Path, kind: type[T]) -> T:
    with open_product(path, kind.__name__) as file:
        return read_record(file, kind)


def _write_value(group: h5py.Group, name: str, value: Any) -> None:
    if value is None:
        return
    if is_dataclass(value):
        write_record(group.create_group(name), value)
    elif isinstance(value, tuple) and value and isinstance(value[0], str):
        group.create_dataset(name, data=list(value), dtype=h5py.string_dtype())
    elif isinstance(value, tuple):
        items = group.create_group(name)
        for index, item in enumerate(value):
            _write_value(items, str(index), item)
    elif isinstance(value, np.ndarray):
        group[name] = value
    else:
        group.attrs[name] = value


def _read_value(group: h5py.Group, name: str, hint: Any, unread: Container[str]) -> Any:
    if name in group.attrs:
        value = group.attrs[name]
        return value.item() if isinstance(value, np.generic) else value
    node = group[name]
    if name in unread:
        return node
    if isinstance(node, h5py.Dataset):
        return tuple(node.asstr()[()]) if h5py.check_string_dtype(node.dtype) else node[()]
    if isinstance(hint, types.UnionType):
        hint = get_args(hint)[0]
    if get_origin(hint) is tuple:
        indices = range(len(node) + len(node.attrs))
        return tuple(_read_value(node, str(index), get_args(hint)[0], unread) for index in indices)
    return read_record(node, hint, unread)
