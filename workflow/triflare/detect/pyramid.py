"""Filter a block one sub-band at a time, and add neighbours up into ever wider nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import VisibilitySource
from triflare.detect.plan import Block, Node, delay_steps
from triflare.filters.fit import Strips, apply_filters, empty_strips
from triflare.filters.noise import measure_noise_gain, turn_down_excess


@dataclass(frozen=True)
class FilteredNode:
    node: Node
    strips: Strips  # reused after this node; trials zeroed here stay out of the wider nodes
    factors: NDArray[np.float32]  # (sweep, strip, LANES) by which its baselines were turned down
    # Of its last sub-band:
    data: NDArray[np.complex64]  # (step, baseline) as read
    weight: NDArray[np.float32]  # as data
    first_step: int  # of data, at the top of the band
    gain: NDArray[np.float32]  # (strip, LANES); see measure_noise_gain


def walk_pyramid(
    source: VisibilitySource,
    block: Block,
    polarisation: int,
    dm: float,
    levels: list[list[Node]],
    wanted: NDArray[np.bool_] | None = None,
) -> Iterator[FilteredNode]:
    """Yield each node after its two halves. Only one node of each level is in memory at a time.

    Given `wanted`, (band,), the nodes of the top level that hold none of those are skipped.
    """
    n_bands, _, _, n_baselines = source.setup.shape
    shifts = np.rint(delay_steps(source.setup, dm, block.scan.start)).astype(int)
    edges, filters, reach = block.edges, block.filters, block.reach
    stack = [empty_strips(n_baselines, edges[-1]) for _ in levels]
    top = 0
    for band, shift in enumerate(shifts):
        if wanted is not None and not wanted[levels[-1][band >> len(levels) - 1].bands].any():
            continue
        start = min(max(reach.start + shift, block.scan.start), block.scan.stop - 1)
        stop = min(reach.stop + shift, block.scan.stop)
        data, weight = source.read(band, polarisation, start, stop)
        gain = measure_noise_gain(data, weight)
        apply_filters(data, weight, start - shift, block.sweeps, gain, stack[top])
        for level, nodes in enumerate(levels):
            index = band >> level
            factors = turn_down_excess(stack[top], edges, filters)
            yield FilteredNode(nodes[index], stack[top], factors, data, weight, start - shift, gain)
            if level == len(levels) - 1:
                break
            if index % 2:
                top -= 1
                stack[top] += stack[top + 1]
            elif band < n_bands - 1:
                top += 1
                break
        del data, weight  # before the next are read, as for a wide filter they are large
