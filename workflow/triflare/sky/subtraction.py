"""Subtract a field's steady sky from one chunk, following its gains and its sources' wander."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.sky.chunk import Chunk
from triflare.sky.fit import SkyFit
from triflare.sky.model import SteadySky
from triflare.sky.point_sources import PointSources, measure_overlap
from triflare.sky.variation import LEAST_VARIATION
from triflare.sky.wander import measure_brightening

_MAX_ROUNDS = 8
_RESCALED = 0.01  # a larger change of scale outdates the sums that the wander is read from
_SETTLED = 0.997, 0.7  # what a round must bring the residuals' power, or a source's misfit, down to
_NOISY_MISFIT = 3.0  # a source's mean chi-square in a step, that needs no further round


def fit_chunk(chunk: Chunk, sky: SteadySky, flares: Sequence[NDArray[np.float64]] = ()) -> SkyFit:
    """`flares` are the (2,) offsets of any sources that are known to change."""
    chunk = replace(chunk, sampling=replace(chunk.sampling, smearing=sky.smearing))
    sources = PointSources.at_rest(sky.offset, sky.spectrum, len(chunk.steps))
    fit = SkyFit(chunk, sources, sky.radius, sky.tuning)
    fit.add_flares(list(flares))
    settle(fit)
    return fit


def settle(fit: SkyFit) -> None:
    """Fit in turn until the residuals stop falling, both everywhere and at the sources' places."""
    residuals, last = fit.calibrate(), np.full(2, np.inf)
    if not residuals.band_weight.any():
        return
    overlap = measure_overlap(residuals, fit.sources.offset, 1)
    for _ in range(_MAX_ROUNDS):
        sums = residuals.phase_to(fit.sources.offset + fit.sources.shift)
        seen = measure_brightening(fit.sources, residuals, sums, overlap)
        power = np.mean(1 / fit.trust.cells) * np.mean(1 / fit.trust.baselines)
        misfit = np.max(np.mean(seen.share**2 * seen.precision, axis=0), initial=_NOISY_MISFIT)
        if not np.any([power, misfit] < last * _SETTLED):
            break
        last = np.array([power, misfit])
        if len(fit.sources):
            scale, n_flares = fit.scale.copy(), len(fit.flares)
            staying = fit.take_out_variation(residuals, seen, LEAST_VARIATION)
            overlap = overlap[np.ix_(staying, staying)]
            if np.abs(fit.scale / scale - 1).max() > _RESCALED:
                last[:] = np.inf
            elif len(staying) and len(fit.flares) == n_flares:
                fit.follow(residuals, sums.select(staying), overlap, about_mean=False)
            fit.predict()
        residuals = fit.calibrate()


def without_steady_sky(fit: SkyFit, sky: SteadySky) -> NDArray[np.complex64]:
    """(band, hand, step, baseline) the data as they were read, less the steady sky seen through
    their gains; NaN where missing. Flares stay in, above their steady level."""
    steady = fit.steady
    if fit.flares:
        offsets, spectra = zip(*((flare.offset, flare.steady) for flare in fit.flares), strict=True)
        steady = fit.chunk.sampling.predict(np.array(offsets), np.array(spectra), steady.copy())
    gains, bandpass = baseline_gains(fit.gains), baseline_gains(sky.bandpass)
    result = np.empty(np.take(fit.chunk.data.shape, [2, 0, 1, 3]), np.complex64)
    for band, hand in np.ndindex(result.shape[:2]):
        rest = fit.chunk.data[hand, :, band] - gains[:, hand] * steady[:, band]
        result[band, hand] = np.where(
            fit.chunk.weight[hand, :, band] > 0, rest * bandpass[band, hand], np.nan
        )
    return result
