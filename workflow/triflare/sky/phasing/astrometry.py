"""Place a phased source by its fringe rates.

As the Earth turns, a baseline moves in the plane of the equator. So the rates are linear in the
source's projection onto that plane, and are the same for a source mirrored in the equator.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import direction_of
from triflare.sky.phasing.expectation import Expectation
from triflare.sky.phasing.gains import sum_by_antenna
from triflare.sky.phasing.given import best_shift, path_gradient
from triflare.sky.phasing.sample import Sample

Real = NDArray[np.float64]
_N_DRAWS = 2000
# A quiet ionosphere moves a source by this rms along each axis, times (154 MHz / frequency)^2.
_REFRACTION_RAD, _REFRACTION_HZ, _REFRACTION_S = np.radians(5 / 3600), 154e6, 60.0
_SEARCHED_SIGMAS, _MOST_CELLS, _MOST_TERMS = 4.0, 128, 20_000


@dataclass(frozen=True)
class Projection:
    """A measurement of where a source's unit vector falls on the plane of the equator."""

    axes: Real  # (3, 3) in the uvw frame: two in that plane, then the pole
    place: Real  # (2,) along the first two
    covariance: Real  # (2, 2)

    def sigmas_from(self, offset: Real) -> Real:
        """(...) how far offsets (..., 2) are from agreeing with it."""
        apart = direction_of(offset) @ self.axes[:2].T - self.place
        return np.sqrt(np.sum(apart @ np.linalg.inv(self.covariance) * apart, axis=-1))

    def locate(self, expected: Expectation) -> tuple[Real, float]:
        """The likeliest offset and its rms error, given also where the source is expected.

        Either may say more than the other, so the posterior is sampled from both.
        """
        rng = np.random.default_rng(0)
        normal = rng.standard_normal((_N_DRAWS, 2))
        normal[0] = 0
        root = np.linalg.cholesky(self.covariance)
        places = self.place + normal @ root.T
        places = places[np.sum(places**2, axis=1) < 1]
        height = np.sqrt(1 - np.sum(places**2, axis=1))
        mirrored = np.vstack([np.column_stack([places, s * height]) for s in (1, -1)]) @ self.axes
        offsets = np.vstack([mirrored[mirrored[:, 2] > 0, :2], expected.draw(rng, normal)])
        offsets = offsets[np.sum(offsets**2, axis=1) < 1]
        directions = direction_of(offsets)
        log_rates = -(self.sigmas_from(offsets) ** 2) / 2 - np.log(np.linalg.det(root))
        log_prior = expected.log_density(offsets)
        stretching = np.abs(directions @ self.axes[2]) / directions[:, 2] + 1e-12
        log_drawn = np.logaddexp(log_rates + np.log(stretching), log_prior)
        log_weights = log_rates + log_prior - log_drawn
        best = offsets[np.argmax(log_rates + log_prior)]
        weights = np.exp(log_weights - log_weights.max())
        return best, float(
            np.sqrt(np.average(np.sum((offsets - best) ** 2, axis=1), weights=weights))
        )


def fit_rates(sample: Sample, offset: Real, phases: NDArray[np.complex64]) -> Projection:
    """The projection that stops the fringes of the source that `phases` put at `offset`.

    Gains that wander are each antenna's own, so the scatter of the antennas measures them. A source
    that wanders turns the fringes just as a wrong position does, and is allowed for apart.
    """
    axes, slopes = _slopes(sample, _mean_over_time(sample, sample.baselines_m))
    series = sample.series(offset, phases)
    shift = best_shift(series.ravel(), slopes.reshape(-1, 2))
    series = series * np.exp(-1j * slopes @ shift)
    pulls = sum_by_antenna(np.einsum("tb,tbi->ib", series.imag, slopes))  # (2, antenna)
    n = max(int(pulls.any(axis=0).sum()), 4)
    scatter = pulls @ pulls.T * n / (n - 3) + _wander_scatter(sample, offset, series, slopes)
    curvature = _moments(series.real, slopes, slopes).sum(axis=0)
    information = curvature @ np.linalg.pinv(scatter) @ curvature + np.eye(2)  # a unit vector
    return Projection(axes, axes[:2] @ direction_of(offset) + shift, np.linalg.inv(information))


def search_rates(
    longer: Sample, sample: Sample, offset: Real, phases: NDArray[np.complex64], rough: Projection
) -> Projection:
    """Within a rough projection's errors, that at which a stretch's phases fit a longer time."""
    _, slopes = _slopes(longer, _mean_over_time(sample, sample.baselines_m), rough.axes)
    start = rough.place - rough.axes[:2] @ direction_of(offset)
    series, slopes = longer.series(offset, phases).ravel(), slopes.reshape(-1, 2)
    kept = np.random.default_rng(0).permutation(np.flatnonzero(series))[:_MOST_TERMS]
    series, slopes = series[kept] * np.exp(-1j * slopes[kept] @ start), slopes[kept]
    root = np.linalg.cholesky(rough.covariance)
    per_sigma = slopes @ root
    n = int(np.clip(4 * _SEARCHED_SIGMAS * per_sigma.std(axis=0).max(), 5, _MOST_CELLS))
    sigmas = np.linspace(-_SEARCHED_SIGMAS, _SEARCHED_SIGMAS, n)
    rows, columns = (
        np.exp(np.outer(-1j * sigmas, axis).astype(np.complex64)) for axis in per_sigma.T
    )
    heights = (rows * series.astype(np.complex64) @ columns.T).real
    best = sigmas[list(np.unravel_index(heights.argmax(), heights.shape))]
    return Projection(rough.axes, rough.place + root @ best, rough.covariance / n**2)


def _slopes(sample: Sample, origin_m: Real, axes: Real | None = None) -> tuple[Real, Real]:
    """The equator's axes, and (bin, baseline, 2) the phase that a unit shift along them adds."""
    moves_m = sample.baselines_m - origin_m
    if axes is None:
        axes = np.linalg.eigh(np.tensordot(moves_m, moves_m, ((0, 1), (0, 1))))[1].T[::-1]
    return axes, moves_m @ axes[:2].T * sample.rad_per_m


def _wander_scatter(
    sample: Sample, offset: Real, series: NDArray[np.complexfloating], slopes: Real
) -> Real:
    """(2, 2) the covariance of the pull on the fit that the source's own wander gives.

    Its size is that of the source's path about a straight line, or the ionosphere's if more.
    """
    gradients = sample.baselines_m @ path_gradient(offset) * sample.rad_per_m
    time_s = sample.time_s
    correlation = np.exp(
        -(((time_s[:, None] - time_s) / max(_REFRACTION_S, np.ptp(time_s) / 3)) ** 2)
    )

    weights = sample.bin_weights / sample.bin_weights.mean()
    line = weights[:, None] * np.vander(time_s - time_s.mean(), 2)
    off_line = np.eye(len(time_s)) - line @ np.linalg.pinv(line)
    per_pull = np.linalg.pinv(_moments(series.real, gradients, gradients).mean(axis=0))
    pulls = np.tensordot(off_line, series.imag[..., None] * gradients @ per_pull, 1)
    path_rad, antennas_rad = pulls.sum(axis=1), sum_by_antenna(pulls.swapaxes(1, 2))
    # Products of neighbouring bins leave out the noise. Each antenna's own share is taken off.
    power = np.sum(path_rad[1:] * path_rad[:-1]) - np.sum(antennas_rad[1:] * antennas_rad[:-1])
    expected = 2 * np.trace(off_line * weights @ correlation @ (off_line * weights).T, 1)
    measured = power / expected if expected > 0 else 0
    ionosphere = (_REFRACTION_RAD * (_REFRACTION_HZ / sample.freq_hz.mean()) ** 2) ** 2

    responses = _moments(series.real, slopes, gradients)
    return max(measured, ionosphere) * np.einsum(
        "st,sik,tjk->ij", correlation, responses, responses
    )


def _moments(weights: NDArray[np.floating], left: Real, right: Real) -> Real:
    """(bin, 2, 2) sums over baselines of weight x left x right."""
    return (weights[..., None] * left).transpose(0, 2, 1) @ right


def _mean_over_time(sample: Sample, series: Real) -> Real:
    """Over the first axis, as its bins count in a sum."""
    return np.average(series, axis=0, weights=sample.bin_weights)
