"""Subtract the steady sky from one chunk and image it, taking bright events out as CLEAN does."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.filters.covariance import remove_fringes
from triflare.imaging.exact_sums import FilteredTrial, climb, sum_baselines
from triflare.imaging.false_alarms import count_beams
from triflare.imaging.field_images import FieldImages, FlareSpectrum, ImagedChunk, sum_variance
from triflare.imaging.pixel_search import Peak, find_bright_peaks
from triflare.imaging.pulses import NearTest
from triflare.imaging.snapshots import take_snapshots
from triflare.imaging.trials import Band
from triflare.sky.chunk import read_chunk
from triflare.sky.fit import MAX_FLARES, SkyFit
from triflare.sky.residuals import Residuals, subtract, weigh
from triflare.sky.subtraction import fit_chunk, settle
from triflare.sky.survey import ImagingPlan

_BRIGHT_COARSE_SIGMAS = 7.0
_FLARE_SIGMAS = 20.0  # fainter events leak less than 1 sigma into the gains and other pixels
_MAX_PASSES = 4
_RIDGE_PIXELS = 4  # a coarse image may peak this far along a ridge of the beam
_MAX_PEAKS = 48
_SAME_PLACE_RAD = 1.5


def image_chunk(
    source: VisibilitySource,
    steps: NDArray[np.int64],
    plan: ImagingPlan,
    band: Band,
) -> tuple[ImagedChunk, SkyFit]:
    fit = fit_chunk(read_chunk(source, steps, plan.sky.bandpass), plan.sky)
    scans = np.split(np.arange(len(steps)), np.flatnonzero(np.diff(source.setup.scan[steps])) + 1)
    slices = [slice(scan[0], scan[-1] + 1) for scan in scans]
    for remaining in reversed(range(_MAX_PASSES)):
        residuals = _filter(fit, slices)
        flares = tuple(_spectrum_of(fit, index) for index in range(len(fit.flares)))
        whole = take_snapshots(residuals, plan.whole_grid, band.edges[[0, -1]])
        imaged = ImagedChunk(steps, residuals, sum_variance(residuals), flares, whole)
        is_last = not remaining or not residuals.band_weight.any()
        # The parts of the band cost the most, so they wait until the whole shows nothing bright.
        if not is_last and _take_out_flares(fit, FieldImages([imaged], plan, band)):
            continue
        if band.narrow:
            imaged = replace(imaged, parts=take_snapshots(residuals, plan.parts_grid, band.edges))
        if (
            is_last
            or not band.narrow
            or not _take_out_flares(fit, FieldImages([imaged], plan, band))
        ):
            break
    return imaged, fit


def _filter(fit: SkyFit, scans: list[slice]) -> Residuals:
    weighted, weight = subtract(fit.chunk, fit.model, fit.gains)
    weigh(fit.chunk.sampling, weighted, weight, fit.trust)
    for scan in scans:
        weighted[scan] *= 1 / np.where(weight[scan] > 0, weight[scan], np.inf)
        weight[scan] /= remove_fringes(weighted[scan], weight[scan])
        weighted[scan] *= weight[scan]
    return Residuals(
        fit.chunk.sampling, weighted, weight.sum(axis=2), weight.sum(axis=1), fit.trust.cells
    )


def _spectrum_of(fit: SkyFit, index: int) -> FlareSpectrum:
    flare, weight = fit.flares[index], fit.chunk.weight.sum(axis=3, dtype=float) + 1e-300
    flux = np.average(flare.flux, axis=0, weights=weight) - flare.steady
    return FlareSpectrum(flare.offset, flux.astype(np.float32))


def _take_out_flares(fit: SkyFit, field: FieldImages) -> bool:
    """Make flares of the bright point sources among the peaks; whether there were any."""
    peaks = distinct_peaks(field, find_bright_peaks(field, _BRIGHT_COARSE_SIGMAS))
    peaks, n_before, n_beams = peaks[:_MAX_PEAKS], len(fit.flares), count_beams(field)
    while peaks and len(fit.flares) < MAX_FLARES:
        # With the thermal variance, since a bright event swamps the measured one.
        residuals = fit.untrusted_residuals()
        field = field.with_residuals(residuals)
        field.variance = residuals.band_weight
        bright = []
        for peak in peaks:
            filtered = FilteredTrial(field, peak.trial)
            offset, sigmas = climb(filtered, peak.offset, peak.pixel, _FLARE_SIGMAS)
            if sigmas > _FLARE_SIGMAS:
                offset, sigmas = climb(filtered, offset, _RIDGE_PIXELS * peak.pixel, 0)
                bright.append((sigmas, peak._replace(offset=offset), filtered))
        places, busy, peaks = [flare.offset for flare in fit.flares], np.zeros(len(field), bool), []
        for _, peak, filtered in sorted(bright, key=lambda entry: -entry[0]):
            reach = field.band.reach(peak.trial)
            is_here = NearTest(peak.offset, filtered.axes(peak.offset), _SAME_PLACE_RAD)
            if len(places) == MAX_FLARES or is_here(np.reshape(places, (-1, 2))).any():
                continue
            if busy[reach.start : reach.stop].any():  # perhaps a side lobe: look again without that
                peaks.append(peak)
            elif _is_source(field, peak, n_beams):
                places.append(peak.offset)
                busy[reach.start : reach.stop] = True
        if not busy.any():
            break
        fit.add_flares(places[len(fit.flares) :])
        settle(fit)
    return len(fit.flares) > n_before


def _is_source(field: FieldImages, peak: Peak, n_beams: float) -> bool:
    sums = sum_baselines(FilteredTrial(field, peak.trial, with_level=True), peak.offset)
    return sums.is_point(n_beams) and sums.thermal_snr > _FLARE_SIGMAS / 2 * sums.antenna_scatter


def distinct_peaks(field: FieldImages, peaks: list[Peak]) -> list[Peak]:
    """Those that no higher peak of a like width touches, on the sky and in time."""
    kept: list[Peak] = []
    by_cell: dict[tuple[int, ...], list[Peak]] = {}
    cell_size = 2 * max(field.plan.parts_grid.pixel, field.plan.whole_grid.pixel)
    for peak in peaks:
        x, y = (peak.offset // cell_size).astype(int).tolist()
        reach = field.band.reach(peak.trial)
        near = (
            each for i in (-1, 0, 1) for j in (-1, 0, 1) for each in by_cell.get((x + i, y + j), ())
        )
        if not any(
            np.abs(other.offset - peak.offset).max() < 1.5 * max(other.pixel, peak.pixel)
            and (theirs := field.band.reach(other.trial)).start < reach.stop
            and reach.start < theirs.stop
            for other in near
        ):
            kept.append(peak)
            by_cell.setdefault((x, y), []).append(peak)
    return kept
