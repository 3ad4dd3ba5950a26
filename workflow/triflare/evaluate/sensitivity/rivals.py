"""The two searches that ours is compared with, each at 0.1 false alarms an observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.stats import median_abs_deviation

from triflare.core.baselines import to_matrix
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S, Visibilities
from triflare.filters.bank import TrialSeries, matched_bank
from triflare.filters.difference import difference
from triflare.filters.filtered import FilteredTrials
from triflare.ingest.averaging import average_visibilities
from triflare.ingest.settings import IngestSettings
from triflare.inject.events import add_events
from triflare.inject.transients import Transient

FALSE_ALARMS = 0.1


@dataclass(frozen=True)
class DifferenceSearch:
    """The sum of all closure products of once-differenced visibilities, against a threshold."""

    subbands: int
    threshold: float = np.inf

    def differences(self, vis: Visibilities) -> NDArray[np.complex64]:
        """(sub-band, polarisation, step, baseline) in units of the noise."""
        return difference(average_visibilities(vis, IngestSettings(subbands=self.subbands))).data

    def calibrated(self, quiet_sums: Sequence[NDArray[np.float32]]) -> "DifferenceSearch":
        """With the threshold that the `sum_triangles` of quiet observations pass as often."""
        ranked = np.sort(np.concatenate(quiet_sums))
        return replace(self, threshold=ranked[-1 - int(FALSE_ALARMS * len(quiet_sums))])

    def calibrated_on(self, quiet: Visibilities) -> "DifferenceSearch":
        """The same from a single quiet observation, taking its sums to be normal."""
        sums = sum_triangles(self.differences(quiet))
        sums = sums[sums != 0]
        spread = NormalDist(np.median(sums), median_abs_deviation(sums, scale="normal"))
        return replace(self, threshold=spread.inv_cdf(1 - FALSE_ALARMS / len(sums)))

    def finds(self, vis: Visibilities, pulse: Transient) -> bool:
        from_centre_s = (vis.setup.mjd - pulse.mjd) * SECONDS_PER_DAY
        rising = np.abs(from_centre_s) <= pulse.width_s + vis.setup.step_s / 2
        return bool(np.any(sum_triangles(self.differences(vis)[:, :, rising]) > self.threshold))


def sum_triangles(differences: NDArray[np.complex64]) -> NDArray[np.float32]:
    """(step,) over all triangles, sub-bands and polarisations."""
    matrix = to_matrix(differences)
    return (matrix @ matrix * matrix.conj()).real.sum(axis=(0, 1, 3, 4)) / 6


def imaging_finds(vis: Visibilities, pulse: Transient, field_radius_deg: float) -> bool:
    """Ideal imaging of calibrated visibilities with a noise of 1 and no steady sky.

    The pixel lies exactly on the source, and goes through our own time filters. The threshold
    counts their trials, and the peaks that noise makes in an image of the whole field.
    """
    n_steps = len(vis.setup.mjd)
    blank = replace(vis, data=np.zeros_like(vis.data))
    lasting = replace(pulse, flux=1, shape="top_hat", width_s=SECONDS_PER_DAY)
    beam = add_events(blank, [lasting]).data
    pixel = (vis.data * beam.conj()).sum(axis=(0, 1, 3))[:, None]
    pixel /= np.sqrt(np.mean((np.abs(beam) ** 2).sum(axis=(0, 1, 3))))

    bank = matched_bank(n_steps, 32, dense=True)
    series = [TrialSeries(f, range(0, n_steps - f.width + 1, f.bin_steps)) for f in bank]
    trials = FilteredTrials(series, n_baselines=1)
    trials.fill(pixel, np.ones(pixel.shape, np.float32), 0, np.ones(1, np.float32))
    sigmas = trials.read(slice(None))[0].real[:, 0]

    uv = vis.uvw_m[n_steps // 2, :, :2] * vis.setup.freq_hz.mean() / SPEED_OF_LIGHT_M_S
    area = np.pi * np.radians(field_radius_deg) ** 2
    peaks = len(sigmas) * area * np.sqrt(2 * np.pi * np.linalg.det(uv.T @ uv / len(uv)))
    threshold = brentq(lambda z: peaks * z * np.exp(-(z**2) / 2) - FALSE_ALARMS, 1, 20)
    return bool(sigmas.max() > threshold)
