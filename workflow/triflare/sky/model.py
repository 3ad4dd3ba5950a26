"""Build a model of a field's steady sky from its own data, by major cycles as in CLEAN."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.sky.chunk import Chunk
from triflare.sky.fit import SkyFit
from triflare.sky.phasing import Phasing
from triflare.sky.point_sources import (
    PointSources,
    fit_sources,
    keep_sources,
    measure_overlap,
    merge_twins,
)
from triflare.sky.residuals import Residuals
from triflare.sky.sampling import Smearing
from triflare.sky.smearing import choose_smearing
from triflare.sky.source_finding import SourceFinder
from triflare.sky.tuning import Tuning
from triflare.sky.wander import measure_brightening

log = logging.getLogger(__name__)

_MAX_SOURCES = 600
_MOST_FITTED = 4000  # sources, summed over the cycles
_CLEAN_NOISE, _PROGRESS = 1.2, 0.95  # cycles go on while the residuals' rms is higher, and falls
_KEPT_SIGMAS = 4.0  # for a source to stay in the model
_LARGE_VARIATION = 0.5  # smaller changes do little harm to the model
_FIT_BUDGET = 600  # sources times steps of the fit, in a cycle
_FIT_STEPS = 2, 5
_SMEARING_CYCLES = 0, 1, 3


@dataclass(frozen=True)
class SteadySky:
    offset: NDArray[np.float64]  # (source, 2) direction cosines
    spectrum: NDArray[np.float64]  # (source, band) apparent Stokes I, in the data's unit
    bandpass: NDArray[np.complex64]  # (band, hand, antenna) gains to divide out
    smearing: Smearing
    tuning: Tuning
    radius: float = 1.0  # of the main beam, as a direction cosine


def model_sky(chunk: Chunk, radius: float, phasing: Phasing, tuning: Tuning) -> SteadySky:
    """Find and fit the sources within `radius`, a direction cosine. The chunk, whose phases
    `phasing` has corrected, is used up."""
    _, n_steps, n_bands, _ = chunk.data.shape
    fit = SkyFit(
        chunk,
        PointSources.at_rest(np.empty((0, 2)), np.empty((0, n_bands)), n_steps),
        radius,
        tuning,
        anchored=True,
    )
    bandpass = phasing.gains.copy()
    residuals = fit.calibrate()
    finder = SourceFinder(residuals, radius, tuning.source_sigmas)
    if np.isfinite(phasing.offset).all():  # it is surely a source, whatever the side lobes show
        fit.sources = PointSources.at_rest(phasing.offset[None], np.zeros((1, n_bands)), n_steps)
        _fit_sources(fit, residuals, 1.0, 0, with_gains=False)
        residuals = fit.weigh()
    n_fitted, noises = 0, [np.inf, np.inf]
    for cycle in range(tuning.max_cycles):
        n_before = len(fit.sources)
        known = np.vstack([fit.sources.offset, *(flare.offset for flare in fit.flares)])
        found = finder.find(residuals, known)[: _MAX_SOURCES - n_before]
        fit.sources += PointSources.at_rest(found, np.zeros((len(found), n_bands)), n_steps)
        if not len(fit.sources):
            break
        _fit_sources(fit, residuals, finder.noise, n_before)
        if cycle in _SMEARING_CYCLES:
            choose_smearing(fit, fit.calibrate())
        if cycle:
            bandpass *= fit.correct_bandpass()
        log.debug(
            "%d sources, from an image at %.2f times the noise", len(fit.sources), finder.noise
        )
        n_fitted += len(fit.sources)
        noises.append(finder.noise / np.sqrt(np.mean(fit.trust.baselines)))
        is_gaining = _CLEAN_NOISE < noises[-1] < _PROGRESS * noises[-3]
        is_growing = len(fit.sources) + len(fit.flares) > len(known) + len(known) // 10
        if n_fitted > _MOST_FITTED or (finder.at_noise and not (is_gaining or is_growing)):
            break
        residuals = fit.calibrate()
    bandpass *= fit.lasting_gains.astype(np.complex64)
    step_weight = residuals.band_weight.sum(axis=1) + 1e-30
    brightening = np.average(fit.sources.brightening, axis=0, weights=step_weight)
    levels = [np.median(flare.flux.mean(axis=0), axis=0) for flare in fit.flares]
    return SteadySky(
        np.vstack([fit.sources.offset, *(flare.offset for flare in fit.flares)]),
        np.vstack([fit.sources.spectrum * (1 + brightening[:, None]), *levels])
        * np.median(fit.scale),
        bandpass,
        fit.chunk.sampling.smearing,
        tuning,
        radius,
    )


def _fit_sources(
    fit: SkyFit, residuals: Residuals, noise: float, n_old: int, *, with_gains: bool = True
) -> None:
    """Some steps of the fit, between which the sources that it does not need are dropped."""
    n_steps = int(np.clip(_FIT_BUDGET // len(fit.sources), *_FIT_STEPS))
    for step in range(n_steps):
        if step:
            residuals = fit.calibrate() if with_gains else fit.weigh()
        if not step or n_steps > _FIT_STEPS[0]:
            overlap = measure_overlap(residuals, fit.sources.offset, 3)
        sums = residuals.phase_to(fit.sources.offset + fit.sources.shift)
        sources, error = fit_sources(fit.sources, residuals, sums, overlap)
        if step and with_gains:
            fit.follow(residuals, sums, overlap, about_mean=True)
            sources = replace(sources, brightening=fit.sources.brightening, shift=fit.sources.shift)
        sources = merge_twins(sources, residuals)
        is_new = np.arange(len(sources)) >= n_old
        needed = np.flatnonzero(sources.flux > _KEPT_SIGMAS * error * np.where(is_new, noise, 1))
        fit.sources, n_old = (
            keep_sources(sources, needed, overlap),
            int(np.sum(needed < n_old)),
        )
        terms = (needed + len(sources) * np.arange(3)[:, None]).ravel()
        overlap = overlap[np.ix_(terms, terms)]
        if step == n_steps - 1 and len(needed) and with_gains:
            kept = sums.select(needed)
            share = residuals.band_weight / residuals.band_weight.sum(axis=0).clip(min=1e-37)
            centred = kept._replace(real=kept.real - share[:, None] * kept.real.sum(axis=0))
            seen = measure_brightening(fit.sources, residuals, centred, overlap)
            fit.take_out_variation(residuals, seen, _LARGE_VARIATION)
        fit.predict()
        if not len(fit.sources):
            return
