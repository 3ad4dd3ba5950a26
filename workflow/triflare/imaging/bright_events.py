"""Find the bright events in a chunk's snapshots, and take them out as CLEAN does."""

import numpy as np
from numpy.typing import NDArray

from triflare.imaging.exact_sums import FilteredTrial, climb, sum_baselines
from triflare.imaging.false_alarms import count_beams
from triflare.imaging.field_images import FieldImages
from triflare.imaging.peaks import Peak, distinct_peaks
from triflare.imaging.pixel_search import find_bright_peaks
from triflare.imaging.pulses import NearTest
from triflare.imaging.trials import Window
from triflare.sky.fit import SkyFit
from triflare.sky.subtraction import settle

_BRIGHT_COARSE_SIGMAS = 7.0
_RIDGE_PIXELS = 4  # a coarse image may peak this far along a ridge of the beam
_MAX_PEAKS = 48
_AS_LOUD = 0.3


def take_out_flares(fit: SkyFit, field: FieldImages) -> bool:
    """Make flares of the bright point sources among the peaks; whether there were any."""
    peaks = distinct_peaks(field, find_bright_peaks(field, _BRIGHT_COARSE_SIGMAS))
    peaks, n_before, n_beams = peaks[:_MAX_PEAKS], len(fit.flares), count_beams(field)
    most, least_sigmas = fit.tuning.max_flares, fit.tuning.flare_sigmas
    while peaks and len(fit.flares) < most:
        # With the thermal variance, since a bright event swamps the measured one.
        residuals = fit.untrusted_residuals()
        field = field.with_residuals(residuals)
        excess, field.variance = field.variance - field.weight, field.weight
        bright = []
        for peak in peaks:
            filtered = FilteredTrial(field, peak.trial)
            offset, sigmas = climb(filtered, peak.offset, peak.pixel, least_sigmas)
            if sigmas > least_sigmas:
                offset, sigmas = climb(filtered, offset, _RIDGE_PIXELS * peak.pixel, 0)
                bright.append((sigmas, peak._replace(offset=offset), filtered))
        places, busy, peaks = [flare.offset for flare in fit.flares], np.zeros(len(field), bool), []
        for sigmas, peak, filtered in sorted(bright, key=lambda entry: -entry[0]):
            reach = field.band.reach(peak.trial)
            if len(places) == most:
                break
            if busy[reach.start : reach.stop].any():  # perhaps a side lobe: look again without that
                peaks.append(peak)
                continue
            peak = _find_main_lobe(field, filtered, peak, sigmas)
            is_here = NearTest(peak.offset, filtered.axes(peak.offset))
            if not is_here(np.reshape(places, (-1, 2))).any() and _is_source(
                field, peak, excess, n_beams
            ):
                places.append(peak.offset)
                busy[reach.start : reach.stop] = True
        if not busy.any():
            break
        fit.add_flares(places[len(fit.flares) :])
        settle(fit)
    return len(fit.flares) > n_before


def _find_main_lobe(field: FieldImages, filtered: FilteredTrial, peak: Peak, sigmas: float) -> Peak:
    """A bright event's high side lobes fill its pixels too, and may crowd it out of the peaks."""
    rivals = peak.offset + field.plan.side_lobes[:, 1:]
    climbed = [
        climb(filtered, offset, 2 * field.plan.whole_grid.pixel, sigmas) for offset in rivals
    ]
    return peak._replace(offset=max([(peak.offset, sigmas), *climbed], key=lambda each: each[1])[0])


def _is_source(field: FieldImages, peak: Peak, excess: NDArray, n_beams: float) -> bool:
    """`excess` is the (step, band) power beyond thermal noise. A wavefront from elsewhere may line
    up in one narrow window, so the test takes in the parts beside it that are about as loud."""
    trial, (first, stop, dm_index) = peak.trial, peak.trial.window
    during = field.band.sum_parts(excess[trial.start : trial.stop].sum(axis=0))
    is_loud = during > _AS_LOUD * during[first:stop].mean()
    while first > 0 and is_loud[first - 1]:
        first -= 1
    while stop < len(is_loud) and is_loud[stop]:
        stop += 1
    trial = trial._replace(window=Window(first, stop, dm_index))
    sums = sum_baselines(FilteredTrial(field, trial, with_level=True), peak.offset)
    least = field.tuning.flare_sigmas / 2 * sums.antenna_scatter
    return sums.is_point(n_beams) and sums.thermal_snr > least
