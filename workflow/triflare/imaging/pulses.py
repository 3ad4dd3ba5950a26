"""Find the pulses in the dynamic spectrum of one place on the sky."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.imaging.field_images import FieldImages
from triflare.imaging.trials import (
    Band,
    Trial,
    Window,
    plan_spans,
    plan_widths,
    span_variances,
    sum_spans,
    sum_windows,
)

TRIALS_PER_WIDTH = 4
SAME_PLACE_RAD = 1.5  # rms phase over the baselines
_MAX_ROUNDS = 20
_ROUND_DEPTH = 0.5  # a round takes pulses down to this share of the highest
_WING_SIGMAS = 2.0


@dataclass(frozen=True)
class DynamicSpectrum:
    """All (step, band)."""

    steps: range  # along the field
    weighted: NDArray[np.float64]  # flux times weight
    weight: NDArray[np.float64]
    variance: NDArray[np.float64]  # of `weighted`


class Pulse(NamedTuple):
    trial: Trial
    sigmas: float
    extent: range  # the steps that its wings reach
    crossed: Window  # its trial's, or all that a burst crosses as it drifts


class NearTest:
    """Whether an offset lies within the beam about a place."""

    def __init__(self, offset: NDArray[np.float64], axes: NDArray[np.float64]) -> None:
        self._offset, self._to_rad = offset, np.linalg.inv(axes).T

    def __call__(self, offsets: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.linalg.norm((offsets - self._offset) @ self._to_rad, axis=-1) < SAME_PLACE_RAD


def measure_spectrum(
    field: FieldImages, offset: NDArray[np.float64], steps: range, is_here: NearTest
) -> DynamicSpectrum:
    """Flares for which `is_here` is true are put back."""
    where = slice(steps.start, steps.stop)
    weighted, response = np.zeros(field.weight[where].shape), np.zeros((len(steps), 1))
    for piece, some in field.read(steps):
        sums = piece.phase_to(offset[None])
        weighted[some], response[some] = sums.real[:, 0], sums.response
    weight = field.weight[where] * response
    weighted += flare_flux(field, steps, is_here) * weight
    return DynamicSpectrum(steps, weighted, weight, field.variance[where] * response)


def flare_flux(field: FieldImages, steps: range, is_here: NearTest) -> NDArray[np.float32]:
    """(step, band) what was taken out of the residuals at one place."""
    flux = np.zeros((len(steps), field.weight.shape[1]), np.float32)
    for chunk, own, asked in field.overlaps(steps):
        flux[asked] = sum(flare.flux[own] for flare in chunk.flares if is_here(flare.offset))
    return flux


def find_pulses(
    spectrum: DynamicSpectrum, band: Band, widest: int, least_sigmas: float, narrow_odds: float
) -> list[Pulse]:
    """Take out the best trial with its wings, measure the steady level again, and repeat.

    A narrow or dispersed trial must be `narrow_odds` times as likely as the whole band to win.
    """
    arrays = spectrum.weighted, spectrum.weight, spectrum.variance
    weighted, weight, variance = (band.sum_parts(each) for each in arrays)
    n_steps, origin = len(weight), spectrum.steps.start
    spans = plan_spans(n_steps, plan_widths(min(widest, n_steps - 1), dense=True), TRIALS_PER_WIDTH)
    windows = [band.whole, *band.narrow, *band.dispersed]
    handicap = 2 * math.log(narrow_odds) * (np.arange(len(windows)) > 0)
    taken, pulses, wings = np.zeros(n_steps, bool), [], []
    for _ in range(_MAX_ROUNDS):
        free = ~taken[:, None]
        level = np.sum(weighted * free, axis=0) / np.maximum(np.sum(weight * free, axis=0), 1e-300)
        cells = [each * free for each in (weighted - level * weight, weight, variance)]
        flux, *noise = (sum_windows(each, windows, band.delays) for each in cells)
        own = sum_spans(spans, flux) / np.sqrt(span_variances(spans, *noise))  # (span, window)
        scores = own * np.abs(own) - handicap
        best, score = scores.argmax(axis=1), scores.max(axis=1)
        sigmas = own[np.arange(len(spans)), best]
        high = np.flatnonzero(sigmas >= max(least_sigmas, _ROUND_DEPTH * sigmas.max(initial=0)))
        before = taken.copy()
        for span in high[np.argsort(-score[high], kind="stable")]:
            trial = Trial(int(spans[span, 0]), int(spans[span, 1]), windows[best[span]])
            reach = band.reach(trial)
            own_steps = slice(reach.start, reach.stop)
            if np.any(taken[own_steps] != before[own_steps]):
                continue
            flux, _, noise = (each[:, trial.window.first : trial.window.stop] for each in cells)
            extent = _with_wings(reach, flux, noise)
            moved = trial._replace(start=trial.start + origin)
            if taken[max(extent.start - 1, 0) : extent.stop + 1].any():
                wings.append(moved)
            else:
                reached = range(extent.start + origin, extent.stop + origin)
                pulses.append(Pulse(moved, sigmas[span], reached, moved.window))
            taken[extent.start : extent.stop] = True
        if np.array_equal(taken, before):
            break
    return _join_drifting(pulses, wings, band)


def _join_drifting(pulses: list[Pulse], wings: list[Trial], band: Band) -> list[Pulse]:
    """Narrow pulses that follow on from one another are one burst, which drifts in frequency."""
    joined = [pulse for pulse in pulses if pulse.trial.window not in band.narrow]
    pieces = [pulse for pulse in pulses if pulse.trial.window in band.narrow]
    pieces += [
        Pulse(wing, 0.0, band.reach(wing), wing.window)
        for wing in wings
        if wing.window in band.narrow
    ]
    bursts: list[list[Pulse]] = []
    for piece in sorted(pieces, key=lambda each: each.extent.start):
        if bursts and any(_follows(piece, earlier) for earlier in bursts[-1]):
            bursts[-1].append(piece)
        else:
            bursts.append([piece])
    for burst in bursts:
        best = max(burst, key=lambda each: each.sigmas)
        if best.sigmas:
            extent = range(burst[0].extent.start, max(each.extent.stop for each in burst))
            firsts, stops, _ = zip(*(each.crossed for each in burst), strict=True)
            joined.append(best._replace(extent=extent, crossed=Window(min(firsts), max(stops))))
    return sorted(joined, key=lambda pulse: -pulse.sigmas)


def _follows(piece: Pulse, earlier: Pulse) -> bool:
    return (
        piece.extent.start - earlier.extent.stop <= min(piece.trial.width, earlier.trial.width) // 2
    )


def _with_wings(reach: range, flux: NDArray, variance: NDArray) -> range:
    """Widen a pulse for as long as the (step, part) flux beside it stands clear of the noise."""
    start, stop, hop = reach.start, min(reach.stop, len(flux)), max(1, len(reach) // 4)

    def is_bright(first: int, last: int) -> bool:
        steps = slice(max(first, 0), last)
        return flux[steps].sum() > _WING_SIGMAS * math.sqrt(variance[steps].sum())

    while is_bright(start - hop, start):
        start = max(start - hop, 0)
    while is_bright(stop, stop + hop):
        stop = min(stop + hop, len(flux))
    return range(start, stop)
