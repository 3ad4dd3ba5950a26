"""Phases that are solved on half of a stretch, checked on the rest, and then solved on all."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.sky.phasing.astrometry import Projection, fit_rates, moved, search_rates
from triflare.sky.phasing.gains import amplitude, drop_unsolved, improve, solve_delays
from triflare.sky.phasing.given import in_beam
from triflare.sky.phasing.rates import likely_directions
from triflare.sky.phasing.sample import Sample

_BANDPASS_GAIN = 1.2  # less than this can be had by absorbing other sources into the phases
_LEAST_SIGMAS, _LEAST_COHERENCE, _AMPLE_COHERENCE = 7.0, 0.6, 0.97
_MOST_NEGATIVE = 0.6
_SKY_SIGMAS, _SKY_SHARE = 8.0, 0.1
_LASTING = 0.5  # of the source's amplitude, outside the stretch that its phases were solved on


@dataclass(frozen=True)
class Solution:
    phases: NDArray[np.complex64]  # (band, polarisation, antenna) of modulus 1, or 0 if unsolved
    offset: NDArray[np.float64]  # (2,) where they put the source
    amplitude: float  # of the other half
    coherence: float  # that amplitude, over what its own phases would give
    sound: bool  # whether it passed the checks
    each_band: bool  # whether delays were not enough
    error_rad: float = np.nan


def solve_at(
    sample: Sample, offset: NDArray[np.float64], start: NDArray[np.complex64] | None = None
) -> Solution:
    """Phase on the source at an offset, from a start or from nothing."""
    fitted, held_out = sample.summed(offset, 2)
    freq_hz = sample.freq_hz
    first = solve_delays(fitted, freq_hz) if start is None else start
    free = improve(fitted, first, freq_hz, each_band=True)
    smooth = max(
        (improve(fitted, phases, freq_hz, each_band=False) for phases in (first, free)),
        key=lambda phases: amplitude(fitted, phases),
    )
    each_band = amplitude(held_out, free) > _BANDPASS_GAIN * abs(amplitude(held_out, smooth))
    phases = free if each_band else smooth
    found = amplitude(held_out, phases)
    best = amplitude(held_out, improve(held_out, phases, freq_hz, each_band))
    coherence = float(np.clip(found / best, 0, 1)) if best > 0 else 0.0
    sound = coherence > _LEAST_COHERENCE and found > _LEAST_SIGMAS * _scatter(held_out)
    whole = fitted + held_out
    phases = drop_unsolved(whole, improve(whole, phases, freq_hz, each_band))
    return Solution(phases, offset, found, coherence, bool(sound), each_band)


def solve_blind(sample: Sample, radius: float) -> Solution:
    """Find a bright source by its fringe rates, and phase on it.

    The brightest in the beam whose phases hold is taken. One beyond it is the last resort, since a
    side lobe adds phases of its own.
    """
    trials: list[Solution] = []
    for offset in likely_directions(sample, radius):
        solution = solve_at(sample, offset)
        if solution.sound:
            better = _placed(sample, solution, fit_rates(sample, offset, solution.phases), radius)
            solution = solve_at(sample, better.offset)
        trials.append(solution)
        if (
            solution.sound
            and solution.coherence > _AMPLE_COHERENCE
            and in_beam(solution.offset, radius)
        ):
            break
    solution = max(trials, key=lambda trial: (trial.sound, trial.coherence))
    if not solution.sound or _is_residual(sample, solution):
        return replace(solution, sound=False)
    for _ in range(2):
        solution = _placed(
            sample, solution, fit_rates(sample, solution.offset, solution.phases), radius
        )
    return solution


def _is_residual(sample: Sample, solution: Solution) -> bool:
    """What a subtracted model leaves is as much a negative source as a positive one."""
    fitted, held_out = -sample.summed(solution.offset, 2)
    return (
        amplitude(held_out, solve_delays(fitted, sample.freq_hz))
        > _MOST_NEGATIVE * solution.amplitude
    )


def place_better(sample: Sample, solution: Solution, longer: Sample, radius: float) -> Solution:
    """Place the source by its rates over a longer time, if the phases hold for that long."""
    offset, phases = solution.offset, solution.phases
    rough = fit_rates(sample, offset, phases)
    trial = _placed(sample, solution, search_rates(longer, sample, offset, phases, rough), radius)
    by_bin = longer.series(trial.offset, trial.phases).real.sum(axis=1)
    inside = (longer.time_s >= sample.time_s[0]) & (longer.time_s <= sample.time_s[-1])
    near, far = (
        by_bin[part].sum() / max(longer.bin_weights[part].sum(), 1) for part in (inside, ~inside)
    )
    if not far > _LASTING * near > 0:
        return solution
    lasting = improve(longer.summed(trial.offset)[0], trial.phases, longer.freq_hz, trial.each_band)
    better = _placed(sample, solution, fit_rates(longer, trial.offset, lasting), radius)
    return better if better.error_rad < solution.error_rad else solution


def _placed(sample: Sample, solution: Solution, rates: Projection, radius: float) -> Solution:
    offset, error_rad = rates.locate(radius)
    phases = moved(sample, solution.phases, solution.offset, offset)
    return replace(solution, phases=phases, offset=offset, error_rad=error_rad)


def has_sky(sample: Sample, offset: NDArray[np.float64]) -> bool:
    """Whether the sum of closure products, tr M^3, is significant and not far below a point's.

    A sky makes it positive whatever the phases. Noise and a subtracted model's residuals do not.
    """
    triples = variance = point = 0.0
    first, second = sample.thinned(8).summed(offset, 2)
    for one, other in zip(first, second, strict=True):
        matrices = to_matrix(one + other).astype(complex)
        powers = np.abs(matrices) ** 2
        triples += np.sum(matrices @ matrices * matrices.conj()).real
        variance += 3 * np.sum(powers @ powers * powers)
        point += np.sum(np.maximum(8 * np.sum(one * other.conj(), axis=1).real, 0) ** 1.5)
    return bool(triples > max(_SKY_SIGMAS * np.sqrt(variance), _SKY_SHARE * point))


def _scatter(sums: NDArray[np.complex64]) -> float:
    """The rms of the amplitude that unrelated phases would give."""
    return float(np.linalg.norm(sums) / np.sqrt(2))
