"""What is kept of a chunk's fit: enough to subtract its sky again, from any channels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.sky.chunk import baseline_gains
from triflare.sky.fit import SkyFit
from triflare.sky.flares import Flare
from triflare.sky.model import SteadySky
from triflare.sky.point_sources import PointSources


@dataclass(frozen=True)
class FittedSky:
    steps: NDArray[np.int64]  # (step,) of the observation
    gains: NDArray[np.complex128]  # (step, hand, antenna) on top of the field's bandpass
    sources: PointSources
    flares: tuple[Flare, ...]
    baseline_weight: NDArray[np.float64]  # (baseline,) one over the variance of the data as read
    curvature: NDArray[np.float64]  # (2, 2) of the synthesised beam: see `Sampling.curvature`

    @classmethod
    def of(cls, fit: SkyFit, sky: SteadySky) -> "FittedSky":
        chunk, power = fit.chunk, np.abs(baseline_gains(sky.bandpass).swapaxes(0, 1)) ** 2
        as_read = np.sum(chunk.weight.sum(axis=1) / np.where(power > 0, power, 1), (0, 1), float)
        weight = fit.trust.baselines * as_read / np.count_nonzero(chunk.weight, (0, 1, 2)).clip(1)
        by_step = np.broadcast_to(weight, chunk.sampling.uvw_m.shape[:2])
        (curvature,) = chunk.sampling.curvature(np.zeros((1, 2)), by_step)
        return cls(chunk.steps, fit.gains, fit.sources, tuple(fit.flares), weight, curvature)
