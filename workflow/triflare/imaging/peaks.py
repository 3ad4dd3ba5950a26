"""Peaks on the coarse grids, which propose where and when to look closer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.imaging.field_images import FieldImages
from triflare.imaging.trials import Trial


class Peak(NamedTuple):
    sigmas: float  # on the coarse grid
    offset: NDArray[np.float64]  # (2,) direction cosines
    pixel: float
    trial: Trial
    noise: float  # the rms about it, over that of independent visibilities


def distinct_peaks(field: FieldImages, peaks: list[Peak]) -> list[Peak]:
    """Those that no higher peak touches, on the sky and in time."""
    kept: list[Peak] = []
    by_cell: dict[tuple[int, ...], list[Peak]] = {}
    cell_size = 2 * max(field.plan.parts_grid.pixel, field.plan.whole_grid.pixel)
    for peak in peaks:
        x, y = (peak.offset // cell_size).astype(int).tolist()
        reach = field.band.reach(peak.trial)
        near = (
            each for i in (-1, 0, 1) for j in (-1, 0, 1) for each in by_cell.get((x + i, y + j), ())
        )
        if not any(
            np.abs(other.offset - peak.offset).max() < 1.5 * max(other.pixel, peak.pixel)
            and (theirs := field.band.reach(other.trial)).start < reach.stop
            and reach.start < theirs.stop
            for other in near
        ):
            kept.append(peak)
            by_cell.setdefault((x, y), []).append(peak)
    return kept
