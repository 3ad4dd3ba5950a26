"""Find antennas that lose the steady sky while others keep it, as they do when they slew."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import to_matrix
from triflare.flag.powers import Powers

_LOST, _KEPT = 0.6, 0.85  # of an antenna's usual power
_SURE_SIGMAS, _EDGE_SIGMAS = 6.0, 3.0
_SUDDEN = 0.2  # from one step to the next; the wings of a long pulse fall more slowly
_PARTNERS = 0.3  # the share of the antennas, the strongest in a step, against which all are judged
_FEWEST_STEPS = 5


def find_off_source(powers: Powers, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(step, antenna), judged on the `usable` steps."""
    level = _antenna_levels(powers.total * usable[:, None])
    off = np.zeros(level.shape, bool)
    least, most = np.fmin.reduce(level, axis=1), np.fmax.reduce(level, axis=1)
    # A pulse's fringes, which beat against the steady sky's, raise some antennas too.
    is_mixed = (least < _LOST) & (np.sum(level > _KEPT, axis=1) >= 2) & (most < 1 + (1 - least) / 3)
    is_lost = (level < _LOST) & is_mixed.any()
    for antenna in np.flatnonzero(is_lost.any(axis=0)):
        steps = np.flatnonzero(np.isfinite(level[:, antenna]))
        if len(steps) < _FEWEST_STEPS:
            continue
        own, lost = level[steps, antenna], is_lost[steps, antenna]
        fall = np.median(own) - own
        scatter = 1.4826 * np.median(np.abs(fall))
        is_low = fall > _EDGE_SIGMAS * scatter
        for run in np.split(np.arange(len(steps)), np.flatnonzero(np.diff(is_low)) + 1):
            about = slice(max(run[0] - 1, 0), run[-1] + 2)
            is_sure = np.any(lost[run] & (fall[run] > _SURE_SIGMAS * scatter))
            is_sudden = np.abs(np.diff(own[about])).max() > _SUDDEN
            off[steps[run], antenna] = is_sure and is_sudden and is_mixed[steps[about]].any()
    return off


def _antenna_levels(total: NDArray[np.float32]) -> NDArray[np.float64]:
    """(step, antenna) its power over the usual one, from (step, baseline); NaN where missing."""
    n_known = np.count_nonzero(total, axis=0)
    ordered = np.sort(total, axis=0)  # the missing come first
    usual = ordered[len(total) - 1 - n_known // 2, np.arange(total.shape[1])]
    levels = []
    for row in total:
        power, expected = to_matrix(row), to_matrix(usual * (row > 0))
        strength = power.sum(axis=1) / (expected.sum(axis=1) + 1e-37)
        partners = np.argsort(-strength)[: max(int(_PARTNERS * np.count_nonzero(strength)), 3)]
        found, wanted = (each[:, partners].sum(axis=1, dtype=float) for each in (power, expected))
        levels.append(found / np.where(wanted > 0, wanted, np.nan))
    return np.array(levels)
