from dataclasses import dataclass

import h5py
import numpy as np
import pytest

from triflare.core.errors import InputError
from triflare.core.products import FORMAT_VERSION, atomic_path, load, save


@dataclass(frozen=True)
class Leaf:
    name: str
    values: np.ndarray


@dataclass(frozen=True)
class Tree:
    names: tuple[str, ...]
    leaves: tuple[Leaf, ...]
    numbers: tuple[int, ...]
    spare: Leaf | None = None
    height: float = 1.5


def test_a_record_comes_back_whole(tmp_path):
    leaves = tuple(Leaf(f"é{i}", np.arange(i) * 1j) for i in range(12))
    save(tmp_path / "tree.h5", Tree(("a", "=b"), leaves, (3, 1), height=np.nan))
    tree = load(tmp_path / "tree.h5", Tree)
    assert (tree.names, tree.numbers, tree.spare) == (("a", "=b"), (3, 1), None)
    assert np.isnan(tree.height)
    for found, leaf in zip(tree.leaves, leaves, strict=True):
        assert found.name == leaf.name and np.array_equal(found.values, leaf.values)


def test_a_newer_format_and_another_kind_are_refused_by_name(tmp_path):
    path = tmp_path / "leaf.h5"
    save(path, Leaf("a", np.zeros(2)))
    with pytest.raises(InputError, match="leaf.h5: not a triflare Tree"):
        load(path, Tree)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
    with pytest.raises(InputError, match=f"leaf.h5: format version {FORMAT_VERSION + 1} is newer"):
        load(path, Leaf)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "table.csv").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise OSError("full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
