"""How far a trigger is only the steady sky, scaled by a change of the gains."""

from dataclasses import dataclass

import numpy as np

from triflare.core.baselines import to_matrix
from triflare.measure.cutouts import Cutout


@dataclass(frozen=True)
class SteadyLikeness:
    """Of filtered visibilities V with variances s, and the steady sky M, all in noise units.

    Sums are over baselines, polarisations and groups. What cannot be measured is not finite.
    """

    overlap: float  # Re sum V conj(M) / sqrt(sum s |M|^2)
    antenna_chi2: float  # the power above noise that a gain for each antenna explains
    excess_power: float  # sum (|V|^2 / s - 1), but no less than its own noise
    steady_power: float  # sum s |M|^2


def compare_with_steady_sky(cutout: Cutout) -> SteadyLikeness:
    values, variance, steady = map(
        cutout.sum_groups, (cutout.filtered, cutout.variance, cutout.steady)
    )
    n_values = np.count_nonzero(variance)
    with np.errstate(all="ignore"):
        steady = steady / np.bincount(cutout.group_of_band)[:, None, None]
        overlap = (values * steady.conj()).sum(axis=0, dtype=np.complex128)
        response = (variance * np.abs(steady) ** 2).sum(axis=0, dtype=np.float64)
        power = np.abs(values) ** 2 / np.where(variance > 0, variance, np.inf)
        by_antenna = np.abs(to_matrix(overlap).sum(-1)) ** 2 / to_matrix(response).sum(-1)
        return SteadyLikeness(
            overlap=overlap.real.sum() / np.sqrt(response.sum()),
            antenna_chi2=np.nansum(by_antenna - 1),
            excess_power=max(power.sum(dtype=np.float64) - n_values, np.sqrt(n_values)),
            steady_power=response.sum(),
        )
