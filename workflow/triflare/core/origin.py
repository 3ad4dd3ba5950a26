"""Where the steps of a search lie in the user's files, and what those files call them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class FileOrigin:
    path: str
    format: str
    column: str  # of a Measurement Set: the one that was read
    steps: NDArray[np.int64]  # (held,) those of the search that it holds, ascending
    timestamps: NDArray[np.int64]  # (held, 2) the first and last of each, among its distinct times
    field_ids: NDArray[np.int64]  # (held,)
    windows: NDArray[np.int64]  # (channel,) the window of each of its channels, in its own order
    freq_hz: NDArray[np.float64]  # (channel,)


@dataclass(frozen=True)
class Origin:
    signature: str  # tells the observation from others, whatever part of it is searched
    field_names: tuple[str, ...]  # empty text for a field that has no name
    field: NDArray[np.int64]  # (step,) into field_names
    scan: NDArray[np.int64]  # (step,) the file's number, or counted from 1 if it has none
    files: tuple[FileOrigin, ...]
    flux_unit: str  # "Jy" if every file says so, and otherwise empty
