"""Tell a source that varies from what all sources share, and from their usual wander."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.robust import robust_rms

LEAST_VARIATION = 0.05  # of a source's flux; beams, gains and the atmosphere make smaller changes
_WELL_MEASURED = 0.03  # a step's error on a source's brightening
_N_GROUPS = 3
_AGREEMENT, _AGREEING_SIGMAS, _WITNESS_SIGMAS = 0.25, 3.0, 4.0
_GONE, _USUAL_SHARE = -0.7, 0.4  # sources that fall further for this share of the time were pulses
_DEEPEST_FALL = -0.9  # in one round
_PEERS = 5
_OVER_PEERS = 5.0
_VARIATION_SIGMAS = 12.0


def common_brightening(share: NDArray, precision: NDArray) -> NDArray[np.float64]:
    """(step,) the share by which the sources change alike, or 0 if they do not clearly do so.

    Both are (step, source). The sources are
    dealt into three groups, so that one which flares can spoil only one. The change is the mean of
    the groups that agree with the middle one, and must show without the strongest of them.
    """
    groups = _deal(precision.sum(axis=0))
    pull, precision = share * precision @ groups, precision @ groups + 1e-30
    middle = np.median(pull / precision, axis=1, keepdims=True)
    if np.quantile(middle, _USUAL_SHARE) < _GONE:
        return np.zeros(len(pull))
    apart = np.abs(pull / precision - middle)
    agrees = apart <= _AGREEMENT * np.abs(middle) + _AGREEING_SIGMAS / np.sqrt(precision)
    is_shared = np.all(agrees | (apart > LEAST_VARIATION), axis=1)
    pull, precision = pull * agrees, precision * agrees
    common = pull.sum(axis=1) / precision.sum(axis=1)
    lesser = np.arange(_N_GROUPS) != precision.argmax(axis=1, keepdims=True)
    witnessed = np.sign(common) * np.sum(pull * lesser, axis=1)
    is_clear = witnessed > _WITNESS_SIGMAS * np.sqrt(np.sum(precision * lesser, axis=1) + 1e-30)
    return common.clip(min=_DEEPEST_FALL) * (is_shared & is_clear)


def _deal(precision: NDArray) -> NDArray[np.float64]:
    """(source, group) 1 for its group. Each source in turn joins the weakest."""
    groups, totals = np.zeros((len(precision), _N_GROUPS)), np.zeros(_N_GROUPS)
    for source in np.argsort(-precision):
        groups[source, totals.argmin()] = 1
        totals += groups[source] * precision[source]
    return groups


def find_varying(brightening: NDArray, variance: NDArray, least: float) -> NDArray[np.intp]:
    """The sources that clearly change by more than the share `least` for some time, and by far more
    than the others do. The clearest come first."""
    n_steps, n_sources = brightening.shape
    well_measured = variance < _WELL_MEASURED**2
    if well_measured.sum() >= _PEERS:
        least = max(least, _OVER_PEERS * np.median(brightening[:, well_measured].std(axis=0)))
    sums = np.cumsum(np.vstack([np.zeros(n_sources), brightening]), axis=0)
    clearest = np.zeros(n_sources)
    for width in 2 ** np.arange(n_steps.bit_length()):
        change = np.abs(sums[width:] - sums[:-width]) / width
        sigmas = change * np.sqrt(width / variance)
        if n_sources >= _PEERS:  # what the model still lacks disturbs them all
            sigmas /= max(1, float(robust_rms(sigmas)))
        clearest = np.maximum(clearest, np.max(sigmas * (change > least), axis=0))
    order = np.argsort(-clearest)
    return order[clearest[order] > _VARIATION_SIGMAS]
