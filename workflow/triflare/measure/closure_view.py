"""What the closure products of one event say about its antennas and its spectrum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, count_antennas, to_matrix
from triflare.measure.cutouts import Cutout

_BRIGHTEST_LANE = 1.5  # times the power of the brighter lanes


@dataclass(frozen=True)
class ClosureView:
    """A lane is one node of the event's level in one polarisation."""

    # (event band, polarisation, baseline): each baseline's visibility as the paths through all
    # third antennas predict it. It shares no noise with the baseline itself, so data projected on
    # it show no false pulse. Scaled so that the real projection of noise has a variance of 1.
    template: NDArray[np.complex64]
    spectrum: NDArray[np.float64]  # (event band,) the event projected on the template, in sigmas
    # All (lane, antenna), and summed over the antenna's triangles or baselines:
    closure: NDArray[np.float64]  # the real part of the closure product
    closure_response: NDArray[np.float64]  # what a source of 1 sigma on each baseline adds to it
    closure_variance: NDArray[np.float64]
    excess_power: NDArray[np.float64]  # |visibility|^2 above the noise
    power_response: NDArray[np.float64]

    @property
    def illumination(self) -> NDArray[np.float64]:
        """(antenna,) the power received over the antenna's noise: mean 1, NaN if it is missing."""
        return relative(self.closure.sum(axis=0), self.closure_response.sum(axis=0))


def view_closure(cutout: Cutout) -> ClosureView:
    node_values = cutout.sum_nodes(cutout.filtered)
    node_variances = cutout.sum_nodes(cutout.variance)
    first, second = antenna_pairs(count_antennas(node_values.shape[-1]))
    template = np.empty_like(node_values)
    units = _choose_units(node_values, node_variances)
    sums = []
    for lane in np.ndindex(units.shape):
        values = to_matrix(node_values[lane] / np.sqrt(units[lane]))
        variances = to_matrix(node_variances[lane] / units[lane])
        paths = values @ values
        template[lane] = paths[first, second]
        terms = (
            (paths * values.conj()).real / 2,
            variances @ variances * variances / 2,
            np.abs(paths) ** 2 * variances / 3,
            np.abs(values) ** 2 - variances,
            variances**2,
        )
        sums.append([term.sum(axis=1, dtype=np.float64) for term in terms])

    template = template[cutout.node_of_band]
    noise = np.sqrt(np.einsum("...b,...b->...", np.abs(template) ** 2, cutout.variance) / 2)
    template /= np.where(noise > 0, noise, np.inf)[..., None]
    projected = np.vecdot(template, cutout.filtered).real.astype(np.float64)
    spectrum = projected.sum(axis=1) / np.sqrt(np.maximum(np.count_nonzero(noise, axis=1), 1))
    return ClosureView(template, spectrum, *np.swapaxes(sums, 0, 1))


def _choose_units(values: NDArray[np.complex64], variances: NDArray[np.float32]) -> NDArray:
    """(node, polarisation) the variance of a lane's best baselines, raised where the lane is far
    brighter than most, so that interference in a few does not speak for the event."""
    power = np.vecdot(values, values).real / variances.sum(axis=-1).clip(min=1e-30)
    limit = _BRIGHTEST_LANE * np.quantile(power, 0.7) + 1
    return variances.max(axis=-1).clip(min=1e-30) * np.maximum(power / limit, 1)


def relative(values: NDArray[np.float64], response: NDArray[np.float64]) -> NDArray[np.float64]:
    """values / response over its weighted mean; NaN where there is next to no response."""
    heard = response > 0.01 * response.max()
    mean = values[heard].sum() / max(response[heard].sum(), 1e-300)
    return values / np.where(heard, response, np.nan) / (mean or np.nan)
