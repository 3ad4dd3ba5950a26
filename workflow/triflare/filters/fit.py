"""Apply time filters to every baseline of one sub-band and polarisation.

The result is a strip array, (strip, trial, plane, LANES) float32. A strip is LANES consecutive
baselines, and the planes are the REAL and IMAG parts of the filtered visibility and the VARIANCE
that noise gives it. Missing values, and the padding of both axes to whole vectors, are all 0.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, sqrt, store, unzip, where_greater, zero_vectors
from triflare.filters.bank import TrialSeries

Strips = NDArray[np.float32]
REAL, IMAG, VARIANCE = range(3)
_WEIGHT, _TIME = 2, 3  # the planes that follow REAL and IMAG in a series of bins
_LARGEST_VALUE = 1e6  # keeps sums of cubes inside float32
_MIN_TIME_SPREAD = 1e-3  # in bins^2; flanks with less cannot fix a slope


def empty_strips(n_baselines: int, n_trials: int) -> Strips:
    n_strips, padded_trials = -(-n_baselines // LANES), -(-n_trials // LANES) * LANES
    return zero_vectors(n_strips * padded_trials, 3).reshape(n_strips, padded_trials, 3, LANES)


def unpack_strips(
    strips: Strips, trials: Sequence[int] | slice, n_baselines: int
) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """The values and variances of some trials, both (trial, baseline)."""
    chosen = strips[:, trials].transpose(2, 1, 0, 3)
    planes = chosen.reshape(3, chosen.shape[1], -1)[..., :n_baselines]
    return planes[REAL] + 1j * planes[IMAG], planes[VARIANCE]


def apply_filters(
    data: NDArray[np.complex64],
    weight: NDArray[np.float32],
    first_step: int,
    series: Sequence[TrialSeries],
    inverse_rms: NDArray[np.float32],
    out: Strips,
) -> None:
    """Write each trial's fitted pulse height over its error: inverse_rms x A / sqrt(var A).

    A = mean(V on the pulse) - line(t), where the line is fitted to the flanks and t is the pulse's
    mean time, all weighted. var A = 1 / sum(w on the pulse) + var line(t), for weights w.
    `data` and `weight` are (step, baseline) from `first_step` on; other steps count as missing.
    `inverse_rms` is (baseline,). The trials of the series follow one another in `out`.
    """
    scales = np.zeros((len(out), LANES), np.float32)
    scales.ravel()[: len(inverse_rms)] = inverse_rms
    table = [
        (*s.time_filter, s.starts.start - first_step, s.starts.step, len(s.starts)) for s in series
    ]
    floats = np.ascontiguousarray(data).view(np.float32)
    longest = max(len(each.reach) for each in series)
    _filter_strips(floats, np.ascontiguousarray(weight), np.array(table), longest, scales, out)


@kernel
def _filter_strips(
    floats: NDArray, weight: NDArray, table: NDArray, longest: int, scales: NDArray, out: Strips
) -> None:
    steps = zero_vectors(len(weight), 3)
    bins = zero_vectors(longest, 4)
    for strip in range(len(out)):
        _load_strip(floats, weight, strip * LANES, steps)
        strip_scale = load(scales, (strip,))
        trial = 0
        for bin_steps, pulse, before, after, start, stride, count in table:
            hop = stride // bin_steps
            n_bins = before + (count - 1) * hop + pulse + after
            _sum_bins(steps, start - before * bin_steps, bin_steps, n_bins, bins)
            for first in range(before, before + count * hop, hop):
                real, imag, variance = _fit_pulse(bins, first, pulse, before, after)
                scale = strip_scale / sqrt(variance)
                store(out, (strip, trial, REAL), _bounded(real * scale, scale))
                store(out, (strip, trial, IMAG), _bounded(imag * scale, scale))
                store(out, (strip, trial, VARIANCE), where_greater(scale, 0, 1, 0))
                trial += 1


@kernel
def _load_strip(floats: NDArray, weight: NDArray, first: int, steps: NDArray) -> None:
    """Copy LANES baselines into `steps`, (step, REAL | IMAG | _WEIGHT, LANES)."""
    n_lanes = min(LANES, weight.shape[1] - first)
    if n_lanes < LANES:
        steps[:] = 0
    for step in range(len(weight)):
        if n_lanes == LANES:
            low, high = load(floats, (step, 2 * first)), load(floats, (step, 2 * first + LANES))
            real, imag = unzip(low, high)
            store(steps, (step, REAL), real)
            store(steps, (step, IMAG), imag)
            store(steps, (step, _WEIGHT), load(weight, (step, first)))
        else:
            for lane in range(n_lanes):
                steps[step, REAL, lane] = floats[step, 2 * (first + lane)]
                steps[step, IMAG, lane] = floats[step, 2 * (first + lane) + 1]
                steps[step, _WEIGHT, lane] = weight[step, first + lane]


@kernel
def _sum_bins(steps: NDArray, start: int, bin_steps: int, n_bins: int, bins: NDArray) -> None:
    """Each bin's weighted sums, and its weighted mean time from its own start, in bins."""
    for index in range(n_bins):
        first = start + index * bin_steps
        real = imag = total = moment = splat(0)
        for step in range(max(first, 0), min(first + bin_steps, len(steps))):
            weight = load(steps, (step, _WEIGHT))
            real += weight * load(steps, (step, REAL))
            imag += weight * load(steps, (step, IMAG))
            total += weight
            moment += weight * (step - first)
        store(bins, (index, REAL), real)
        store(bins, (index, IMAG), imag)
        store(bins, (index, _WEIGHT), total)
        if bin_steps > 1:
            moment = where_greater(moment, 0, moment / (total * bin_steps), 0)
        store(bins, (index, _TIME), moment)


@kernel
def _fit_pulse(bins: NDArray, first: int, pulse: int, before: int, after: int) -> tuple:
    """Real and imaginary pulse height, and their variance: not finite if there is no fit."""
    on_weight = on_time = on_real = on_imag = splat(0)
    for offset in range(pulse):
        weight = load(bins, (first + offset, _WEIGHT))
        on_weight += weight
        on_time += weight * (load(bins, (first + offset, _TIME)) + offset)
        on_real += load(bins, (first + offset, REAL))
        on_imag += load(bins, (first + offset, IMAG))

    off_weight = off_time = off_time2 = off_real = off_imag = tilt_real = tilt_imag = splat(0)
    for flank_bin in range(-before, after):
        offset = flank_bin if flank_bin < 0 else flank_bin + pulse
        weight = load(bins, (first + offset, _WEIGHT))
        time = load(bins, (first + offset, _TIME)) + offset
        real, imag = load(bins, (first + offset, REAL)), load(bins, (first + offset, IMAG))
        off_weight += weight
        off_time += weight * time
        off_time2 += weight * time * time
        off_real += real
        off_imag += imag
        tilt_real += real * time
        tilt_imag += imag * time

    per_on, per_off = 1 / on_weight, 1 / off_weight
    centre = off_time * per_off
    spread = off_time2 - off_time * centre
    distance = on_time * per_on - centre
    lever = where_greater(spread, _MIN_TIME_SPREAD * off_weight, distance / spread, 0)
    return (
        on_real * per_on - off_real * per_off - lever * (tilt_real - centre * off_real),
        on_imag * per_on - off_imag * per_off - lever * (tilt_imag - centre * off_imag),
        per_on + per_off + lever * distance,
    )


@kernel
def _bounded(value: NDArray, scale: NDArray) -> NDArray:
    value = where_greater(_LARGEST_VALUE, value, value, _LARGEST_VALUE)
    value = where_greater(value, -_LARGEST_VALUE, value, -_LARGEST_VALUE)
    return where_greater(scale, 0, value, 0)
