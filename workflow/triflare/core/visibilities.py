"""The one in-memory form of an observation, whatever file it came from.

Baseline (i, j) has i < j and uvw = position_j - position_i. A source of flux S at direction
cosines (l, m, n) gives V = S exp(+2 pi i (u l + v m + w (n - 1)) freq / c), where S is U + iV
in the cross hand XY, and Q + iU in RL.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import count_baselines

SPEED_OF_LIGHT_M_S = 299_792_458.0
SECONDS_PER_DAY = 86_400.0
EARTH_RAD_S = 7.292115e-5  # its rate of turning


@dataclass(frozen=True)
class Setup:
    """Everything about an observation but its samples."""

    telescope: str
    antenna_names: tuple[str, ...]
    antenna_xyz_m: NDArray[np.float64]  # (antenna, 3) ITRF; NaN if unknown
    dish_diameter_m: float  # NaN if unknown
    mjd: NDArray[np.float64]  # (step,) centre of each step, UTC, ascending
    step_s: NDArray[np.float64]  # (step,) time from one step to the next
    scan: NDArray[np.int64]  # (step,) goes up by one at each gap or change of field
    phase_centre_rad: NDArray[np.float64]  # (step, 2) ICRS RA and Dec; NaN if unknown
    freq_hz: NDArray[np.float64]  # (channel,) centres, ascending
    bandwidth_hz: NDArray[np.float64]  # (channel,)
    polarisations: tuple[str, ...]  # in a search, parallel hands or Stokes I: ("XX", "YY"), ("I",)

    @property
    def n_antennas(self) -> int:
        return len(self.antenna_names)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The lengths of the axes (channel, polarisation, step, baseline)."""
        n_baselines = count_baselines(self.n_antennas)
        return len(self.freq_hz), len(self.polarisations), len(self.mjd), n_baselines

    @property
    def scans(self) -> list[range]:
        """The steps of each scan. No time filter reaches from one scan into another."""
        edges = [0, *(np.flatnonzero(np.diff(self.scan)) + 1).tolist(), len(self.scan)]
        return [range(start, stop) for start, stop in zip(edges, edges[1:], strict=False)]

    def select_steps(self, steps: slice | NDArray[np.int64]) -> "Setup":
        return replace(
            self,
            mjd=self.mjd[steps],
            step_s=self.step_s[steps],
            scan=self.scan[steps],
            phase_centre_rad=self.phase_centre_rad[steps],
        )

    def scan_of(self, step: int) -> range:
        start, stop = np.searchsorted(self.scan, self.scan[step] + np.arange(2))
        return range(start, stop)

    @property
    def edges_hz(self) -> NDArray[np.float64]:
        """(2, channel) the bottom and the top of each channel."""
        half_hz = self.bandwidth_hz / 2
        return np.array([self.freq_hz - half_hz, self.freq_hz + half_hz])


class VisibilitySource(Protocol):
    """Visibilities in memory or on disk, read one channel and polarisation at a time."""

    @property
    def setup(self) -> Setup: ...

    def read(
        self, channel: int, polarisation: int, start: int, stop: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        """Data and weight of steps start to stop, both (step, baseline). Not to be written to."""

    def read_uvw(self, step: int) -> NDArray[np.float64]:
        """(baseline, 3) in metres; NaN where the file has none."""


class VisibilityStream(Protocol):
    """Visibilities in memory or in the user's files, read a few whole steps at a time."""

    @property
    def setup(self) -> Setup: ...

    def stream(self, steps: range) -> Iterator["Visibilities"]:
        """Consecutive pieces of those steps, each valid until the next. Not to be written to."""


@dataclass(frozen=True)
class Visibilities:
    """An observation held in memory. A missing sample has weight 0 and data 0."""

    setup: Setup
    data: NDArray[np.complex64]  # (channel, polarisation, step, baseline) in the file's unit
    weight: NDArray[np.float32]  # as data; proportional to 1 / variance
    uvw_m: NDArray[np.float64]  # (step, baseline, 3); NaN where the file has none

    def read(
        self, channel: int, polarisation: int, start: int, stop: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
        where = channel, polarisation, slice(start, stop)
        return self.data[where], self.weight[where]

    def read_uvw(self, step: int) -> NDArray[np.float64]:
        return self.uvw_m[step]

    def stream(self, steps: range) -> Iterator["Visibilities"]:
        for step in steps:
            own = slice(step, step + 1)
            samples = self.data[:, :, own], self.weight[:, :, own]
            yield Visibilities(self.setup.select_steps(own), *samples, self.uvw_m[own])
