"""A trigger's visibilities, as the fringes of one source."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.geometry import direction_of
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup, VisibilitySource
from triflare.detect.trials import delay_steps
from triflare.measure.cutouts import Cutout


@dataclass(frozen=True)
class Fringes:
    """Polarisations are added: calibration puts them in phase, and nothing else has a position."""

    values: NDArray[np.complex64]  # (band, baseline) weighted for summing
    variance: NDArray[np.float32]  # as values; 0 where missing
    uvw: NDArray[np.float64]  # (band, baseline, 3) in wavelengths
    freq_hz: NDArray[np.float64]  # (band,)
    bandwidth_hz: NDArray[np.float64]  # (band,)

    @classmethod
    def from_bands(
        cls,
        setup: Setup,
        bands: NDArray[np.intp],
        filtered: NDArray[np.complex64],
        variance: NDArray[np.float32],
        uvw_m: NDArray[np.float64],
    ) -> "Fringes":
        """From (band, polarisation, baseline) values and variances, and (band, baseline, 3) uvw.

        Bands without data are dropped, and baselines without uvw are left out.
        """
        present = variance.any(axis=(1, 2))
        freq_hz, bandwidth_hz = setup.freq_hz[bands[present]], setup.bandwidth_hz[bands[present]]
        uvw = uvw_m[present] * (freq_hz / SPEED_OF_LIGHT_M_S)[:, None, None]
        placed = np.einsum("...i,...i", uvw, uvw) > 0
        uvw[~placed] = 0
        values, variance = filtered[present].sum(axis=1), variance[present].sum(axis=1)
        return cls(values * placed, variance * placed, uvw, freq_hz, bandwidth_hz)

    @classmethod
    def of(
        cls, source: VisibilitySource, cutout: Cutout, gains: NDArray[np.complex64], centre: float
    ) -> tuple["Fringes", NDArray[np.float64]]:
        """Of a pulse centred on a fractional step; and the (2,) ICRS phase centre at that time.

        The phases of the `gains`, which are in the shape of `cutout.filtered`, are taken out.
        """
        setup, trigger = source.setup, cutout.trigger
        bands = np.flatnonzero(trigger.bands)
        # The trial weighs its steps by the pulse's flux in each, so its uvw is their centroid's.
        centre = np.clip(centre, trigger.start, trigger.start + trigger.width - 1)
        delays = np.rint(delay_steps(setup, trigger.dm, trigger.start))[bands]
        steps = np.minimum(centre + delays, setup.scan_of(trigger.start)[-1])
        uvw_at = {step: _interpolate_uvw(source, step) for step in np.unique(steps)}
        uvw_m = np.array([uvw_at[step] for step in steps])
        phased, variance = cutout.filtered * np.sign(gains).conj(), cutout.variance * (gains != 0)
        fringes = cls.from_bands(setup, bands, phased, variance, uvw_m)
        return fringes, setup.phase_centre_rad[round(centre)]

    @cached_property
    def excess_power(self) -> float:
        """sum (|value|^2 - variance), but no less than its own noise."""
        excess = np.vdot(self.values, self.values).real - self.variance.sum(dtype=float)
        return float(max(excess, np.linalg.norm(self.variance)))

    @property
    def sigma(self) -> float:
        """The noise of the real part of the sum of all the values."""
        return float(np.sqrt(self.variance.sum(dtype=float) / 2))

    @property
    def significance(self) -> float:
        """Of a source at the direction that the phases refer to."""
        return float(self.values.real.sum(dtype=float) / self.sigma)

    def select(self, baselines: NDArray[np.bool_]) -> "Fringes":
        values, variance = self.values[:, baselines], self.variance[:, baselines]
        return replace(self, values=values, variance=variance, uvw=self.uvw[:, baselines])

    def toward(self, offset: ArrayLike) -> "Fringes":
        """Phased to an offset (l, m)."""
        return self.along(direction_of(offset))

    def recentred(self, axes: NDArray[np.float64]) -> "Fringes":
        """Phased to the last of (3, 3) axes, which become those of u, v and w."""
        return replace(self.along(axes[2]), uvw=self.uvw @ axes.T)

    def along(self, direction: NDArray[np.float64]) -> "Fringes":
        """Phased to a direction (l, m, n), and weighted by what bandwidth smearing leaves there.

        V sinc(p bandwidth / freq) exp(-2 pi i p), where p = u l + v m + w (n - 1) in turns.
        """
        turns = self.uvw @ (direction - (0, 0, 1))
        across_band = turns * (self.bandwidth_hz / self.freq_hz)[:, None]
        coherence = np.sinc(across_band.astype(np.float32))
        values = self.values * coherence * phasor(-turns)
        return replace(self, values=values, variance=self.variance * coherence**2)


def phasor(turns: NDArray[np.floating]) -> NDArray[np.complex64]:
    """exp(2 pi i turns), several times faster than the complex exponential."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def _interpolate_uvw(source: VisibilitySource, step: float) -> NDArray[np.float64]:
    before, after = source.read_uvw(int(step)), source.read_uvw(int(np.ceil(step)))
    between = before + (after - before) * (step % 1)
    return np.where(np.isnan(between), np.fmax(before, after), between)
