"""Solve the antennas' phases on one source, from sums over time that are phased to it.

A point source makes the antenna matrix M = S conj(g) g^T, so phases g maximise the amplitude
Re g^T M conj(g). Setting g to the phase of g^T M climbs to one source, where an eigenvector
would blend two that are alike.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, count_antennas, to_matrix

Complex = NDArray[np.complex64]
_POWER_ROUNDS, _MOST_ROUNDS, _SETTLED = 16, 40, 2e-4
DELAYS_PER_FRINGE, _MOST_DELAYS = 8, 2048
_SAME_SOURCE = 0.7  # of the amplitude of a polarisation's own best source
_SOLVED_SIGMAS = 5.0
_AMPLE_BASELINES = 600  # of which one quarter is a fair sample


def amplitude(sums: Complex, phases: Complex) -> float:
    """The real sum of (..., baseline) once phases (..., antenna) are taken out."""
    return float(_corrected(sums, phases).real.sum(dtype=float))


def shared_power(sums: Complex, phases: Complex) -> float:
    """That which all bands have in common once phases are taken out: one sky, seen alike."""
    return float(np.sum(np.abs(_corrected(sums, phases).sum(axis=(0, 1))) ** 2, dtype=float))


def solve_delays(sums: Complex, freq_hz: NDArray[np.float64]) -> Complex:
    """(band, polarisation, antenna) with one phase and one delay each, all on the same source."""
    fit = _delay_fitter(freq_hz)
    order = np.argsort(-np.count_nonzero(sums, axis=(0, 2)), kind="stable")
    phases = np.empty((*sums.shape[:2], count_antennas(sums.shape[2])), np.complex64)
    for hand in order:
        matrices = to_matrix(sums[:, hand])
        reference = np.abs(matrices).sum(axis=(0, 1)).argmax()
        starts = [_strongest(matrices, reference), _unit(matrices[:, reference])]
        favour = [1.0, 1.0]
        if hand != order[0]:
            # Against the first polarisation's phased data, every source gives the same phases.
            template = _corrected(sums[:, order[0]], phases[:, order[0]])
            starts.append(_strongest(to_matrix(sums[:, hand] * template.conj()), reference))
            favour.append(1 / _SAME_SOURCE)
        tops = [_climb(matrices, fit(start), fit) for start in starts]
        heights = [amplitude(sums[:, hand], top) for top in tops]
        phases[:, hand] = tops[np.argmax(np.multiply(heights, favour))]
    return phases


def improve(
    sums: Complex, phases: Complex, freq_hz: NDArray[np.float64], each_band: bool
) -> Complex:
    """Climb from the given phases, with a phase for each band or else with delays."""
    fit = _unit if each_band else _delay_fitter(freq_hz)
    hands = range(sums.shape[1])
    return np.stack([_climb(to_matrix(sums[:, h]), phases[:, h], fit) for h in hands], axis=1)


def held_out_amplitude(sums: Complex, solve: Callable[[Complex], Complex]) -> float:
    """The amplitude of all baselines, judged from quarters that were left out of the solution.

    Phases can be bent to fit a crowd of faint sources at all times, but not on other baselines.
    """
    n_folds = 4 if sums.shape[2] < _AMPLE_BASELINES else 1
    fold = np.random.default_rng(0).permutation(sums.shape[2]) % 4
    found = sum(amplitude(sums * (fold == k), solve(sums * (fold != k))) for k in range(n_folds))
    return float(found * np.abs(sums).sum() / max(np.abs(sums[..., fold < n_folds]).sum(), 1e-20))


def drop_unsolved(sums: Complex, phases: Complex) -> Complex:
    """The phases, with 0 for an antenna that does not see the source."""
    corrected = _corrected(sums, phases)
    signal = sum_by_antenna(corrected.real.sum(axis=0))
    scatter = np.sqrt(sum_by_antenna(np.sum(np.abs(corrected) ** 2, axis=0)) / 2)
    sigmas = signal / np.where(scatter > 0, scatter, np.inf)
    return phases * (sigmas > min(_SOLVED_SIGMAS, np.median(sigmas[scatter > 0]) / 2))


def sum_by_antenna(values: NDArray) -> NDArray:
    """(..., antenna) sums over each one's baselines, conjugated where it is their second."""
    return to_matrix(values).sum(axis=-1)


def _corrected(sums: Complex, phases: Complex) -> Complex:
    first, second = antenna_pairs(phases.shape[-1])
    return sums * phases[..., first] * phases[..., second].conj()


def _climb(matrices: Complex, phases: Complex, fit: Callable[[Complex], Complex]) -> Complex:
    height = -np.inf
    for _ in range(_MOST_ROUNDS):
        pull = (phases[:, None] @ matrices)[:, 0]
        before, height = height, float(np.vdot(phases, pull).real)
        if abs(height - before) <= _SETTLED * abs(height):
            break
        # A little of the old phases stops oscillation, and keeps them where there are no data.
        phases = fit(pull + (0.2 * np.abs(pull).mean(axis=0) + np.float32(1e-20)) * phases)
    return phases


def _strongest(matrices: Complex, reference: np.intp) -> Complex:
    """(band, antenna) the phases of each band's own strongest source, 0 at the reference."""
    vectors = matrices[:, reference]
    shift = np.linalg.norm(matrices, axis=(1, 2))[:, None] / np.float32(np.sqrt(matrices.shape[1]))
    for _ in range(_POWER_ROUNDS):
        vectors = (vectors[:, None] @ matrices)[:, 0] + shift * vectors
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-20)
    phases = _climb(matrices, _unit(vectors), _unit)
    return phases * phases[:, [reference]].conj() * matrices.any(axis=1)


def _unit(values: Complex) -> Complex:
    size = np.abs(values)
    return np.divide(values, size, out=np.ones_like(values), where=size > 1e-30)


def _delay_fitter(freq_hz: NDArray[np.float64]) -> Callable[[Complex], Complex]:
    """A function from (band, antenna) to the exp(i (phase + 2 pi delay freq)) that fits it best."""
    if len(freq_hz) < 3:
        return _unit
    span_hz = np.ptp(freq_hz)
    n = min(int(DELAYS_PER_FRINGE * span_hz / np.median(np.diff(freq_hz))), _MOST_DELAYS)
    delays_s = np.fft.fftfreq(n) * n / (DELAYS_PER_FRINGE * span_hz)
    waves = np.exp(-2j * np.pi * np.outer(delays_s, freq_hz - freq_hz.mean())).astype(np.complex64)

    def fit(values: Complex) -> Complex:
        spectra = waves @ values
        best = np.abs(spectra).argmax(axis=0)
        return waves[best].conj().T * _unit(spectra[best, np.arange(len(best))])

    return fit
