"""Filter a block one sub-band at a time, and add neighbours up into ever wider groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.detect.trials import Block, SubbandGroup, delay_steps
from triflare.filters.filtered import FilteredTrials
from triflare.filters.noise import measure_inverse_rms


@dataclass(frozen=True)
class FilteredGroup:
    """On loan for one visit: to be read, and neither changed nor kept."""

    group: SubbandGroup
    trials: FilteredTrials
    factors: NDArray[np.float32]  # (series, baseline) by which baselines were downweighted
    # Of its last sub-band:
    data: NDArray[np.complex64]  # (step, baseline) as read
    weight: NDArray[np.float32]  # as data
    first_step: int  # of data, at the top of the band
    inverse_rms: NDArray[np.float32]  # (baseline,); see measure_inverse_rms


def walk_pyramid(
    source: VisibilitySource,
    block: Block,
    polarisation: int,
    dm: float,
    levels: list[list[SubbandGroup]],
    visit: Callable[[FilteredGroup], None],
    wanted: NDArray[np.bool_] | None = None,
) -> None:
    """Visit each group after its two halves. Only one group of each level is in memory at a time.

    Given `wanted`, (band,), the groups of the top level that hold none of those are skipped.
    """
    n_bands, _, _, n_baselines = source.setup.shape
    shifts = np.rint(delay_steps(source.setup, dm, block.scan.start)).astype(int)
    reach = block.reach
    stack = [FilteredTrials(block.series, n_baselines) for _ in levels]
    top = 0
    for band, shift in enumerate(shifts):
        if wanted is not None and not wanted[levels[-1][band >> len(levels) - 1].bands].any():
            continue
        start = min(max(reach.start + shift, block.scan.start), block.scan.stop - 1)
        stop = min(reach.stop + shift, block.scan.stop)
        data, weight = source.read(band, polarisation, start, stop)
        subband = data, weight, start - shift, measure_inverse_rms(data, weight)
        stack[top].fill(*subband)
        for level, groups in enumerate(levels):
            index, trials = band >> level, stack[top]
            visit(FilteredGroup(groups[index], trials, trials.downweight_excess(), *subband))
            if level == len(levels) - 1:
                break
            if index % 2:
                top -= 1
                stack[top].add(trials)
            elif band < n_bands - 1:
                top += 1
                break
        del data, weight, subband  # before the next are read, as for a wide filter they are large
