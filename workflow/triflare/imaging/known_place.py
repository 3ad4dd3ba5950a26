"""Search one known place on the sky, where far fewer trials allow a lower threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import Sighting, confirm_pulse, near
from triflare.imaging.pulses import (
    TRIALS_PER_WIDTH,
    DynamicSpectrum,
    Pulse,
    find_pulses,
    measure_spectrum,
)
from triflare.imaging.trials import (
    Band,
    plan_spans,
    plan_widths,
    span_variances,
    sum_spans,
    sum_window,
)

_PART_BAND_SHARE = 0.2  # of the false alarms
_LEAST_WIDTHS = 8  # in a light curve, for its scatter to say something of the noise


@dataclass(frozen=True)
class PlaceTrials:
    """N trials of noise pass z sigma at most N Q(z) times, where Q is the normal tail."""

    n_spans: int
    band: Band

    @classmethod
    def count(cls, lengths_and_widest: list[tuple[int, int]], band: Band) -> "PlaceTrials":
        """Over some fields, with the steps of each and of its widest trial."""
        spans = (
            plan_spans(n_steps, plan_widths(widest, dense=True), TRIALS_PER_WIDTH)
            for n_steps, widest in lengths_and_widest
        )
        return cls(sum(map(len, spans)), band)

    @property
    def narrow_odds(self) -> float:
        return max(1.0, self._counted(False) / self._counted(True))

    def false_alarms(self, sigmas: float, pulse: Pulse) -> float:
        return self._counted(pulse.trial.window == self.band.whole) * float(ndtr(-sigmas))

    def threshold(self, false_alarms: float) -> float:
        """For the whole band."""
        return float(-ndtri(min(false_alarms / self._counted(True), 0.1)))

    def _counted(self, whole_band: bool) -> float:
        n_windows = len(self.band.narrow) + len(self.band.dispersed)
        if whole_band:
            return self.n_spans / (1 - _PART_BAND_SHARE * (n_windows > 0))
        return self.n_spans * n_windows / _PART_BAND_SHARE


def search_place(
    field: FieldImages,
    offset: NDArray[np.float64],
    is_listed: NDArray[np.bool_],
    widest: int,
    trials: PlaceTrials,
    max_false_alarms: float,
) -> list[Sighting]:
    """The pulses at an offset that touch none of the (step,) `is_listed`, and are points there."""
    spectrum = measure_spectrum(field, offset, range(len(field)), near(field, offset))
    confirmed = (
        confirm_pulse(field, offset, pulse, noise)
        for pulse, noise in find_new_pulses(spectrum, is_listed, widest, trials, max_false_alarms)
    )
    return [
        each
        for each in confirmed
        if each.is_alone and trials.false_alarms(each.significance, each.pulse) <= max_false_alarms
    ]


def find_new_pulses(
    spectrum: DynamicSpectrum,
    is_listed: NDArray[np.bool_],
    widest: int,
    trials: PlaceTrials,
    max_false_alarms: float,
) -> list[tuple[Pulse, float]]:
    """Each with the local noise over the thermal, against which it passes the cut."""
    least, found = trials.threshold(max_false_alarms), []
    for pulse in find_pulses(spectrum, trials.band, widest, least, trials.narrow_odds):
        if not is_listed[pulse.extent].any():
            noise = _measure_noise(spectrum, trials.band, pulse, is_listed)
            if trials.false_alarms(pulse.sigmas / noise, pulse) <= max_false_alarms:
                found.append((pulse, noise))
    return found


def _measure_noise(
    spectrum: DynamicSpectrum, band: Band, pulse: Pulse, is_listed: NDArray[np.bool_]
) -> float:
    """The rms, in sigmas, of the trials like a pulse's at other times; at least 1. Only those
    below the median count, so that the source's other faint pulses are not taken for noise."""
    is_free = ~is_listed
    is_free[pulse.extent] = False
    flux, weight, variance = (
        sum_window(band.sum_parts(each), pulse.trial.window, band.delays)[is_free]
        for each in (spectrum.weighted, spectrum.weight, spectrum.variance)
    )
    flux, weight, variance = (each[weight > 0] for each in (flux, weight, variance))
    if len(flux) < _LEAST_WIDTHS:
        return np.inf
    width = min(pulse.trial.width, len(flux) // _LEAST_WIDTHS)
    spans = plan_spans(len(flux), [width], TRIALS_PER_WIDTH)
    excess = sum_spans(spans, flux - np.median(flux / weight) * weight)
    sigmas = excess / np.sqrt(span_variances(spans, weight, variance))
    dips = sigmas[sigmas < 0]
    return float(np.sqrt(max(dips @ dips / max(len(dips), 1), 1)))
