from dataclasses import dataclass

import numpy as np
import pytest

from triflare.core.products import load, save
from triflare.core.tables import Table


@dataclass(frozen=True)
class Inner:
    text: str
    steps: range


@dataclass(frozen=True)
class Outer:
    number: float
    flag: bool
    array: np.ndarray
    inner: Inner


@pytest.mark.parametrize("n_rows", [0, 1, 7])
def test_records_come_back_from_a_file_as_they_were(tmp_path, n_rows):
    rng = np.random.default_rng(n_rows)
    records = [
        Outer(rng.random(), n > 2, np.full((n % 3, 2), n, "c8"), Inner("5°" * n, range(n, 9)))
        for n in range(n_rows)
    ]
    save(tmp_path / "table.h5", Table.of(records))
    assert repr(list(load(tmp_path / "table.h5", Table).rows(Outer))) == repr(records)
