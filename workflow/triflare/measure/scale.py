"""Whether the whole scale of the data changed, and how much it usually does. It needs no phases."""

from dataclasses import dataclass
from functools import partial
from math import nan

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.visibilities import VisibilitySource
from triflare.measure.changes import Curves, measure_changes

_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS = 32, 6
_MOST_BANDS = 4
_STEPS_AT_ONCE = 128
_LEAST_JITTER = 1e-3  # of its power, so that no one baseline speaks for all


@dataclass(frozen=True)
class ScaleChange:
    """Shares of the amplitude of all the data, which on a bright sky is that sky's."""

    change: float = nan  # during the pulse
    scatter: float = nan  # the rms of such changes at other times
    noise_change: float = nan  # as large as `change` in a jump of the whole scale


def measure_scale(
    source: VisibilitySource, steps: NDArray[np.int64], pulse: slice, bands: range
) -> ScaleChange:
    """`steps` are those of the scan or the field, and `pulse` says which of them are the event's.

    With sums over baselines, P(t) = sum |V(t)|^2 is the power, and the noise's part of it is
    N(t) = sqrt(P(t) P(t + 1)) - |sum V(t + 1) conj(V(t))|, which a brighter sky hardly raises.
    """
    width = pulse.stop - pulse.start
    margin = max(_LEAST_MARGIN_STEPS, _MARGIN_WIDTHS * width)
    first = max(pulse.start - margin, 0)
    steps, pulse = (
        steps[first : pulse.stop + margin],
        slice(pulse.start - first, pulse.stop - first),
    )
    power, usual_power, noise, count = _sum_bands(source, steps, bands)
    present = usual_power > 0
    amplitude = np.sqrt(power / np.where(present, usual_power, np.inf))
    beside = np.delete(amplitude, pulse)[np.delete(present, pulse)]
    if not beside.any():
        return ScaleChange()
    shares = amplitude / np.median(beside[beside > 0])
    found = measure_changes(Curves(*np.array([shares, present, present])[..., None]), pulse)
    noise_change = _compare_noise(noise / np.where(count > 0, count, np.nan), pulse)
    return ScaleChange(float(found.change[0]), float(found.scatter[0]), noise_change)


def _compare_noise(noise: NDArray[np.float64], pulse: slice) -> float:
    """`noise` is N(t), which goes as the product of the scales of two steps."""
    touching = slice(max(pulse.start - 1, 0), pulse.stop)
    is_single = pulse.stop - pulse.start == 1
    on = noise[touching if is_single else slice(pulse.start, pulse.stop - 1)]
    on, off = (each[each > 0] for each in (on, np.delete(noise, touching)))
    if not (len(on) and len(off)):
        return nan
    return float((on.mean() / np.median(off)) ** (1 if is_single else 0.5) - 1)


def _sum_bands(source: VisibilitySource, steps: NDArray[np.int64], bands: range) -> NDArray:
    """(4, step) as `_add_powers` gives them, over a few of the bands."""
    sums = np.zeros((4, len(steps)))
    starts = np.union1d(
        np.flatnonzero(np.diff(steps) != 1) + 1, np.arange(0, len(steps), _STEPS_AT_ONCE)
    )
    stride = -(-len(bands) // _MOST_BANDS)
    for band in bands[(len(bands) - 1) % stride // 2 :: stride]:
        for polarisation in range(source.setup.shape[1]):
            units = np.zeros((2, source.setup.shape[3]))
            for start, stop in zip(starts, [*starts[1:], len(steps)], strict=True):
                data, weight = source.read(band, polarisation, steps[start], steps[stop - 1] + 1)
                _add_powers(data, weight, units, sums[:, start:stop])
    return sums


@partial(kernel, fastmath={"reassoc", "contract"})
def _add_powers(data: NDArray, weight: NDArray, units: NDArray, sums: NDArray) -> None:
    """Add to (4, step): P, the mean P of the baselines that the step has, N, and its baselines.

    `units`, (2, baseline), are filled on the first call that has the baseline: one over the power
    of its differences in time, which weighs it, and its mean power times that.
    """
    n_steps, n_baselines = data.shape
    for baseline in np.flatnonzero(units[0] == 0):
        jitter = total = pairs = 0.0
        for step in range(n_steps - 1):
            if weight[step, baseline] > 0 and weight[step + 1, baseline] > 0:
                now = np.complex128(data[step, baseline])
                apart = data[step + 1, baseline] - now
                jitter += apart.real**2 + apart.imag**2
                total += now.real**2 + now.imag**2
                pairs += 1
        if jitter > 0:
            jitter += _LEAST_JITTER * total
            units[0, baseline], units[1, baseline] = pairs / jitter, total / jitter
    for step in range(n_steps):
        following = min(step + 1, n_steps - 1)
        power = usual = before = after = count = 0.0
        overlap = 0j
        for baseline in range(n_baselines):
            now, then = (
                np.complex128(data[step, baseline]),
                np.complex128(data[following, baseline]),
            )
            present = weight[step, baseline] > 0
            unit = units[0, baseline] * present
            paired = unit * (weight[following, baseline] > 0)
            power += unit * (now.real**2 + now.imag**2)
            usual += units[1, baseline] * present
            before += paired * (now.real**2 + now.imag**2)
            after += paired * (then.real**2 + then.imag**2)
            overlap += paired * then * now.conjugate()
            count += paired > 0
        sums[0, step] += power
        sums[1, step] += usual
        if following > step:
            sums[2, step] += np.sqrt(before * after) - abs(overlap)
            sums[3, step] += count
