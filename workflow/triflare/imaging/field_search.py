"""From the peaks and flares of a field to its events, each listed once."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from triflare.core.threads import spread
from triflare.imaging.exact_sums import BaselineSums, FilteredTrial, climb, sum_baselines
from triflare.imaging.false_alarms import ImageTrials
from triflare.imaging.field_images import FieldImages
from triflare.imaging.peaks import Peak, distinct_peaks
from triflare.imaging.pixel_search import find_peaks
from triflare.imaging.pulses import NearTest, Pulse, find_pulses, flare_flux, measure_spectrum
from triflare.imaging.trials import Trial

_SEARCHED_FALSE_ALARMS = 1.0
_CLIMBING_ROOM = 0.85  # of the threshold; another trial at the same place may still pass it
_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS = 48, 6  # about a pulse, to measure the steady level
_PEAKS_PER_STEP, _SPARE_PEAKS = 4, 200  # the most that are followed up
_DYNAMIC_RANGE = 300.0  # a flare leaves peaks of up to its S/N over this


@dataclass(frozen=True)
class Sighting:
    offset: NDArray[np.float64]  # (2,) direction cosines
    pulse: Pulse
    significance: float  # against the local noise
    thermal_snr: float
    is_flare: bool
    is_alone: bool  # whether it holds much of the power that is new at its time


def search_field(
    field: FieldImages, widest: int, trials: ImageTrials, max_false_alarms: float
) -> list[Sighting]:
    """Most significant first, down to one false alarm at least, so that no cut changes them."""
    search = _Search(field, widest, trials, max(max_false_alarms, _SEARCHED_FALSE_ALARMS))
    found = [
        sighting for offset in _flare_places(field) for sighting in search.follow_flare(offset)
    ]
    peaks = distinct_peaks(field, find_peaks(field, widest))
    del peaks[_PEAKS_PER_STEP * len(field) + _SPARE_PEAKS :]
    found += chain(*spread(search.follow_peak, peaks))
    kept: list[Sighting] = []
    during: list[list[Sighting]] = [[] for _ in range(len(field))]
    for sighting in sorted(found, key=lambda each: -each.thermal_snr):
        extent = sighting.pulse.extent
        others = {id(other): other for step in extent for other in during[step]}.values()
        left = sighting.significance - sum(search.leak(other, sighting) for other in others)
        if left >= search.threshold(sighting.pulse.trial):
            kept.append(replace(sighting, significance=left))
            for step in extent:
                during[step].append(sighting)
    return sorted(kept, key=lambda each: -each.significance)


def _flare_places(field: FieldImages) -> list[NDArray[np.float64]]:
    """One place for each source, though it may be a flare in several chunks."""
    flares = sorted(
        (flare for chunk in field.chunks for flare in chunk.flares),
        key=lambda f: -np.abs(f.flux).max(),
    )
    places: list[NDArray[np.float64]] = []
    for flare in flares:
        is_searched = np.hypot(*flare.offset) <= field.plan.whole_grid.radius
        if is_searched and not near(field, flare.offset)(np.reshape(places, (-1, 2))).any():
            places.append(flare.offset)
    return places


def near(field: FieldImages, offset: NDArray[np.float64], trial: Trial | None = None) -> NearTest:
    trial = trial or Trial(0, len(field), field.band.whole)
    return NearTest(offset, FilteredTrial(field, trial).axes(offset))


class _Search:
    def __init__(
        self, field: FieldImages, widest: int, trials: ImageTrials, max_false_alarms: float
    ) -> None:
        self._field, self._widest, self._trials = field, widest, trials
        self._thresholds = {
            whole: trials.threshold(max_false_alarms, whole) for whole in (True, False)
        }

    def threshold(self, trial: Trial) -> float:
        return self._thresholds[trial.window == self._field.band.whole]

    def follow_flare(self, offset: NDArray[np.float64]) -> list[Sighting]:
        pulses = self._find_pulses(offset, range(len(self._field)), None)
        return [each for pulse in pulses if (each := self._confirm(offset, pulse, 1.0))]

    def follow_peak(self, peak: Peak) -> list[Sighting]:
        field, trial = self._field, peak.trial
        least = _CLIMBING_ROOM * self._thresholds[True] * min(peak.noise, 1.5)
        offset, sigmas = climb(FilteredTrial(field, trial), peak.offset, peak.pixel, least)
        if sigmas < least:
            return []
        reach = field.band.reach(trial)
        margin = max(_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS * trial.width)
        for pulse in self._find_pulses(
            offset, field.clip(reach.start - margin, reach.stop + margin), trial, peak.noise
        ):
            if pulse.extent.start < reach.stop and reach.start < pulse.extent.stop:
                if pulse.trial != trial:
                    offset = climb(FilteredTrial(field, pulse.trial), offset, 0, 0)[0]
                sighting = self._confirm(offset, pulse, peak.noise)
                return [sighting] if sighting else []
        return []

    def leak(self, bright: Sighting, faint: Sighting) -> float:
        """How many of the fainter one's sigmas the brighter one may account for."""
        field, trial = self._field, faint.pulse.trial
        if near(field, bright.offset, bright.pulse.trial)(faint.offset):
            return math.inf
        if bright.is_flare:
            return bright.thermal_snr / _DYNAMIC_RANGE
        step = field.clip(trial.start + trial.width // 2, len(field)).start
        ((piece, _),) = field.read(range(step, step + 1), field.band.subbands(trial.window))
        fringes = piece.sampling.predict(bright.offset[None], np.ones((1, 1)))
        weight = piece.baseline_shares
        beam = piece.sampling.phase_to(
            faint.offset[None], fringes * weight[:, None], weight
        ).real.mean()
        return max(float(beam), 0) * bright.significance

    def _find_pulses(
        self, offset: NDArray[np.float64], steps: range, trial: Trial | None, noise: float = 1.0
    ) -> list[Pulse]:
        field = self._field
        spectrum = measure_spectrum(field, offset, steps, near(field, offset, trial))
        least = self._thresholds[True] * min(noise, 1.5)
        return find_pulses(spectrum, field.band, self._widest, least, self._trials.narrow_odds)

    def _confirm(self, offset: NDArray[np.float64], pulse: Pulse, noise: float) -> Sighting | None:
        if pulse.sigmas / noise < self.threshold(pulse.trial):
            return None
        return confirm_pulse(self._field, offset, pulse, noise)


def confirm_pulse(
    field: FieldImages, offset: NDArray[np.float64], pulse: Pulse, noise: float
) -> Sighting:
    """With no more significance than its own baselines and antennas bear out."""
    sums, is_flare = phase_pulse(field, offset, pulse.trial)
    significance = min(pulse.sigmas / noise, sums.measured_snr)
    significance /= sums.antenna_scatter if field.tuning.tests_antennas else 1
    return Sighting(offset, pulse, significance, sums.thermal_snr, is_flare, sums.is_point(1))


def phase_pulse(
    field: FieldImages, offset: NDArray[np.float64], trial: Trial
) -> tuple[BaselineSums, bool]:
    """With any flare at that place put back; and whether there was one."""
    filtered = FilteredTrial(field, trial, with_level=True)
    flare = flare_flux(field, filtered.steps, near(field, offset, trial))[:, filtered.bands]
    beside = ~filtered.on.any(axis=1)
    if beside.any():  # its other pulses are no part of its steady level
        flare[beside] = np.median(flare[beside], axis=0)
    return sum_baselines(filtered, offset, flare), bool(flare.any())
