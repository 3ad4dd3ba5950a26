"""Phases that are solved on half of a stretch, checked on the rest, and then solved on all."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.sky.phasing.gains import amplitude, drop_unsolved, improve, solve_delays
from triflare.sky.phasing.rates import fit_rates, likely_directions, moved, within_beam
from triflare.sky.phasing.sample import Sample

_N_DIRECTIONS = 3
_BANDPASS_GAIN = 1.2  # less than this can be had by absorbing other sources into the phases
_LEAST_SIGMAS, _LEAST_COHERENCE = 7.0, 0.6
_MOST_NEGATIVE = 0.6


@dataclass(frozen=True)
class Solution:
    phases: NDArray[np.complex64]  # (band, polarisation, antenna) of modulus 1, or 0 if unsolved
    offset: NDArray[np.float64]  # (2,) where they put the source
    coherence: float  # the amplitude of the other half, over what its own phases would give
    sound: bool  # whether it passed the checks
    each_band: bool  # whether delays were not enough
    error_rad: float = np.nan


def solve_at(
    sample: Sample, offset: NDArray[np.float64], start: NDArray[np.complex64] | None = None
) -> Solution:
    """Phase on the source at an offset, from a start or from nothing."""
    fitted, held_out = sample.summed(offset, 2)
    freq_hz = sample.freq_hz
    phases = (
        solve_delays(fitted, freq_hz) if start is None else improve(fitted, start, freq_hz, False)
    )
    free = improve(fitted, phases, freq_hz, True)
    each_band = amplitude(held_out, free) > _BANDPASS_GAIN * abs(amplitude(held_out, phases))
    phases = free if each_band else phases
    found = amplitude(held_out, phases)
    best = amplitude(held_out, improve(held_out, phases, freq_hz, each_band))
    coherence = float(np.clip(found / best, 0, 1)) if best > 0 else 0.0
    sound = coherence > _LEAST_COHERENCE and found > _LEAST_SIGMAS * _scatter(held_out)
    # What a subtracted model leaves is as much a negative source as a positive one.
    sound = sound and amplitude(-held_out, solve_delays(-fitted, freq_hz)) < _MOST_NEGATIVE * found
    whole = fitted + held_out
    phases = drop_unsolved(whole, improve(whole, phases, freq_hz, each_band))
    return Solution(phases, offset, coherence, bool(sound), each_band)


def solve_blind(sample: Sample, radius: float) -> Solution:
    """Find the brightest source by its fringe rates, and phase on it."""

    def phase_on(offset: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        sums = sample.summed(offset)[0]
        phases = solve_delays(sums, sample.freq_hz)
        better, _ = within_beam(*fit_rates(sample, offset, phases), radius)
        return amplitude(sample.summed(better)[0], moved(sample, phases, offset, better)), better

    trials = map(phase_on, likely_directions(sample, radius, _N_DIRECTIONS))
    solution = solve_at(sample, max(trials, key=lambda trial: trial[0])[1])
    phases, offset = solution.phases, solution.offset
    for _ in range(2):
        better, error_rad = within_beam(*fit_rates(sample, offset, phases), radius)
        phases, offset = moved(sample, phases, offset, better), better
    return replace(solution, phases=phases, offset=offset, error_rad=error_rad)


def closure_of_sky(sample: Sample, offset: NDArray[np.float64]) -> tuple[float, float]:
    """The sum of closure products tr M^3, in sigmas, and as a share of a point source's.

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
    return (triples / np.sqrt(variance), triples / point) if variance and point else (0.0, 0.0)


def _scatter(sums: NDArray[np.complex64]) -> float:
    """The rms of the amplitude that unrelated phases would give."""
    return float(np.linalg.norm(sums) / np.sqrt(2))
