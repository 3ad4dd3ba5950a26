"""What is kept of a chunk's fit: enough to subtract its sky again, from any channels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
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
    weight: NDArray[np.float32]  # (band, hand, baseline) in proportion to 1 / variance, as read
    curvature: NDArray[np.float64]  # (2, 2) of the synthesised beam: see `Sampling.curvature`

    @classmethod
    def of(cls, fit: SkyFit, sky: SteadySky) -> "FittedSky":
        chunk, power = fit.chunk, np.abs(baseline_gains(sky.bandpass)) ** 2
        usual = chunk.weight.sum(axis=1) / np.count_nonzero(chunk.weight, axis=1).clip(1)
        weight = fit.trust.baselines * usual.swapaxes(0, 1) / np.where(power > 0, power, 1)
        by_step = np.broadcast_to(weight.mean(axis=(0, 1)), chunk.sampling.uvw_m.shape[:2])
        (curvature,) = chunk.sampling.curvature(np.zeros((1, 2)), by_step)
        weight = (weight / max(weight.max(), 1e-300)).astype(np.float32)
        return cls(chunk.steps, fit.gains, fit.sources, tuple(fit.flares), weight, curvature)
