"""Fold light curves at a period."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.extract.spectrum import DynamicSpectrum
from triflare.extract.stokes import STOKES, Fluxes
from triflare.sources.arrivals import arrival_s

_BINS = 8, 256  # the fewest and the most; between them a bin is as long as a step


@dataclass(frozen=True)
class Folded:
    """Phase is in turns from the earliest step, at the barycentre."""

    period_s: float
    phases: list[NDArray[np.float64]]  # for each observation, (step,)
    profile: Fluxes  # (bin, Stokes) the weighted mean of the steps whose middles fall in it
    n_steps: NDArray[np.int64]  # (bin,)

    @property
    def bin_phase(self) -> NDArray[np.float64]:
        """(bin,) their centres."""
        return np.arange(len(self.n_steps)) / len(self.n_steps)


def fold(
    spectra: Sequence[DynamicSpectrum], curves: Sequence[Fluxes], period_s: float, dm: float
) -> Folded:
    """`curves` are the spectra's light curves, dedispersed at `dm`."""
    times_s = [
        np.array(
            [arrival_s(mjd, each.setup, each.ra_deg, each.dec_deg, dm) for mjd in each.setup.mjd]
        )
        for each in spectra
    ]
    first_s = min(each[0] for each in times_s)
    phases = [(each - first_s) / period_s % 1 for each in times_s]
    step_s = np.median(np.concatenate([each.setup.step_s for each in spectra]))
    n_bins = int(np.clip(round(period_s / step_s), *_BINS))
    bins = np.rint(np.concatenate(phases) * n_bins).astype(int) % n_bins
    by_step, sums = (
        Fluxes(*np.concatenate(curves, axis=1)).sums(),
        np.zeros((2, n_bins, len(STOKES))),
    )
    np.add.at(sums.swapaxes(0, 1), bins, by_step.swapaxes(0, 1))
    counts = np.bincount(bins[by_step[1, :, 0] > 0], minlength=n_bins)
    return Folded(period_s, phases, Fluxes.from_sums(sums), counts)
