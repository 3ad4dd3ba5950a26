"""Follow a peak up on the visibilities themselves, with every baseline and no grid."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import count_antennas, to_matrix
from triflare.core.jit import kernel
from triflare.imaging.field_images import FieldImages
from triflare.imaging.trials import Trial
from triflare.sky.point_sources import beam_axes, limit_move
from triflare.sky.residuals import Residuals

_PATCH_SPACING_RAD = 1.2  # rms phase over the baselines
_PATCH_REACH = 0.6  # of a coarse pixel
_MAX_PATCH_RADIUS = 6  # spacings
_NEWTON_STEPS = 5
_CONVERGED = 0.3  # of the thermal error
_KEPT_SAMPLES = 12_000_000
_SHORT = 8  # the steady level hardly matters to a pulse this many times shorter than the field
_LEAST_SHARE, _MOST_SHARE = 0.25, 0.8
_POWER_SIGMAS, _SCATTER_SIGMAS = 3.0, 1.0  # of a chi-square, that chance may add to it
_GAIN_ERRORS = 0.25  # rms, that a source in the field may still show


class FilteredTrial:
    """A trial's residuals: the pulse's steps, less their share of all steps if it is long."""

    def __init__(self, field: FieldImages, trial: Trial, *, with_level: bool = False) -> None:
        self._field, self.trial = field, trial
        reach = field.band.reach(trial)
        with_level |= trial.width * _SHORT > len(field)
        margin = max(_SHORT * trial.width, 2 * _SHORT) * with_level
        self.steps = field.clip(reach.start - margin, reach.stop + margin)
        self.bands = field.band.subbands(trial.window)
        where = slice(self.steps.start, self.steps.stop), self.bands
        on = field.band.mask(trial, self.steps).repeat(np.diff(field.band.edges), axis=1)[
            :, self.bands
        ]
        self.weight = field.weight[where].astype(float)
        share = np.sum(self.weight * on, axis=0) / np.maximum(self.weight.sum(axis=0), 1e-300)
        self.on, self.coefficients = on, (on - share * with_level).astype(np.float32)
        self.rms = math.sqrt(np.sum(self.coefficients**2 * field.variance[where])) or math.inf
        self._kept: list[tuple[Residuals, slice]] = []

    def pieces(self) -> Iterable[tuple[Residuals, slice]]:
        """Not yet filtered; each with its rows of `coefficients`. Small ones are read once."""
        if not self._kept:
            pieces = self._field.read(self.steps, self.bands)
            if self.weight.size * self._field.n_baselines > _KEPT_SAMPLES:
                return pieces
            self._kept = list(pieces)
        return self._kept

    def axes(self, offset: NDArray[np.float64]) -> NDArray[np.float64]:
        """(2, 2) see `beam_axes`."""
        step = self.steps.start + int(np.sum(self.weight * self.on, axis=1).argmax())
        ((piece, _),) = self._field.read(range(step, step + 1), self.bands)
        return beam_axes(piece, offset[None])[0]

    def sigmas(self, offsets: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(direction,) the S/N at each of some offsets, and (direction, 2) its gradient."""
        (real, response), pull = np.zeros((2, len(offsets))), np.zeros(offsets.shape)
        for piece, where in self.pieces():
            factors = self.coefficients[where]
            if self.trial.window.dm_index:  # the gradient comes summed over the band
                piece = replace(piece, weighted=piece.weighted * factors[..., None])
                factors = np.ones_like(factors)
            sums, weight = piece.phase_to(offsets), self.weight[where]
            real += np.einsum("tdb,tb->d", sums.real, factors, dtype=float)
            by_step = np.sum(factors * weight, axis=1) / weight.sum(axis=1).clip(min=1e-300)
            pull += np.tensordot(by_step, sums.pull, 1)
            response += weight.sum(axis=1) @ sums.response / max(self.weight.sum(), 1e-300)
        noise = self.rms * np.sqrt(response.clip(min=1e-3))
        return real / noise, pull / noise[:, None]


def climb(
    filtered: FilteredTrial, offset: NDArray[np.float64], pixel: float, least_sigmas: float
) -> tuple[NDArray[np.float64], float]:
    """The top of the peak in a coarse pixel, and its S/N. Stops early below `least_sigmas`."""
    axes = filtered.axes(offset)
    reach = _PATCH_REACH * pixel / np.linalg.norm(axes, axis=0)
    radii = np.minimum(np.ceil(reach / _PATCH_SPACING_RAD - 0.5), _MAX_PATCH_RADIUS).astype(int)
    lines = (np.arange(-n, n + 1) * span / (n + 0.5) for n, span in zip(radii, reach, strict=True))
    offsets = offset + np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 2) @ axes.T
    for _ in range(_NEWTON_STEPS):
        sigmas, gradients = filtered.sigmas(offsets)
        best = sigmas.argmax()
        offset, height = offsets[best], float(sigmas[best])
        move = limit_move(gradients[best] @ axes / max(height, 1))
        if height * (1 + move @ move) < least_sigmas or math.hypot(*move) * height < _CONVERGED:
            break
        offsets = (offset + axes @ move)[None]
    return offset, height


@dataclass(frozen=True)
class BaselineSums:
    """A trial phased to one direction. A point source of flux S gives values = S x response."""

    values: NDArray[np.complex128]  # (band, baseline) of the trial's window
    response: NDArray[np.float64]  # as values
    variance: NDArray[np.float64]  # as values: what thermal noise gives the real part

    @property
    def flux(self) -> float:
        return float(self.values.real.sum() / max(self.response.sum(), 1e-300))

    @property
    def thermal_snr(self) -> float:
        return float(self.values.real.sum() / math.sqrt(max(self.variance.sum(), 1e-300)))

    @property
    def measured_snr(self) -> float:
        """The sum over the noise that the scatter of its own baselines shows, or over thermal noise
        if that is more. Unlike a coarse image, this takes in the longest baselines."""
        squares = np.sum(np.abs(self._misfit()[0]) ** 2)
        return self.thermal_snr / math.sqrt(max(1, squares / 2 / self.variance.sum()))

    @property
    def antenna_scatter(self) -> float:
        """The rms of the antennas' sums about a point source, over what their baselines imply.

        It is 1 for a source in noise. A wavefront from elsewhere makes peaks where some antennas
        happen to align, far higher than noise of its power would, and then the antennas scatter.
        """
        misfit, variance = self._misfit()
        by_antenna, variances = (to_matrix(each).sum(axis=1) for each in (misfit, variance))
        chi_square, freedom = _chi_square(by_antenna, variances)
        chi_square -= 2 * _GAIN_ERRORS**2 * self.thermal_snr**2
        chi_square /= np.divide(*_chi_square(misfit, variance))
        return math.sqrt(max(1, (chi_square - _SCATTER_SIGMAS * math.sqrt(2 * freedom)) / freedom))

    def is_point(self, n_directions: float) -> bool:
        """Whether the point source holds more of the event's power than interference can put in
        the best of so many directions.

        N antennas of random phase align to A^2 = ln(directions) / N, and a peak then holds A^4.
        """
        chi_square, freedom = _chi_square(*self._misfit())
        unexplained = max(chi_square - freedom - _POWER_SIGMAS * math.sqrt(2 * freedom), 0)
        by_chance = (math.log(1e3 * n_directions) / count_antennas(freedom // 2)) ** 2
        share = np.clip(by_chance, _LEAST_SHARE, _MOST_SHARE)
        return self.thermal_snr > 0 and self.thermal_snr**2 * (1 - share) > share * unexplained

    def _misfit(self) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
        """(baseline,) what the point source leaves, over the whole window, and its variance."""
        return np.sum(self.values - self.flux * self.response, axis=0), self.variance.sum(axis=0)


def _chi_square(values: NDArray[np.complex128], variance: NDArray[np.float64]) -> tuple[float, int]:
    """And its degrees of freedom."""
    present = variance > 0
    squares = np.abs(values[present]) ** 2 / variance[present]
    return float(squares.sum()) + 1e-30, max(2 * len(squares), 2)


def sum_baselines(
    filtered: FilteredTrial, offset: NDArray[np.float64], flare: NDArray | None = None
) -> BaselineSums:
    """`flare` is the (step, band) flux that was taken out of the residuals at that place."""
    sums = None
    for piece, where in filtered.pieces():
        sums = np.zeros((4, *piece.weighted.shape[1:]), np.float32) if sums is None else sums
        factors = filtered.coefficients[where]
        weight = factors * piece.band_weight
        put_back = weight * (0 if flare is None else flare[where])
        terms = factors, put_back, weight * filtered.on[where], weight * factors * piece.trust
        fringes = piece.sampling.predict(offset[None], np.ones((1, 1)))
        shares, values = piece.baseline_shares, np.ascontiguousarray(piece.weighted)
        _add_phased(values, fringes, shares, np.stack(terms, axis=2, dtype=np.float32), sums)
    assert sums is not None
    real, imag, response, variance = sums.astype(float)
    return BaselineSums(real + 1j * imag, response, variance)


@partial(kernel, fastmath=True)
def _add_phased(
    values: NDArray, fringes: NDArray, shares: NDArray, terms: NDArray, sums: NDArray
) -> None:
    """Add to (4, band, baseline) the real and imaginary sums, the response and the variance.

    `terms`, (step, band, 4), are the factor of the values, and those of the fringe's power in the
    real sum, in the response and in the variance.
    """
    for band, step in np.ndindex(values.shape[1], len(values)):
        factor, put_back, response, variance = terms[step, band]
        row, fringe, share = values[step, band], fringes[step, band], shares[step]
        reals, imags, responses, variances = (
            sums[0, band],
            sums[1, band],
            sums[2, band],
            sums[3, band],
        )
        for baseline in range(len(row)):
            wave = fringe[baseline]
            phased = row[baseline] * wave.conjugate()
            power = (wave.real**2 + wave.imag**2) * share[baseline]
            reals[baseline] += factor * phased.real + put_back * power
            imags[baseline] += factor * phased.imag
            responses[baseline] += response * power
            variances[baseline] += variance * power
