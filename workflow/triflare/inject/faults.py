"""Faults of the instrument, which scale what is already there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Visibilities
from triflare.inject.events import Event

_WHOLE_SAMPLE = 0.999


@dataclass(frozen=True, kw_only=True)
class Fault(Event):
    """A factor on each baseline. A sample that is 0 throughout goes missing, as when it is read."""

    factors: NDArray[np.complex128]  # (baseline,) 1 where nothing changes

    def add_to(self, vis: Visibilities) -> None:
        steps, envelope = self.envelope(vis.setup)
        envelope[envelope > _WHOLE_SAMPLE] = 1
        hit = np.flatnonzero(self.factors != 1)
        factors = 1 + envelope[:, None, :, None] * (self.factors[hit] - 1)
        vis.data[:, :, steps, hit] *= factors
        vis.weight[:, :, steps, hit] *= factors != 0
