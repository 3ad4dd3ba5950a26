"""Tell a source that varies from what all sources share, and from their usual wander."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.robust import robust_rms

LEAST_VARIATION = 0.05  # of a source's flux; beams, gains and the atmosphere make smaller changes
_WELL_MEASURED = 0.03  # a step's error on a source's brightening
_WITNESSES = 3, 15  # the fewest and the most sources that judge a change of the whole scale
_GONE = -0.7  # sources that all fall further than this were pulses, and say nothing of the scale
_PEERS = 5
_OVER_PEERS = 5.0
_VARIATION_SIGMAS = 12.0


def common_brightening(brightening: NDArray, variance: NDArray) -> NDArray[np.float64]:
    """(step,) the share by which most of the brightest sources change alike, else 0.

    `brightening` is (step, source), and `variance`, (source,), is that of its noise.
    """
    best = np.argsort(variance)[: _WITNESSES[1]]
    witnesses = brightening[:, best[variance[best] < _WELL_MEASURED**2]]
    if witnesses.shape[1] < _WITNESSES[0]:
        return np.zeros(len(brightening))
    common = np.median(witnesses, axis=1)
    apart = np.median(np.abs(witnesses - common[:, None]), axis=1)
    return common * ((apart < np.abs(common) / 4) & (common > _GONE))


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
