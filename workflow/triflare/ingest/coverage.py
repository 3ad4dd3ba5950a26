"""Whether the valid samples of an observation are enough to search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from triflare.core.baseline_index import row_origin
from triflare.core.baselines import antenna_pairs
from triflare.core.errors import InputError
from triflare.core.jit import kernel
from triflare.core.visibilities import Setup
from triflare.ingest.antennas import MIN_ANTENNAS
from triflare.ingest.weight_scale import largest_weights


@dataclass(frozen=True)
class Coverage:
    """What is valid in some consecutive steps."""

    baselines: NDArray[np.bool_]  # (baseline,) whether it ever is
    closed: NDArray[np.uint8]  # (step, sub-band and hand packed in bits) whether a triangle is
    # (step,) products of the first release lack it
    largest_weight: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))


def measure_coverage(weight: NDArray[np.float32], n_antennas: int) -> Coverage:
    """From (band, hand, step, baseline) weights."""
    n_bands, n_hands, n_steps, n_baselines = weight.shape
    baselines = np.zeros(n_baselines, bool)
    closed = np.empty((n_steps, n_bands * n_hands), bool)
    _cover(weight, n_antennas, baselines, closed)
    return Coverage(baselines, np.packbits(closed, axis=1), largest_weights(weight))


def join_coverage(pieces: Sequence[Coverage]) -> Coverage:
    return Coverage(
        np.any([piece.baselines for piece in pieces], axis=0),
        np.concatenate([piece.closed for piece in pieces]),
        np.concatenate([piece.largest_weight for piece in pieces]),
    )


def require_searchable(name: str, setup: Setup, coverage: Coverage, n_averaged_rows: int) -> None:
    """Refuse an observation in which no change of a closure product could be measured."""
    n_antennas = len(np.unique(np.array(antenna_pairs(setup.n_antennas))[:, coverage.baselines]))
    twice = np.zeros(coverage.closed.shape[1], np.uint8)
    for scan in setup.scans:
        closed = coverage.closed[scan.start : scan.stop]
        twice |= np.bitwise_or.reduce(np.bitwise_or.accumulate(closed)[:-1] & closed[1:])
    if not n_antennas:
        cause = "everything is flagged, or zero, or has no weight"
    elif not coverage.closed.any():
        cause = "no closed triangle: no three antennas have all their baselines valid at once"
    elif n_antennas < MIN_ANTENNAS:
        cause = f"too few antennas: {n_antennas} have valid data, and a search needs {MIN_ANTENNAS}"
    elif not twice.any():
        cause = "too little data: no sub-band has two usable time steps in one scan"
    else:
        return
    if n_antennas and n_averaged_rows:
        cause = (
            "baseline-dependent averaging leaves no closed triangle at the shortest time step; "
            "search the data as they were before averaging"
        )
    raise InputError(f"{name}: {cause}")


@kernel
def _cover(weight: NDArray, n_antennas: int, baselines: NDArray, closed: NDArray) -> None:
    n_bands, n_hands, n_steps, _ = weight.shape
    unseen = np.arange(len(baselines))
    for band in range(n_bands):
        for hand in range(n_hands):
            for step in range(n_steps):
                plane = weight[band, hand, step]
                closed[step, band * n_hands + hand] = _has_triangle(plane, n_antennas)
                n_unseen = 0
                for baseline in unseen:
                    unseen[n_unseen] = baseline
                    n_unseen += plane[baseline] == 0
                unseen = unseen[:n_unseen]
    baselines[:] = True
    baselines[unseen] = False


@kernel
def _has_triangle(weight: NDArray, n: int) -> bool:
    for i in range(n):
        from_i = row_origin(i, n)
        for j in range(i + 1, n):
            if weight[from_i + j] > 0:
                from_j = row_origin(j, n)
                for k in range(j + 1, n):
                    if weight[from_i + k] > 0 and weight[from_j + k] > 0:
                        return True
    return False
