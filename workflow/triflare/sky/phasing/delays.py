"""Place a phased source by its antennas' delays.

Phases that put a source in the wrong place hold the delay x . (true - assumed) / c of each antenna
at x. An antenna's own delay has nothing to do with where it stands, so the slope of the delays
across the array is the error in position, and their scatter about it gives its precision.
"""

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S
from triflare.sky.phasing.expectation import Expectation
from triflare.sky.phasing.gains import DELAYS_PER_FRINGE
from triflare.sky.phasing.given import MOST_CHANCE, chance_of_alignment, path_gradient
from triflare.sky.phasing.rates import FARTHEST
from triflare.sky.phasing.sample import Sample

Real = NDArray[np.float64]
_FEWEST_BANDS, _N_UNKNOWNS = 3, 3
_MOST_CELLS, _NEWTON_STEPS = 201, 3


def fit_delays(sample: Sample, offset: Real, phases: NDArray[np.complex64]) -> Expectation | None:
    """Where the source that `phases` put at `offset` leaves the delays most alike, if they agree
    there beyond chance. A delay is read as the turn from one band to the next, so it may wrap."""
    if len(sample.freq_hz) < _FEWEST_BANDS:
        return None
    turns, spacing_hz = _turns_between_bands(phases, sample.freq_hz)
    antennas = sample.mean_antennas_m[turns != 0] * (2 * np.pi * spacing_hz / SPEED_OF_LIGHT_M_S)
    if len(antennas) <= 2 * _N_UNKNOWNS:
        return None
    antennas -= antennas.mean(axis=0)
    at_centre = np.angle(turns[turns != 0]) + antennas @ from_phase_centre(offset)

    def left_at(offsets: Real) -> NDArray[np.complex128]:
        return np.exp(1j * (at_centre - from_phase_centre(offsets) @ antennas.T))

    reach = min(FARTHEST * sample.radius, 0.9)
    n_cells = min(2 * int(reach * np.linalg.norm(antennas, axis=1).max()) + 3, _MOST_CELLS)
    cells = reach * np.mgrid[-1 : 1 : n_cells * 1j, -1 : 1 : n_cells * 1j].reshape(2, -1).T
    cells = cells[np.hypot(*cells.T) <= reach]
    place = cells[np.abs(left_at(cells).sum(axis=1)).argmax()]
    for _ in range(_NEWTON_STEPS):
        left = left_at(place)
        misfit = np.angle(left * left.sum().conj())
        responses = np.linalg.pinv(antennas @ path_gradient(place))  # (2, antenna)
        place = place + responses @ misfit
    freedom = len(antennas) - _N_UNKNOWNS
    if len(cells) * chance_of_alignment(np.cos(misfit).mean(), freedom) > MOST_CHANCE:
        return None
    # Far antennas may have larger delays than the rest, so each one's own misfit counts too.
    resolution = 2 * np.pi * spacing_hz / (DELAYS_PER_FRINGE * np.ptp(sample.freq_hz))
    variances = np.sum(misfit**2) / freedom + misfit**2 + resolution**2
    covariance = responses * variances @ responses.T
    return Expectation(place, covariance) if np.linalg.det(covariance) > 0 else None


def _turns_between_bands(
    phases: NDArray[np.complex64], freq_hz: Real
) -> tuple[NDArray[np.complex64], float]:
    """(antenna,) sums of each band's phase against the one before, 0 if unsolved; and the bands'
    spacing. Pairs with another spacing are left out."""
    spacing_hz = np.quantile(np.diff(freq_hz), 0.5, method="lower")
    even = np.isclose(np.diff(freq_hz), spacing_hz, rtol=0.01)
    turns = (phases[1:] * phases[:-1].conj())[even]
    reference = np.count_nonzero(turns, axis=(0, 1)).argmax()
    return np.sum(turns * turns[..., [reference]].conj(), axis=(0, 1)), float(spacing_hz)
