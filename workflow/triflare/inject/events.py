"""What every injected event has: a place in time and frequency."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from numpy.typing import NDArray

from triflare.core.dispersion import DISPERSION_S_HZ2, dispersion_delay_s
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.inject.shapes import SHAPES
from triflare.simulate.predict import polarisation_shares

_FAINTEST = 1e-4  # of the peak; fainter tails are left out
_MAX_FREQUENCIES_PER_CHANNEL = 64


@dataclass(frozen=True, kw_only=True)
class Event(ABC):
    """Something brief. It holds all its random draws, so it can be added block by block."""

    kind: str
    mjd: float  # centre, at the top of the band
    width_s: float  # full width at half maximum
    shape: str = "top_hat"  # a key of SHAPES
    freq_lo_hz: float = 0.0
    freq_hi_hz: float = inf
    dm: float = 0.0  # pc / cm^3

    @abstractmethod
    def add_to(self, vis: Visibilities) -> None:
        """Change `vis` in place, in the steps and channels that the event reaches."""

    def lit_bandwidth_hz(self, setup: Setup) -> NDArray[np.float64]:
        """(channel,) how much of each channel lies within the event's band."""
        half_hz = setup.bandwidth_hz / 2
        above_hz = np.minimum(half_hz, self.freq_hi_hz - setup.freq_hz)
        below_hz = np.minimum(half_hz, setup.freq_hz - self.freq_lo_hz)
        return np.maximum(above_hz + below_hz, 0)

    def envelope(self, setup: Setup) -> tuple[slice, NDArray[np.float64]]:
        """The steps reached, and the (channel, step) mean of the shape over each sample."""
        time_s = (setup.mjd - self.mjd) * SECONDS_PER_DAY - self._delays_s(setup)[..., None]
        integral, half_s = SHAPES[self.shape], setup.step_s / 2
        area = integral((time_s + half_s) / self.width_s)
        area -= integral((time_s - half_s) / self.width_s)
        mean = area.mean(axis=1) * self.width_s / setup.step_s
        mean[mean < _FAINTEST * np.minimum(1, self.width_s / setup.step_s)] = 0
        mean = mean * (self.lit_bandwidth_hz(setup) / setup.bandwidth_hz)[:, None]
        lit = np.flatnonzero(mean.any(axis=0))
        steps = slice(int(lit[0]), int(lit[-1]) + 1) if len(lit) else slice(0, 0)
        return steps, mean[:, steps]

    def _delays_s(self, setup: Setup) -> NDArray[np.float64]:
        """(channel, frequency): arrival times, sampled finely enough to smear each channel."""
        if not self.dm:
            return np.zeros((1, 1))
        sweep_s = 2 * DISPERSION_S_HZ2 * self.dm * setup.bandwidth_hz / setup.freq_hz**3
        n = int(min(np.ceil(8 * sweep_s.max() / setup.step_s.min()), _MAX_FREQUENCIES_PER_CHANNEL))
        across = (np.arange(n) + 0.5) / n - 0.5
        return dispersion_delay_s(setup, self.dm)[:, None] + np.outer(sweep_s, across)


@dataclass(frozen=True, kw_only=True)
class Emission(Event):
    """An event that adds power."""

    flux: float  # peak amplitude of a visibility at the mean frequency, in the data's unit
    spectral_index: float = 0.0
    polarised: float = 0.0  # 1 puts all the power in XX or RR, and -1 all in YY or LL

    def dynamic_spectrum(self, setup: Setup) -> tuple[slice, NDArray[np.float64]]:
        """The steps reached, and the flux in each (channel, polarisation, step)."""
        steps, envelope = self.envelope(setup)
        spectrum = self.flux * (setup.freq_hz / setup.freq_hz.mean()) ** self.spectral_index
        shares = polarisation_shares(setup, self.polarised)
        return steps, (spectrum[:, None] * envelope)[:, None] * shares[:, None]


@dataclass(frozen=True, kw_only=True)
class Series(Event):
    """Many events of one cause."""

    parts: tuple[Event, ...]

    def add_to(self, vis: Visibilities) -> None:
        for part in self.parts:
            part.add_to(vis)


def add_events(vis: Visibilities, events: Iterable[Event]) -> Visibilities:
    """A copy of `vis` with the events in it."""
    vis = replace(vis, data=vis.data.copy(), weight=vis.weight.copy())
    for event in events:
        event.add_to(vis)
    return vis
