"""Phases that are solved on half of a stretch, checked on the rest, and then solved on all."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.sky.phasing.astrometry import Projection, fit_rates, search_rates
from triflare.sky.phasing.delays import fit_delays
from triflare.sky.phasing.expectation import Expectation
from triflare.sky.phasing.frame import Frame
from triflare.sky.phasing.gains import (
    amplitude,
    drop_unsolved,
    held_out_amplitude,
    improve,
    shared_power,
    solve_delays,
)
from triflare.sky.phasing.given import LEAST_CONTRAST, in_beam, measure_focus
from triflare.sky.phasing.rates import likely_directions
from triflare.sky.phasing.sample import Sample

_BANDPASS_GAIN = 1.1  # in amplitude, for a phase in each band to be worth more than a delay
_HALVED_BANDS = 8
_LEAST_SIGMAS, _LEAST_COHERENCE, _AMPLE_COHERENCE = 7.0, 0.6, 0.97
ON_OTHER_BASELINES = 0.8  # of the amplitude that other steps keep
_IN_BEAM_BONUS = 0.1  # of coherence
_MOST_NEGATIVE = 0.5
_SKY_SIGMAS = 8.0
_LASTING = 0.5  # of the source's amplitude, outside the stretch that its phases were solved on


@dataclass(frozen=True)
class Solution:
    phases: NDArray[np.complex64]  # (band, polarisation, antenna) of modulus 1, or 0 if unsolved
    offset: NDArray[np.float64]  # (2,) where they put the source
    amplitude: float  # of the source, summed over the sample
    coherence: float  # the amplitude of the other half, over what its own phases would give
    sound: bool  # whether it passed the checks
    each_band: bool  # whether delays were not enough
    error_rad: float = np.nan
    frame: Frame | None = None  # what placed the source, if nothing else gave its position


def solve_at(
    sample: Sample, offset: NDArray[np.float64], start: NDArray[np.complex64] | None = None
) -> Solution:
    """Phase on the source at an offset, from a start or from nothing."""
    fitted, held_out = sample.summed(offset, 2)
    freq_hz = sample.freq_hz
    first = solve_delays(fitted, freq_hz) if start is None else start
    free = improve(fitted, first, freq_hz, each_band=True)
    # A delay may bridge one source at the foot of the band and another at its top.
    is_low = (freq_hz < np.median(freq_hz))[:, None, None]
    halves = (is_low, ~is_low) if len(freq_hz) >= _HALVED_BANDS else ()
    starts = first, free, *(improve(fitted * h, free * h, freq_hz, each_band=False) for h in halves)
    smooth = max(
        (improve(fitted, phases, freq_hz, each_band=False) for phases in starts),
        key=lambda phases: shared_power(fitted, phases),
    )
    each_band = amplitude(held_out, free) > _BANDPASS_GAIN * abs(amplitude(held_out, smooth))
    # Free bands may each have found a different source, which blurs all the others.
    each_band = each_band and measure_focus(sample, free) > measure_focus(sample, smooth)
    phases = free if each_band else smooth
    found = amplitude(held_out, phases)
    best = amplitude(held_out, improve(held_out, phases, freq_hz, each_band))
    coherence = float(np.clip(found / best, 0, 1)) if best > 0 else 0.0
    sound = coherence > _LEAST_COHERENCE and found > _LEAST_SIGMAS * _scatter(held_out)
    whole = fitted + held_out
    phases = drop_unsolved(whole, improve(whole, phases, freq_hz, each_band))
    return Solution(phases, offset, amplitude(whole, phases), coherence, bool(sound), each_band)


def solve_blind(sample: Sample) -> Solution:
    """Find a bright source by its fringe rates, and phase on it.

    The brightest in the beam whose phases hold is taken. One beyond it is the last resort, since a
    side lobe adds phases of its own.
    """
    trials: list[Solution] = []
    for offset in likely_directions(sample):
        solution = solve_at(sample, offset)
        if solution.sound:
            better = _placed(sample, solution, fit_rates(sample, offset, solution.phases))
            solution = solve_at(sample, better.offset)
        trials.append(solution)
        if (
            solution.sound
            and solution.coherence > _AMPLE_COHERENCE
            and in_beam(solution.offset, sample.radius)
        ):
            break
    trials.sort(key=lambda t: -t.coherence - _IN_BEAM_BONUS * in_beam(t.offset, sample.radius))
    checked = (_checked_on_baselines(sample, trial) for trial in trials if trial.sound)
    solution = next((trial for trial in checked if trial.sound), replace(trials[0], sound=False))
    for _ in range(2 * solution.sound):
        solution = _placed(sample, solution, fit_rates(sample, solution.offset, solution.phases))
    return solution


def _checked_on_baselines(sample: Sample, solution: Solution) -> Solution:
    """Unsound if it is a blend of many sources, which other baselines do not see, or what a
    subtracted model leaves, which is as much a negative source as a positive one."""
    sums, freq_hz = sample.summed(solution.offset)[0], sample.freq_hz

    def solve(some: NDArray[np.complex64]) -> NDArray[np.complex64]:
        phases = solve_delays(some, freq_hz)
        return improve(some, phases, freq_hz, each_band=True) if solution.each_band else phases

    positive, negative = (held_out_amplitude(sign * sums, solve) for sign in (1, -1))
    least = max(
        ON_OTHER_BASELINES * solution.coherence * solution.amplitude, negative / _MOST_NEGATIVE
    )
    return replace(solution, amplitude=positive, sound=positive > least)


def place_better(sample: Sample, solution: Solution, longer: Sample) -> Solution:
    """Place the source by its rates over a longer time, if the phases hold for that long."""
    offset, phases = solution.offset, solution.phases
    rough = fit_rates(sample, offset, phases)
    trial = _placed(sample, solution, search_rates(longer, sample, offset, phases, rough))
    by_bin = longer.series(trial.offset, trial.phases).real.sum(axis=1)
    inside = (longer.time_s >= sample.time_s[0]) & (longer.time_s <= sample.time_s[-1])
    near, far = (
        by_bin[part].sum() / max(longer.bin_weights[part].sum(), 1) for part in (inside, ~inside)
    )
    if not far > _LASTING * near > 0:
        return solution
    lasting = improve(longer.summed(trial.offset)[0], trial.phases, longer.freq_hz, trial.each_band)
    better = _placed(sample, solution, fit_rates(longer, trial.offset, lasting))
    return better if better.error_rad < solution.error_rad else solution


def _placed(sample: Sample, solution: Solution, rates: Projection) -> Solution:
    delays = fit_delays(sample, solution.offset, solution.phases)
    frame = Frame(rates, delays, sample.mean_antennas_m, sample.freq_hz)
    offset, error_rad = frame.locate(Expectation.in_beam(sample.radius))
    phases = frame.move(solution.phases, solution.offset, offset)
    return replace(solution, phases=phases, offset=offset, error_rad=error_rad, frame=frame)


def has_sky(sample: Sample, offset: NDArray[np.float64]) -> bool:
    """Whether the sum of closure products, tr M^3, shows a sky that good phases would have imaged.

    A sky makes it positive whatever the phases. Noise and a subtracted model's residuals do not.
    With N antennas, a source whose share of the sky's rms is s has a contrast of N s or more.
    """
    triples = variance = point = 0.0
    first, second = sample.thinned(8).summed(offset, 2)
    for one, other in zip(first, second, strict=True):
        matrices = to_matrix(one + other).astype(complex)
        powers = np.abs(matrices) ** 2
        triples += np.sum(matrices @ matrices * matrices.conj()).real
        variance += 3 * np.sum(powers @ powers * powers)
        point += np.sum(np.maximum(8 * np.sum(one * other.conj(), axis=1).real, 0) ** 1.5)
    share = min(LEAST_CONTRAST / sample.antennas_m.shape[1], 0.5)
    return bool(triples > max(_SKY_SIGMAS * np.sqrt(variance), share * point))


def _scatter(sums: NDArray[np.complex64]) -> float:
    """The rms of the amplitude that unrelated phases would give."""
    return float(np.linalg.norm(sums) / np.sqrt(2))
