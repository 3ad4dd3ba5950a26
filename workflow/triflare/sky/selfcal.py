"""Solve the antennas' gains against a model of the sky, along time or along the band."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, baseline_gains
from triflare.core.jit import kernel
from triflare.core.threads import spread
from triflare.sky.chunk import Chunk
from triflare.sky.residuals import Trust
from triflare.sky.smoothing import wiener_smooth

_MAX_ROUNDS = 40
_SETTLED_SIGMAS = 0.1  # rms, by which the last round may move the gains
_STEP = 0.8  # of the way to each round's solution, since all antennas move at once
_CLEAR_PRECISION = 16.0  # above this an antenna's phase is read as an angle, however large
_LEAST_AMPLITUDE = 0.03


def follow_gains(
    chunk: Chunk, model: NDArray[np.complex64], trust: Trust, gains: NDArray
) -> NDArray[np.complex128]:
    """Improve the (step, hand, antenna) gains. `model` is (1 or hand, step, band, baseline)."""
    n_hands, n_steps, _, n_baselines = chunk.data.shape
    cross = np.zeros((n_steps, n_hands, n_baselines), np.complex64)
    power = np.zeros(cross.shape, np.float32)
    arrays = chunk.data, chunk.weight, np.ones_like(cross), model, trust.cells
    spread(lambda hand: _correlate(*arrays, hand, True, cross, power), range(n_hands))
    return _solve(cross * trust.baselines, power * trust.baselines, gains)


def solve_bandpass(
    chunk: Chunk, model: NDArray[np.complex64], trust: Trust, gains: NDArray
) -> NDArray[np.complex128]:
    """The (band, hand, antenna) gains that are left in a chunk, given those of each step."""
    n_hands, _, n_bands, n_baselines = chunk.data.shape
    cross = np.zeros((n_bands, n_hands, n_baselines), np.complex64)
    power = np.zeros(cross.shape, np.float32)
    arrays = chunk.data, chunk.weight, baseline_gains(gains), model, trust.cells
    spread(lambda hand: _correlate(*arrays, hand, False, cross, power), range(n_hands))
    start = np.ones((n_bands, *gains.shape[1:]), complex)
    return _solve(cross * trust.baselines, power * trust.baselines, start)


def remove_phase_slope(gains: NDArray, uv_m: NDArray, weight: NDArray) -> NDArray[np.complex128]:
    """Take out of (sample, hand, antenna) gains the lasting part of a phase slope across the array,
    which is a shift of the whole sky. `uv_m` is (antenna, 2), and `weight` (antenna,)."""
    plane = np.column_stack([np.ones(len(uv_m)), uv_m]) * np.sqrt(weight)[:, None]
    slope = np.linalg.lstsq(plane, np.angle(gains.mean(axis=(0, 1))) * np.sqrt(weight))[0][1:]
    return gains * np.exp(-1j * (uv_m @ slope))


def _solve(cross: NDArray, power: NDArray, gains: NDArray) -> NDArray[np.complex128]:
    """Minimise sum w |V_ij - conj(g_i) g_j M_ij|^2, from the (sample, hand, baseline) sums of
    w V conj(M) and of w |M|^2. The level that all antennas' amplitudes share is solved too,
    and then left to the sky. A model too faint to hold the gains leaves them as they were."""
    start = gains
    n_samples, level = len(gains), np.ones((len(gains), 1, 1))
    amplitude, phase = np.abs(gains), np.unwrap(np.angle(gains), axis=0)
    for _ in range(_MAX_ROUNDS):
        before = level * gains
        products = baseline_gains(before)
        pull, precision = _sum_by_antenna(cross, power, products, *antenna_pairs(gains.shape[2]))
        # Where data are few, the step is short, and smoothing fills in from the neighbours.
        typical = precision.mean(axis=0)
        floor = np.maximum(precision, typical * amplitude**2) + 1e-30
        change = (pull - precision) / floor
        turn = np.where(floor > _CLEAR_PRECISION, np.angle(1 + change), change.imag)
        # Unwrapping a noisy phase would turn its noise into a random walk.
        turned = np.where(typical > _CLEAR_PRECISION, np.unwrap(phase + turn, axis=0), phase + turn)
        wanted = amplitude * (1 + change.real)
        variance = 1 / (typical.ravel() + 1e-30)
        share = typical / (typical.sum(axis=(0, 1)) + 1e-30)
        common = np.sum(wanted * share, axis=(1, 2), keepdims=True).clip(min=_LEAST_AMPLITUDE)
        smooth = wiener_smooth((level**2 * common - 1)[:, 0], 2 / (typical.sum()[None] + 1e-30))
        common = (1 + smooth[:, None]).clip(min=_LEAST_AMPLITUDE**2) / level**2
        level *= np.sqrt(common)
        wanted /= common
        wanted += 1 - np.sum(wanted * share, axis=(1, 2), keepdims=True)
        for value, target, origin in zip(
            (amplitude, phase), (wanted - 1, turned), (1, 0), strict=True
        ):
            smooth = wiener_smooth(target.reshape(n_samples, -1), variance).reshape(value.shape)
            value += _STEP * (smooth + origin - value)
        amplitude = amplitude.clip(min=_LEAST_AMPLITUDE)
        gains = amplitude * np.exp(1j * phase)
        if max(amplitude.max(), level.max()) > 1 / _LEAST_AMPLITUDE:
            return start
        if np.mean(typical * np.abs(level * gains - before) ** 2) < _SETTLED_SIGMAS**2:
            break
    return gains


@kernel
def _sum_by_antenna(
    cross: NDArray, power: NDArray, products: NDArray, first: NDArray, second: NDArray
) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    shape = cross.shape[0], cross.shape[1], second[-1] + 1
    pull, precision = np.zeros(shape, np.complex128), np.zeros(shape)
    for sample, hand in np.ndindex(shape[:2]):
        for baseline in range(len(first)):
            where, i, j = (sample, hand, baseline), first[baseline], second[baseline]
            product = products[where]
            value = cross[where] * product.conjugate()
            size = power[where] * (product.real**2 + product.imag**2)
            pull[sample, hand, i] += value.conjugate()
            pull[sample, hand, j] += value
            precision[sample, hand, i] += size
            precision[sample, hand, j] += size
    return pull, precision


@partial(kernel, fastmath=True)
def _correlate(
    data: NDArray,
    weight: NDArray,
    products: NDArray,
    model: NDArray,
    trust: NDArray,
    hand: int,
    by_step: bool,
    cross: NDArray,
    power: NDArray,
) -> None:
    for step, band in np.ndindex(data.shape[1:3]):
        values, weights = data[hand, step, band], weight[hand, step, band]
        sky, gains = model[hand % len(model), step, band], products[step, hand]
        row = step if by_step else band
        crosses, powers, factor = cross[row, hand], power[row, hand], trust[step, band]
        for baseline in range(len(values)):
            expected, share = sky[baseline] * gains[baseline], weights[baseline] * factor
            product = values[baseline] * expected.conjugate()
            crosses[baseline] += complex(share * product.real, share * product.imag)
            powers[baseline] += share * (expected.real**2 + expected.imag**2)
