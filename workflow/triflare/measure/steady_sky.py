"""What the steady sky says of a trigger: whether the event is that sky scaled, and what the
sources in it did at the time."""

from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.core.visibilities import VisibilitySource
from triflare.measure.cutouts import Cutout

if TYPE_CHECKING:
    from triflare.sky.model import SteadySky


@dataclass(frozen=True)
class SteadyLikeness:
    """Of filtered visibilities V with variances s, and the steady sky M, all in noise units.

    Sums are over baselines, polarisations and groups. What cannot be measured is not finite.
    """

    overlap: float  # Re sum V conj(M) / sqrt(sum s |M|^2)
    antenna_chi2: float  # the power above noise that a gain for each antenna explains
    excess_power: float  # sum (|V|^2 / s - 1), but no less than its own noise
    steady_power: float  # sum s |M|^2
    share: float  # about that by which M grew: Re sum V conj(M) / (sqrt(width) sum s |M|^2)


@dataclass(frozen=True)
class OtherSources:
    """The field's brightest steady sources but the trigger's own. Changes are shares of their flux,
    and medians over them."""

    count: int = 0
    change: float = nan  # during the pulse
    error: float = nan  # what thermal noise gives one source's change
    scatter: float = nan  # the rms of such changes at other times, with thermal noise taken out


class SkyModels:
    """What is known of each field's steady sky. Here nothing is, as in a search without images."""

    def __init__(self, source: VisibilitySource) -> None:
        self.as_read = source  # with the steady sky in it

    def model(self, step: int) -> "SteadySky | None":
        """The one that was subtracted from that step."""
        return None

    def gains(self, cutout: Cutout) -> NDArray[np.complex64]:
        """conj(g_i) g_j, in the shape of `cutout.filtered`."""
        return np.ones(cutout.filtered.shape, np.complex64)

    def frame_error_rad(self, step: int) -> float:
        """That of all positions which are found with those gains."""
        return 0.0

    def steady_pattern(self, cutout: Cutout) -> NDArray[np.complex64]:
        """As `cutout.steady`, with all that was subtracted before the search."""
        return cutout.steady

    def modelled_flux(self, step: int, offset: NDArray, bands: range) -> tuple[float, float]:
        """What was subtracted at a place: its steady and its nearby flux."""
        return 0.0, 0.0

    def other_sources(self, first_step: int, n_steps: int, offset: NDArray) -> OtherSources:
        """During a pulse at an offset, which may be NaN."""
        return OtherSources()


def compare_with_steady_sky(cutout: Cutout, pattern: NDArray[np.complex64]) -> SteadyLikeness:
    values, variance, steady = map(cutout.sum_groups, (cutout.filtered, cutout.variance, pattern))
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
            share=overlap.real.sum() / response.sum() / np.sqrt(cutout.trigger.width),
        )
