"""Where some steps sample the Fourier plane, and the sums between the sky and those samples."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import from_phase_centre
from triflare.core.simd import LANES
from triflare.core.threads import spread
from triflare.core.visibilities import EARTH_RAD_S, SPEED_OF_LIGHT_M_S, VisibilitySource
from triflare.sky.fringe_kernels import add_fringes, sum_fringes

_AXES = np.eye(3, dtype=np.float32)
_LONGEST_RUN = 48  # sub-bands over which single precision keeps the recurrence to 1e-4
_EVEN = 1e-5  # how closely the spacings within a run agree


class PhasedSums(NamedTuple):
    """Sums over baselines of weighted visibilities that are phased to some directions."""

    real: NDArray[np.float32]  # (step, direction, band)
    pull: NDArray[np.float32]  # (step, direction, 2) the gradient of the band's sum in l and m
    response: NDArray[np.float32]  # (step, direction) the weighted mean of the squared smearing

    def select(self, directions: NDArray[np.intp]) -> "PhasedSums":
        return PhasedSums(*(each[:, directions] for each in (self.real, self.pull, self.response)))


@dataclass(frozen=True)
class Smearing:
    """How the fringes were averaged. By default, as a correlator does it."""

    frequencies: int = 1000  # evenly spread over a sub-band
    in_time: bool = True  # over the whole step


@dataclass(frozen=True)
class Sampling:
    uvw_m: NDArray[np.float32]  # (step, baseline, 3); 0 where unknown
    turn_rad: NDArray[np.float32]  # (step, 3) the Earth's turn within a step, as a vector in uvw
    freq_hz: NDArray[np.float64]  # (band,)
    bandwidth_hz: NDArray[np.float64]  # (band,)
    smearing: Smearing = Smearing()

    @classmethod
    def of(cls, source: VisibilitySource, steps: NDArray[np.int64]) -> "Sampling":
        setup = source.setup
        uvw_m = np.nan_to_num(np.array([source.read_uvw(step) for step in steps], np.float32))
        dec = setup.phase_centre_rad[steps, 1]
        pole = np.column_stack([np.zeros_like(dec), np.cos(dec), np.sin(dec)])
        turn_rad = pole * (EARTH_RAD_S * setup.step_s[steps, None])
        return cls(uvw_m, turn_rad.astype(np.float32), setup.freq_hz, setup.bandwidth_hz)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The lengths of the axes (step, band, baseline)."""
        return len(self.uvw_m), len(self.freq_hz), self.uvw_m.shape[1]

    @property
    def wavelength_m(self) -> float:
        return SPEED_OF_LIGHT_M_S / float(self.freq_hz.mean())

    def select(
        self, steps: slice | NDArray = slice(None), bands: slice = slice(None)
    ) -> "Sampling":
        return replace(
            self,
            uvw_m=self.uvw_m[steps],
            turn_rad=self.turn_rad[steps],
            freq_hz=self.freq_hz[bands],
            bandwidth_hz=self.bandwidth_hz[bands],
        )

    def predict(
        self, offsets: NDArray, flux: NDArray, out: NDArray[np.complex64] | None = None
    ) -> NDArray[np.complex64]:
        """Add V = sum of S a exp(2 pi i (u l + v m + w (n - 1))) to (step, band, baseline).

        `offsets` are (source, 2) or (step, source, 2) direction cosines, `flux` is (source, band)
        or (step, source, band), and a is what smearing leaves of a source.
        """
        out = np.zeros(self.shape, np.complex64) if out is None else out
        directions = self._directions(offsets)
        flux = np.broadcast_to(flux, (*directions.shape[:2], len(self.freq_hz)))
        geometry, runs = self._geometry, self._runs

        def add(step: int) -> None:
            arrays = (np.array(each[step], np.float32) for each in (directions, flux))
            add_fringes(geometry[step], runs, *arrays, out[step])

        spread(add, range(len(out) if directions.size else 0))
        return out

    def phase_to(
        self, offsets: NDArray, weighted: NDArray[np.complex64], weight: NDArray[np.float32]
    ) -> PhasedSums:
        """The adjoint of `predict`. `weighted` is (step, band, baseline) visibilities times their
        weights, and `weight` is (step, baseline), summed over the bands."""
        directions = self._directions(offsets)
        real = np.empty((*directions.shape[:2], len(self.freq_hz)), np.float32)
        moments = np.empty((*directions.shape[:2], 4), np.float32)
        share = weight / np.maximum(weight.sum(axis=1, keepdims=True), np.float32(1e-37))
        geometry, runs = self._geometry.copy(), self._runs
        geometry[:, 6, : share.shape[1]] = share

        def add_up(step: int) -> None:
            towards, values = (
                np.array(directions[step], np.float32),
                np.ascontiguousarray(weighted[step]),
            )
            sum_fringes(geometry[step], runs, towards, values, real[step], moments[step])

        spread(add_up, range(len(real) if directions.size else 0))
        slopes = -directions[..., :2] / np.maximum(directions[..., 2:] + 1, 0.01)  # of n
        pull = 2 * np.pi * (moments[..., :2] + moments[..., 2:3] * slopes)
        return PhasedSums(real, pull.astype(np.float32), moments[..., 3])

    def curvature(self, offsets: NDArray, weight: NDArray[np.float32]) -> NDArray[np.float64]:
        """(direction, 2, 2) the mean square gradient of the fringes' phase in l and m, under the
        (step, baseline) weight. It is the curvature of the synthesised beam's peak."""
        uvw = self.uvw_m.reshape(-1, 3) * (2 * np.pi / self.wavelength_m)
        share = weight.reshape(-1, 1) / max(weight.sum(dtype=float), 1e-300)
        slopes = -offsets / (from_phase_centre(offsets)[:, 2:] + 1).clip(min=0.01)
        axes = np.concatenate([np.tile(np.eye(2), (len(offsets), 1, 1)), slopes[..., None]], axis=2)
        return axes @ ((uvw * share).T @ uvw) @ axes.transpose(0, 2, 1)

    def _directions(self, offsets: NDArray) -> NDArray[np.float64]:
        return np.broadcast_to(from_phase_centre(offsets), (len(self.uvw_m), offsets.shape[-2], 3))

    @cached_property
    def _geometry(self) -> NDArray[np.float32]:
        n_steps, _, n_baselines = self.shape
        geometry = np.zeros((n_steps, 7, -(-n_baselines // LANES) * LANES), np.float32)
        delay_s = self.uvw_m / np.float32(SPEED_OF_LIGHT_M_S)
        drift_s = delay_s @ np.cross(self.turn_rad[:, None] * self.smearing.in_time, _AXES)
        geometry[:, :6, :n_baselines] = np.concatenate([delay_s, drift_s], 2).transpose(0, 2, 1)
        return geometry

    @cached_property
    def _runs(self) -> NDArray[np.float64]:
        """(run, 6) stretches of evenly spaced sub-bands, as the kernels take them."""
        runs, first, spacing_hz = [], 0, np.append(np.diff(self.freq_hz), 0)
        while first < len(self.freq_hz):
            ahead = spacing_hz[first : min(first + _LONGEST_RUN, len(spacing_hz)) - 1]
            even = np.abs(ahead - spacing_hz[first]) <= _EVEN * spacing_hz[first]
            stop = first + 1 + int(np.cumprod(even).sum())
            averaged = self.bandwidth_hz[first:stop].mean(), self.smearing.frequencies
            runs.append((first, stop, self.freq_hz[first], spacing_hz[first], *averaged))
            first = stop
        return np.array(runs, np.float64)
