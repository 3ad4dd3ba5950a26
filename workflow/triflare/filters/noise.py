"""Measure the thermal noise from the data, and downweight baselines that vary by more."""

import math

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs, count_antennas
from triflare.core.jit import kernel
from triflare.core.simd import (
    load,
    rough_exp,
    rough_log,
    splat,
    sqrt,
    store,
    where_greater,
    zero_vectors,
)
from triflare.filters.bank import SECOND_DIFFERENCE, TrialSeries
from triflare.filters.fit import IMAG, REAL, VARIANCE, Strips, apply_filters, empty_strips

_SAMPLES_PER_ANTENNA = 4800  # give its noise to 2%
_NOISE_TRIALS = 32, 96  # the fewest and the most steps sampled
_NOISE_FLOOR = 1e-14  # float32 rounding, as a share of a typical visibility's power

# Noise power is exponentially distributed. These turn its geometric mean, and its mean below
# _TRIM times the true one, into the true mean.
_GEOMETRIC_TO_MEAN = math.exp(np.euler_gamma)
_TRIM = 5.0
_TRIMMED_TO_MEAN = 1 / (1 - _TRIM / math.expm1(_TRIM))

# Chance scatters the mean power of n trials by about 1.3 / sqrt(n). Limits, times sqrt(n):
_EXCESS_TOLERANCE = 3.0  # on a filter's power, before the baseline is downweighted
_MODEL_TOLERANCE = 5.0  # on the log of a baseline's noise, before it leaves the antenna model
_OVERLAP = 0.6  # neighbouring trials count as one over this share of a pulse


def measure_inverse_rms(
    data: NDArray[np.complex64], weight: NDArray[np.float32]
) -> NDArray[np.float32]:
    """(baseline,) 1 / sqrt(E|noise|^2) of a sample of weight 1, in the inverse of the data's unit.

    `data` and `weight` are (step, baseline). The noise is that of second differences, which the
    steady sky hardly reaches; their outliers, such as a pulse, are left out. A short scan says
    little of one baseline, so noise is modelled as E|noise_ij|^2 = f_i f_j, a factor an antenna.
    """
    n_steps, n_baselines = data.shape
    n_antennas = count_antennas(n_baselines)
    n_trials = min(max(_SAMPLES_PER_ANTENNA // n_antennas, _NOISE_TRIALS[0]), _NOISE_TRIALS[1])
    series = TrialSeries(SECOND_DIFFERENCE, range(0, n_steps, -(-n_steps // n_trials)))
    strips = empty_strips(n_baselines, len(series.starts))
    inverse_rms = np.full(n_baselines, _inverse_amplitude(data, weight), np.float32)
    apply_filters(data, weight, 0, [series], inverse_rms, strips)
    power, count = _measure_power(strips, len(series.starts))
    noise = _model_noise(power, count, n_antennas, *antenna_pairs(n_antennas))
    return inverse_rms / np.sqrt(noise[:n_baselines])


@kernel
def downweight_excess(
    strips: Strips, edges: NDArray[np.intp], filters: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Divide each baseline by how far its power under each filter exceeds its stated variance.

    Values and variances take the factor 1 / P, where P = mean(|value|^2 / variance) over the
    trials is clearly above 1. That is inverse-variance weighting, with leakage counted as noise.
    Row f of `filters` is the TimeFilter of the trials edges[f]:edges[f + 1]. Returns the factors,
    (filter, strip, LANES).
    """
    factors = zero_vectors(len(edges) - 1, len(strips))
    scratch = zero_vectors(strips.shape[1], 1)
    for strip in range(len(strips)):
        for index in range(len(edges) - 1):
            start, stop = edges[index], edges[index + 1]
            power, count = _robust_power(strips[strip], start, stop, scratch)
            _, pulse_bins, _, _ = filters[index]
            independent = count / max(1, _OVERLAP * pulse_bins)
            factor = where_greater(power, 1 + _EXCESS_TOLERANCE / sqrt(independent), 1 / power, 1)
            store(factors, (index, strip), factor)
            for trial in range(start, stop if factors[index, strip].min() < 1 else start):
                for plane in range(3):
                    where = strip, trial, plane
                    store(strips, where, load(strips, where) * factor)
    return factors


@kernel
def _inverse_amplitude(data: NDArray[np.complex64], weight: NDArray[np.float32]) -> float:
    """A factor that brings any flux unit near 1, where float32 can square it."""
    stride = 1 + data.shape[1] // 32
    log_sum, count = 0.0, 0
    for step in range(0, len(data), 1 + len(data) // 16):
        for baseline in range(step % stride, data.shape[1], stride):
            amplitude = abs(np.complex128(data[step, baseline])) * math.sqrt(weight[step, baseline])
            if amplitude > 0:
                log_sum += math.log(amplitude)
                count += 1
    return math.exp(-log_sum / max(count, 1))


@kernel
def _measure_power(strips: Strips, n_trials: int) -> tuple[NDArray, NDArray]:
    """The robust mean power of each baseline and its number of trials, both (padded baseline,)."""
    result = zero_vectors(2, len(strips))
    scratch = zero_vectors(n_trials, 1)
    for strip in range(len(strips)):
        power, count = _robust_power(strips[strip], 0, n_trials, scratch)
        store(result, (0, strip), where_greater(power, _NOISE_FLOOR, power, _NOISE_FLOOR))
        store(result, (1, strip), count)
    return result[0].ravel(), result[1].ravel()


@kernel
def _robust_power(strip: NDArray, start: int, stop: int, scratch: NDArray) -> tuple:
    """The mean of |value|^2 / variance over trials without its outliers, and the trials' count."""
    count = n_logs = log_sum = splat(0)
    for trial in range(start, stop):
        real, imag = load(strip, (trial, REAL)), load(strip, (trial, IMAG))
        variance = load(strip, (trial, VARIANCE))
        power = where_greater(variance, 0, (real * real + imag * imag) / variance + 1e-30, np.inf)
        store(scratch, (trial,), power)
        count += where_greater(variance, 0, 1, 0)
        # Equal integers differ by nothing, which would drag the geometric mean to zero.
        counts = where_greater(variance, 0, where_greater(power, _NOISE_FLOOR, 1, 0), 0)
        n_logs += counts
        log_sum += where_greater(counts, 0, rough_log(power), 0)
    mean = _GEOMETRIC_TO_MEAN * rough_exp(where_greater(n_logs, 0, log_sum / n_logs, 0))
    for _ in range(2):
        limit = _TRIM * mean
        total = kept = splat(0)
        for trial in range(start, stop):
            power = load(scratch, (trial,))
            total += where_greater(limit, power, power, 0)
            kept += where_greater(limit, power, 1, 0)
        mean = _TRIMMED_TO_MEAN * total / kept
    return mean, count


@kernel
def _model_noise(
    power: NDArray, count: NDArray, n_antennas: int, first: NDArray, second: NDArray
) -> NDArray[np.float32]:
    """Fit power = factor_i * factor_j. Baselines far above the fit are clipped to it, and those
    far below keep their own power."""
    tolerance = np.exp(np.float32(_MODEL_TOLERANCE) / np.sqrt(count))
    log_sum, links = np.zeros(n_antennas), np.zeros(n_antennas)
    for baseline in range(len(first)):
        if count[baseline] > 0:
            log_power = np.log(power[baseline])
            for antenna in (first[baseline], second[baseline]):
                log_sum[antenna] += log_power
                links[antenna] += 1
    factor = np.exp(log_sum / np.maximum(links, 1) - log_sum.sum() / max(links.sum(), 1) / 2)
    for _ in range(4):
        ratio_sum, trials = np.full(n_antennas, 1e-9), np.full(n_antennas, 1e-9)
        for baseline in range(len(first)):
            i, j = first[baseline], second[baseline]
            ratio = min(power[baseline] / (factor[i] * factor[j]), tolerance[baseline])
            for antenna in (i, j):
                ratio_sum[antenna] += count[baseline] * ratio
                trials[antenna] += count[baseline]
        factor *= ratio_sum / trials / np.sqrt(ratio_sum.sum() / trials.sum())
    noise = np.full(len(power), np.inf, np.float32)
    for baseline in range(len(first)):
        if count[baseline] > 0:
            model = factor[first[baseline]] * factor[second[baseline]]
            noise[baseline] = min(model, power[baseline] * tolerance[baseline])
    return noise
