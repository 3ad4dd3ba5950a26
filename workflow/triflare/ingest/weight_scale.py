"""Undo a change in the scale of the weights that the noise does not share.

Joining files, or a writer that changes its convention, can multiply all weights from some step on.
A search would then trust those steps too much or too little.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup

Read = Callable[[int, int, int, int], tuple[NDArray[np.complex64], NDArray[np.float32]]]
_JUMP = 1.5  # a smaller factor changes the noise that the weights imply by under a quarter
_STEPS = 6  # compared on each side of a jump
_SAMPLES = 2000  # of each step, if it has that many
_SIGMAS = 4.0


def largest_weights(weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """(step,) from (band, hand, step, baseline). Flags change it little, and a scale fully."""
    return weight.max(axis=(0, 1, 3))


def find_weight_scale(read: Read, setup: Setup, largest: NDArray) -> NDArray[np.float32]:
    """(step,) what to multiply the weights by. `read` is that of a `VisibilitySource`.

    With true weights, chi2 = |V1 - V2|^2 / (1 / w1 + 1 / w2) of two successive steps has the same
    median at all times. A jump in the weights is divided out if that makes the medians around it
    clearly more alike. One that the noise shares, as for a shorter integration, stays.
    """
    scale = np.ones(len(largest), np.float32)
    for scan in setup.scans:
        steps = scan.start + np.flatnonzero(largest[scan.start : scan.stop])
        jumps = 1 + np.flatnonzero(abs(np.diff(np.log(largest[steps]))) > np.log(_JUMP))
        for jump, following in zip(jumps, [*jumps[1:], len(steps)], strict=False):
            first = max(0, jump - _STEPS)
            near = steps[first : min(jump + _STEPS, following)]
            data, weight = _read_some(read, setup, near)
            scale[steps[jump] :] /= _false_jump(data, weight * scale[near, None], jump - first)
    return scale


def _read_some(read: Read, setup: Setup, steps: NDArray[np.int64]) -> tuple[NDArray, NDArray]:
    """(step, sample) data and weights, from as many sub-bands as it takes."""
    pieces, n_valid = [], 0
    for band, hand in np.ndindex(setup.shape[:2]):
        pieces.append(np.array(read(band, hand, steps[0], steps[-1] + 1))[:, steps - steps[0]])
        n_valid += np.count_nonzero(pieces[-1][1], axis=1).min()
        if n_valid >= _SAMPLES:
            break
    data, weight = np.concatenate(pieces, axis=2).astype(complex)
    return data, weight.real


def _false_jump(data: NDArray, weight: NDArray, jump: int) -> float:
    """The factor that the weights, and not the noise, gain at step `jump`; 1 if there is none."""
    valid = (weight[1:] > 0) & (weight[:-1] > 0)
    if not valid.any(axis=1).all():
        return 1.0
    both = valid[jump - 1]
    factor = float(np.median(weight[jump, both] / weight[jump - 1, both]))
    power = np.where(valid, abs(np.diff(data, axis=0)) ** 2, np.nan)
    variance = 1 / np.where(weight > 0, weight, np.nan)

    def scatter(after: float) -> float:
        scaled = np.concatenate([variance[:jump], variance[jump:] * after])
        level = np.log(np.nanmedian(power / (scaled[1:] + scaled[:-1]), axis=1) + 1e-300)
        return float(np.sum(abs(level - np.median(level))))

    error = 1 / np.log(2) / np.sqrt(valid.sum(axis=1).min())  # of the log of one median
    return factor if scatter(1) - scatter(factor) > _SIGMAS * error else 1.0
