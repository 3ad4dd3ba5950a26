"""Build a model of a field's steady sky from its own data, by major cycles as in CLEAN."""

import logging
import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter
from scipy.spatial import KDTree

from triflare.core.baselines import to_matrix
from triflare.sky.chunk import Chunk
from triflare.sky.dirty_image import TILE, Imager, plan_grid, plan_imagers, split_by_plane
from triflare.sky.fit import SkyFit
from triflare.sky.point_sources import (
    PointSources,
    beam_axes,
    fit_sources,
    keep_sources,
    measure_overlap,
)
from triflare.sky.residuals import Residuals
from triflare.sky.sampling import Smearing

log = logging.getLogger(__name__)

_MAX_CYCLES = 12
_MAX_SOURCES, _MAX_NEW = 600, 200
_SOURCE_SIGMAS, _KEPT_SIGMAS = 6.0, 4.0  # to enter the model, and to stay in it
_CYCLE_DEPTH = 0.2  # a cycle takes peaks down to this share of the highest
_KEPT_SNR, _MAX_PIXELS = 0.75, 1920
_MAX_LAYERS, _PIXEL_BUDGET = 3, 24_000_000  # the second counts those of all transforms
_STRONG_SIDE_LOBE = 0.07
_SAME_SOURCE_RAD = 0.4  # rms phase over the baselines
_LARGE_VARIATION = 0.5  # smaller changes do little harm to the model
_SMEARINGS = [Smearing(), *(Smearing(k, t) for k in (1, 2, 3, 4, 1000) for t in (False, True))][:-1]
_SMEARING_CHI_SQUARE = 25.0
_FIT_BUDGET = 600  # sources times steps of the fit, in a cycle
_FIT_STEPS = 2, 5
_SMEARED_SOURCES, _SMEARING_CYCLES = 16, (0, 1, 3)


@dataclass(frozen=True)
class SteadySky:
    offset: NDArray[np.float64]  # (source, 2) direction cosines
    spectrum: NDArray[np.float64]  # (source, band) apparent Stokes I, in the data's unit
    bandpass: NDArray[np.complex64]  # (band, hand, antenna) gains to divide out
    smearing: Smearing


def model_sky(chunk: Chunk, radius: float, bandpass: NDArray[np.complex64]) -> SteadySky:
    """Find and fit the sources within `radius`, a direction cosine. The chunk is used up.

    `bandpass` holds the (band, hand, antenna) gains that have been divided out of it.
    """
    _, n_steps, n_bands, _ = chunk.data.shape
    fit = SkyFit(
        chunk,
        PointSources.at_rest(np.empty((0, 2)), np.empty((0, n_bands)), n_steps),
        anchored=True,
    )
    bandpass = bandpass.astype(np.complex64)
    residuals = fit.calibrate()
    imagers = _plan_imagers(residuals, radius) if residuals.band_weight.any() else []
    depth = np.inf
    for cycle in range(_MAX_CYCLES if imagers else 0):
        found, noise, depth = _find_sources(residuals, imagers, fit, depth)
        if not len(found) and not len(fit.sources):
            break
        n_before = len(fit.sources)
        fit.sources += PointSources.at_rest(found, np.zeros((len(found), n_bands)), n_steps)
        _fit_sources(fit, residuals, noise, n_before)
        if cycle in _SMEARING_CYCLES:
            _choose_smearing(fit, fit.calibrate())
        if cycle:
            bandpass *= fit.correct_bandpass()
        log.debug(
            "%d sources and %d flares, at %.2f times the noise",
            len(fit.sources),
            len(fit.flares),
            noise,
        )
        if not depth and len(fit.sources) <= n_before + n_before // 10:
            break
        residuals = fit.calibrate()
    levels = [np.median(flare.flux.mean(axis=0), axis=0) for flare in fit.flares]
    return SteadySky(
        np.vstack([fit.sources.offset, *(flare.offset for flare in fit.flares)]),
        np.vstack([fit.sources.spectrum, *levels]),
        bandpass,
        fit.chunk.sampling.smearing,
    )


def _plan_imagers(residuals: Residuals, radius: float) -> list[tuple[Imager, slice]]:
    """On as fine a grid as the w-term leaves affordable."""
    sampling, weight, most = residuals.sampling, residuals.baseline_weight, _MAX_PIXELS
    while True:
        grid, _ = plan_grid(sampling, weight, radius, _KEPT_SNR, most)
        runs = split_by_plane(grid, sampling, weight, _MAX_LAYERS)
        if sum(runs.values()) * grid.n_pixels**2 <= _PIXEL_BUDGET or grid.n_pixels <= 8 * TILE:
            return plan_imagers(grid, sampling, weight, runs)
        most = grid.n_pixels - 2 * TILE


def _find_sources(
    residuals: Residuals, imagers: list[tuple[Imager, slice]], fit: SkyFit, last_depth: float
) -> tuple[NDArray[np.float64], float, float]:
    """(source, 2) the highest peaks of the residuals' image that are not in the model; the image's
    rms over that of thermal noise; and the flux that was reached, or 0 if it was the noise."""
    grid = imagers[0][0].grid
    images = (
        imager(residuals.sampling.select(run), residuals.weighted[run]) for imager, run in imagers
    )
    image, variance = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), images)
    image *= grid.inside
    image = image / residuals.band_weight.sum()
    rms = 1.4826 * np.median(np.abs(image[::4, ::4][grid.inside[::4, ::4]]))
    thermal = math.sqrt(variance) / residuals.band_weight.sum()
    depth = _CYCLE_DEPTH * min(image.max(), last_depth)
    lowest = np.maximum(_SOURCE_SIGMAS * np.maximum(_local_rms(image), rms), depth)
    if image.max() > max(_SOURCE_SIGMAS * thermal, _KEPT_SIGMAS * rms):
        lowest = np.minimum(lowest, 0.99 * image.max())  # its own side lobes may be all the noise
    rows, columns = np.nonzero((image > lowest) & (image == maximum_filter(image, 3)))
    order = np.argsort(-image[rows, columns])[: min(_MAX_NEW, _MAX_SOURCES - len(fit.sources))]
    rows, columns = (each[order].clip(1, grid.n_pixels - 2) for each in (rows, columns))
    found = grid.offsets(
        rows + _vertex(*(image[rows + step, columns] for step in (-1, 0, 1))),
        columns + _vertex(*(image[rows, columns + step] for step in (-1, 0, 1))),
    )
    known = np.vstack([fit.sources.offset, *(flare.offset for flare in fit.flares)])
    if len(known):
        apart_rad = KDTree(_in_radians(known, residuals)).query(_in_radians(found, residuals))[0]
        found = found[apart_rad > _SAME_SOURCE_RAD]
    found = _without_side_lobes(residuals, found) if len(found) > 1 else found
    return found, max(1.0, rms / (thermal or 1)), depth * (depth > _SOURCE_SIGMAS * rms)


def _without_side_lobes(residuals: Residuals, peaks: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those of (peak, 2) that the side lobes of higher ones cannot account for."""
    some = residuals.select(slice(None, None, 1 + len(residuals.weighted) // 8))
    heights = some.phase_to(peaks).real.sum(axis=(0, 2))
    overlap = np.abs(measure_overlap(residuals, peaks, 1))
    overlap *= overlap > _STRONG_SIDE_LOBE
    kept = np.zeros(len(peaks), bool)
    for peak in np.argsort(-heights):
        kept[peak] = heights[peak] > 2 * overlap[peak] @ (heights * kept) or not kept.any()
    return peaks[kept]


def _local_rms(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """From the median size of the pixels in each square of a third of a tile."""
    side = TILE // 3
    squares = np.abs(image[::2, ::2]).reshape(-1, side // 2, len(image) // side, side // 2)
    return 1.4826 * np.median(squares, axis=(1, 3)).repeat(side, axis=0).repeat(side, axis=1)


def _vertex(before: NDArray, peak: NDArray, after: NDArray) -> NDArray:
    """Where the parabola through three pixels peaks, from the middle one."""
    return ((after - before) / np.maximum(4 * peak - 2 * (before + after), 1e-30)).clip(-0.5, 0.5)


def _fit_sources(fit: SkyFit, residuals: Residuals, noise: float, n_old: int) -> None:
    """Some steps of the fit, between which the sources that it does not need are dropped."""
    n_steps = int(np.clip(_FIT_BUDGET // len(fit.sources), *_FIT_STEPS))
    for step in range(n_steps if len(fit.sources) else 0):
        if step:
            residuals = fit.calibrate()
        if not step or n_steps > _FIT_STEPS[0]:
            overlap = measure_overlap(residuals, fit.sources.offset, 3)
        sums = residuals.phase_to(fit.sources.offset + fit.sources.shift)
        sources, error = fit_sources(fit.sources, residuals, sums, overlap)
        if step:
            fit.follow(residuals, sums, overlap, about_mean=True)
            sources = replace(sources, brightening=fit.sources.brightening, shift=fit.sources.shift)
        sources = _merge_twins(sources, residuals)
        is_new = np.arange(len(sources)) >= n_old
        needed = np.flatnonzero(sources.flux > _KEPT_SIGMAS * error * np.where(is_new, noise, 1))
        fit.sources, n_old = (
            keep_sources(sources, needed, overlap),
            np.count_nonzero(needed < n_old),
        )
        terms = (needed + len(sources) * np.arange(3)[:, None]).ravel()
        overlap = overlap[np.ix_(terms, terms)]
        if step == n_steps - 1 and len(needed):
            kept = sums._make(each[:, needed] for each in sums)
            centred = kept._replace(real=kept.real - kept.real.mean(axis=0))
            fit.take_out_variation(residuals, centred, _LARGE_VARIATION)
        fit.predict()
        if not len(fit.sources):
            return


def _merge_twins(sources: PointSources, residuals: Residuals) -> PointSources:
    """Of two sources that have run together, the earlier takes the flux of both."""
    offset, spectrum = sources.offset.copy(), sources.spectrum.copy()
    for first, second in sorted(
        KDTree(_in_radians(offset, residuals)).query_pairs(_SAME_SOURCE_RAD)
    ):
        sizes = np.abs(spectrum[[first, second]].mean(axis=1)) + 1e-300
        offset[first] = np.average(offset[[first, second]], axis=0, weights=sizes)
        spectrum[first], spectrum[second] = spectrum[first] + spectrum[second], 0
    return replace(sources, offset=offset, spectrum=spectrum)


def _in_radians(offsets: NDArray[np.float64], residuals: Residuals) -> NDArray[np.float64]:
    """Coordinates in which a distance is the rms phase between two sources' fringes."""
    return offsets @ np.linalg.inv(beam_axes(residuals, np.zeros((1, 2)))[0]).T


def _choose_smearing(fit: SkyFit, residuals: Residuals) -> None:
    """Take the averaging that fits best. Channels may be far narrower than their spacing, and
    simulated data may have no smearing at all."""
    sampling, sources = fit.chunk.sampling, fit.sources
    harm = np.abs(sources.flux) * np.sum(sources.offset**2, axis=1)
    sources = sources.select(np.argsort(-harm)[:_SMEARED_SOURCES])
    some = slice(None, None, 1 + len(residuals.weighted) // 6)
    rest, model = residuals.select(some), fit.steady[some]
    weight = rest.band_weight[..., None] * rest.baseline_weight[:, None]
    weight /= np.maximum(rest.band_weight.sum(axis=1), 1e-37)[:, None, None]

    def predict(smearing: Smearing) -> NDArray[np.complex64]:
        return replace(rest.sampling, smearing=smearing).predict(sources.offset, sources.spectrum)

    def rise_in_chi_square(smearing: Smearing) -> float:
        """Each source's flux and each antenna's amplitude may change to suit."""
        change = predict(smearing) - now
        left = rest.weighted - weight * change
        sums = replace(rest.sampling, smearing=smearing).phase_to(
            sources.offset, left, rest.baseline_weight
        )
        by_source = sums.real.sum(axis=(0, 2)) ** 2 / (
            rest.band_weight.sum(axis=1) @ sums.response + 1e-30
        )
        by_antenna = (
            to_matrix(np.sum(left * model.conj(), axis=(0, 1)).real).sum(axis=1) ** 2 / power
        )
        return -np.vdot(change, left + rest.weighted).real - by_source.sum() - by_antenna.sum()

    power = to_matrix(np.sum(weight * np.abs(model) ** 2, axis=(0, 1))).sum(axis=1) + 1e-30
    now = predict(sampling.smearing)
    best = min(
        _SMEARINGS,
        key=lambda each: rise_in_chi_square(each) + _SMEARING_CHI_SQUARE * (each != Smearing()),
    )
    if best != sampling.smearing:
        fit.chunk = replace(fit.chunk, sampling=replace(sampling, smearing=best))
        fit.predict()
