"""One pass over a stretch of steps, for the powers in which faults stand out."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.visibilities import VisibilitySource


@dataclass(frozen=True)
class Powers:
    """Both are relative, and 0 where there are no data."""

    roughness: NDArray[np.float32]  # (band, polarisation, step) of second differences; usually 1
    total: NDArray[np.float32]  # (step, baseline) |V|^2, a mean over sub-bands and polarisations


def measure_powers(source: VisibilitySource, steps: slice) -> Powers:
    n_bands, n_hands, _, n_baselines = source.setup.shape
    roughness = np.empty((n_bands, n_hands, steps.stop - steps.start), np.float32)
    total, count = np.zeros((2, roughness.shape[2], n_baselines), np.float32)
    for band, hand in np.ndindex(n_bands, n_hands):
        data, weight = source.read(band, hand, steps.start, steps.stop)
        roughness[band, hand] = measure_roughness(data, weight)[0]
        _add_power(data, weight, total, count)
    return Powers(roughness, total / np.maximum(count, 1))


def measure_roughness(
    data: NDArray[np.complex64], weight: NDArray[np.float32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(step,) the roughness of (step, baseline) data over that of a usual step, and (baseline,)
    about the variance of a usual sample of weight 1.

    With D(t) the mean over baselines of w |V(t-1) - 2 V(t) + V(t+1)|^2 / 6, a step's roughness is
    the least of D(t-1), D(t) and D(t+1). So an outlier does not make its neighbours rough.
    """
    changes, variance = _second_differences(data, weight)
    known = changes > 0
    if not known.any():
        return changes, variance
    usual = np.quantile(changes[known], 1 / 3)
    padded = np.pad(np.where(known, changes, np.inf), 1, constant_values=np.inf)
    least = np.minimum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    return np.where(np.isfinite(least), least / usual, 0), variance * usual


@partial(kernel, fastmath=True)
def _second_differences(data: NDArray, weight: NDArray) -> tuple[NDArray, NDArray]:
    """(step,) and (baseline,) factors whose product fits the differences' power."""
    n_steps, n_baselines = data.shape
    power = np.zeros(data.shape)
    for step in range(1, n_steps - 1):
        before, now, after, row = data[step - 1], data[step], data[step + 1], power[step]
        first, second, third = weight[step - 1], weight[step], weight[step + 1]
        for baseline in range(n_baselines):
            change = np.complex128(
                before[baseline] + after[baseline] - now[baseline] - now[baseline]
            )
            least = min(first[baseline], second[baseline], third[baseline])
            row[baseline] = least * (change.real**2 + change.imag**2) / 6
    by_step, by_baseline = np.zeros(n_steps), np.ones(n_baselines)
    for turn in range(2):
        inverse = np.where(by_baseline > 0, 1 / np.maximum(by_baseline, 1e-300), 0.0)
        sums, counts = np.zeros(n_baselines), np.zeros(n_baselines)
        for step in range(1, n_steps - 1):
            row, total, count = power[step], 0.0, 0
            for baseline in range(n_baselines):
                total += row[baseline] * inverse[baseline]
                count += row[baseline] > 0
            by_step[step] = total / max(count, 1)
            if total > 0 and not turn:
                scale = count / total
                for baseline in range(n_baselines):
                    sums[baseline] += row[baseline] * scale
                    counts[baseline] += row[baseline] > 0
        if not turn:
            by_baseline = sums / np.maximum(counts, 1)
    return by_step, by_baseline


@partial(kernel, fastmath=True)
def _add_power(data: NDArray, weight: NDArray, total: NDArray, count: NDArray) -> None:
    """In units of the sub-band's median step, so that a burst in another does not set its share."""
    by_step = np.zeros(len(data))
    for step in range(len(data)):
        for baseline in range(0, data.shape[1], 1 + data.shape[1] // 64):
            by_step[step] += abs(data[step, baseline].real) + abs(data[step, baseline].imag)
    if not by_step.any():
        return
    scale = np.float32(1 / np.sort(by_step[by_step > 0])[np.count_nonzero(by_step) // 2])
    for step in range(len(data)):
        values, weights, totals, counts = data[step], weight[step], total[step], count[step]
        for baseline in range(len(values)):
            real, imag = values[baseline].real * scale, values[baseline].imag * scale
            totals[baseline] += real * real + imag * imag
            counts[baseline] += np.float32(weights[baseline] > 0)
