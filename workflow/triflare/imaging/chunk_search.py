"""Subtract the steady sky from one chunk, and image what is left."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.filters.covariance import remove_fringes
from triflare.imaging.bright_events import take_out_flares
from triflare.imaging.field_images import (
    N_BRIGHTEST,
    FieldImages,
    FlareSpectrum,
    ImagedChunk,
    sum_variance,
)
from triflare.imaging.snapshots import take_snapshots
from triflare.imaging.trials import Band
from triflare.sky.chunk import read_chunk
from triflare.sky.fit import SkyFit
from triflare.sky.residuals import Residuals, subtract, weigh
from triflare.sky.subtraction import fit_chunk
from triflare.sky.survey import ImagingPlan

_MAX_PASSES = 4


def image_chunk(
    source: VisibilitySource, steps: NDArray[np.int64], plan: ImagingPlan, band: Band
) -> tuple[ImagedChunk, SkyFit]:
    fit = fit_chunk(read_chunk(source, steps, plan.sky.bandpass), plan.sky)
    scans = np.split(np.arange(len(steps)), np.flatnonzero(np.diff(source.setup.scan[steps])) + 1)
    slices = [slice(scan[0], scan[-1] + 1) for scan in scans]
    for remaining in reversed(range(_MAX_PASSES)):
        residuals = _filter(fit, slices)
        flares = tuple(_spectrum_of(fit, index) for index in range(len(fit.flares)))
        whole = take_snapshots(residuals, plan.whole_grid, band.edges[[0, -1]])
        brightest = fit.sources.select(np.argsort(-fit.sources.flux)[:N_BRIGHTEST])
        imaged = ImagedChunk(steps, residuals, sum_variance(residuals), flares, brightest, whole)
        is_last = not remaining or not residuals.band_weight.any()
        # The parts of the band cost the most, so they wait until the whole shows nothing bright.
        if not is_last and take_out_flares(fit, FieldImages([imaged], plan, band)):
            continue
        if band.narrow:
            imaged = replace(imaged, parts=take_snapshots(residuals, plan.parts_grid, band.edges))
        if (
            is_last
            or not band.narrow
            or not take_out_flares(fit, FieldImages([imaged], plan, band))
        ):
            break
    return imaged, fit


def _filter(fit: SkyFit, scans: list[slice]) -> Residuals:
    weighted, weight = subtract(fit.chunk, fit.model, fit.gains)
    weigh(fit.chunk.sampling, weighted, weight, fit.trust)
    for scan in scans if fit.tuning.removes_fringes else ():
        weighted[scan] *= 1 / np.where(weight[scan] > 0, weight[scan], np.inf)
        weight[scan] /= remove_fringes(weighted[scan], weight[scan])
        weighted[scan] *= weight[scan]
    return Residuals(
        fit.chunk.sampling, weighted, weight.sum(axis=2), weight.sum(axis=1), fit.trust.cells
    )


def _spectrum_of(fit: SkyFit, index: int) -> FlareSpectrum:
    flare, weight = fit.flares[index], fit.chunk.weight.sum(axis=3, dtype=float) + 1e-300
    flux = np.average(flare.flux, axis=0, weights=weight) - flare.steady
    return FlareSpectrum(flare.offset, flux.astype(np.float32), flare.shift)
