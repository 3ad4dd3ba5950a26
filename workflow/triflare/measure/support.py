"""Whether a wavefront explains a trigger's phases, or only happens to."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import i0e

from triflare.core.baselines import to_matrix
from triflare.measure.fitting import Fit
from triflare.measure.fringes import Fringes

_CONCENTRATIONS = np.geomspace(0.05, 1e7, 96)
_RADII_TRIED = 10  # a peak near the phase centre is compared with a smaller field, at this price
_ALLOWED_SIGMAS = 3


def antenna_phasors(values: NDArray[np.complex64]) -> NDArray[np.complex128]:
    """(antenna,) unit vector whose conj(p[i]) p[j] best match (baseline,) values."""
    return np.linalg.eigh(to_matrix(values.astype(complex)))[1][:, -1].conj()


def alignment(phasors: NDArray[np.complexfloating]) -> float:
    """|sum p| / sum |p|: 1 if the phasors all point one way, and near 0 if they are random."""
    return float(abs(phasors.sum()) / np.abs(phasors).sum())


def log_chance_aligned(phasors: NDArray[np.complexfloating]) -> tuple[float, float]:
    """The log of the chance that phasors of these lengths and random phases add up to as much,
    and its steepness against the log of that sum. It is the saddle point of a random walk."""
    lengths, total = np.abs(phasors), abs(phasors.sum())
    tilts = np.outer(_CONCENTRATIONS, lengths)
    exponents = np.sum(np.log(i0e(tilts)) + tilts, axis=1) - _CONCENTRATIONS * total
    steepness = _CONCENTRATIONS[exponents.argmin()] * total
    n_antennas = lengths.sum() ** 2 / np.sum(lengths**2)
    common_phases = np.sqrt(max(2 * steepness / n_antennas, 1))
    return float(exponents.min() + np.log(common_phases)), float(steepness)


def chance_of_fit(fit: Fit) -> float:
    """How often noise, or random antenna phases, give as good a plane wave this near the centre.

    Either leaves the phases of the leading eigenvector uniform, however bright the event. The
    number of independent directions is that of Rice's formula for the peaks of a random field.
    """
    log_chance, steepness = log_chance_aligned(antenna_phasors(fit.fringes.values.sum(axis=0)))
    across = 2 * np.hypot(*fit.offset) * fit.slopes * np.sqrt(steepness / (4 * np.pi))
    return float(_RADII_TRIED * np.prod(1 + across) * np.exp(log_chance))


def explained_share(phased: Fringes) -> float:
    """The share of the closure products that the real parts alone give, at most, given the noise.

    It is 1 if the source is where the phases refer to, and 1/4 if it is anywhere else, whatever
    its spectrum and however unevenly the antennas receive it.
    """
    whole = real = variance = 0.0
    for values, variances in zip(phased.values, phased.variance, strict=True):
        matrix = to_matrix(values / np.float32(phased.sigma))
        real_part = np.ascontiguousarray(matrix.real)
        whole += np.vdot(matrix, matrix @ matrix).real
        real += np.vdot(real_part, real_part @ real_part)
        variance += 3 * (len(matrix) * variances.mean(dtype=float) / phased.sigma**2) ** 3
    surely_there = whole - _ALLOWED_SIGMAS * np.sqrt(variance)
    return min(real / surely_there, 1.0) if surely_there > 0 else 1.0
