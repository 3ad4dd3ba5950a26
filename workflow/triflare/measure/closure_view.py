"""What the closure products of one trigger say about its antennas and its spectrum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import composite_closure_products
from triflare.core.baselines import antenna_pairs, count_antennas, to_matrix
from triflare.core.visibilities import VisibilitySource
from triflare.measure.cutouts import Cutout

_BRIGHTEST_MATRIX = 1.5  # times the power of the brighter matrices


@dataclass(frozen=True)
class ClosureSums:
    """Sums over triangles and baselines in noise units, of visibilities V with variances s."""

    closure: NDArray[np.float64]  # Re V_ij V_jk V_ki
    closure_response: NDArray[np.float64]  # s_ij s_jk s_ki: the same for a source of 1 sigma
    closure_variance: NDArray[np.float64]
    excess_power: NDArray[np.float64]  # |V_ij|^2 - s_ij
    power_response: NDArray[np.float64]  # s_ij^2: the same for a source of 1 sigma


@dataclass(frozen=True)
class ClosureView:
    """There is a visibility matrix for each polarisation and each group of the trigger's level."""

    spectrum: NDArray[np.float64]  # (trigger's band,) its projection on the template, in sigmas
    by_matrix: ClosureSums  # each (matrix,)
    by_antenna: ClosureSums  # each (antenna,)
    antenna_noise: NDArray[np.float64]  # (antenna,) power in the data's unit, up to one factor

    @property
    def illumination(self) -> NDArray[np.float64]:
        """(antenna,) the power received over the antenna's noise: mean 1, NaN if it is missing."""
        return relative(self.by_antenna.closure, self.by_antenna.closure_response)


def view_closure(cutout: Cutout) -> tuple[ClosureView, NDArray[np.complex64]]:
    """The view, and the template T_ij = sum_k V_ik V_kj in the shape of `cutout.filtered`.

    T is each baseline's visibility as the paths through all third antennas predict it. It shares
    no noise with the baseline itself, so data projected on it show no false pulse. It is scaled
    so that Re sum conj(T_ij) V_ij has a variance of 1 in noise.
    """
    group_values = cutout.sum_groups(cutout.filtered)
    group_variances = cutout.sum_groups(cutout.variance)
    first, second = antenna_pairs(count_antennas(group_values.shape[-1]))
    template = np.empty_like(group_values)
    units = _choose_units(group_values, group_variances)
    sums = []
    for matrix in np.ndindex(units.shape):
        values = to_matrix(group_values[matrix] / np.sqrt(units[matrix]))
        variances = to_matrix(group_variances[matrix] / units[matrix])
        paths = values @ values
        template[matrix] = paths[first, second]
        terms = (
            (paths * values.conj()).real / 2,
            variances @ variances * variances / 2,
            np.abs(paths) ** 2 * variances / 3,
            np.abs(values) ** 2 - variances,
            variances**2,
        )
        sums.append([term.sum(axis=1, dtype=np.float64) for term in terms])

    template = template[cutout.group_of_band]
    noise = np.sqrt(np.einsum("...b,...b->...", np.abs(template) ** 2, cutout.variance) / 2)
    template /= np.where(noise > 0, noise, np.inf)[..., None]
    projected = np.vecdot(template, cutout.filtered).real.astype(np.float64)
    spectrum = projected.sum(axis=1) / np.sqrt(np.maximum(np.count_nonzero(noise, axis=1), 1))
    by_matrix, by_antenna = ClosureSums(*np.sum(sums, 2).T), ClosureSums(*np.sum(sums, 0))
    return ClosureView(spectrum, by_matrix, by_antenna, _antenna_noise(cutout)), template


def bin_closure_products(source: VisibilitySource, cutout: Cutout) -> NDArray[np.complex64]:
    """The paper's (composite band, perimeter bin) closure products, at the trigger's level."""
    typical = cutout.sum_groups(cutout.variance).max(axis=-1, keepdims=True).clip(min=1e-30)
    whitened = cutout.sum_groups(cutout.filtered) / np.sqrt(typical)
    return composite_closure_products(whitened, source.read_uvw(cutout.trigger.start))


def relative(values: NDArray[np.float64], response: NDArray[np.float64]) -> NDArray[np.float64]:
    """values / response over its weighted mean; NaN where there is next to no response."""
    present = response > 0.01 * response.max()
    mean = values[present].sum() / max(response[present].sum(), 1e-300)
    return values / np.where(present, response, np.nan) / (mean or np.nan)


def _choose_units(values: NDArray[np.complex64], variances: NDArray[np.float32]) -> NDArray:
    """(group, polarisation) the variance of a matrix's best baselines, raised where the matrix is
    far brighter than most, so that interference in a few does not speak for the event."""
    power = np.vecdot(values, values).real / variances.sum(axis=-1).clip(min=1e-30)
    limit = _BRIGHTEST_MATRIX * np.quantile(power, 0.7) + 1
    return variances.max(axis=-1).clip(min=1e-30) * np.maximum(power / limit, 1)


def _antenna_noise(cutout: Cutout) -> NDArray[np.float64]:
    """The geometric mean over each antenna's baselines, in up to four bands; NaN if it has none."""
    rows = np.linspace(0, len(cutout.noise) - 1, min(len(cutout.noise), 4)).astype(int)
    known = cutout.noise[rows] > 0
    log_noise = np.log(np.where(known, cutout.noise[rows], 1), dtype=np.float64)
    log_noise -= log_noise.sum(-1, keepdims=True) / np.maximum(known.sum(-1, keepdims=True), 1)
    sums, counts = (to_matrix(x.sum(axis=(0, 1))).sum(axis=1) for x in (log_noise * known, known))
    return np.exp(2 * sums / np.where(counts > 0, counts, np.nan))
