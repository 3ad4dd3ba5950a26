"""The `flag` stage. It masks only what no source in the sky can be, so it spares any pulse."""

import numpy as np

from triflare.core.threads import spread
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.flag.garbage import find_garbage
from triflare.flag.mask import Mask
from triflare.flag.off_source import find_off_source
from triflare.flag.powers import measure_powers

_STRETCH_STEPS = 5, 128  # the fewest that show what is usual, and the most judged together


def find_mask(source: VisibilitySource, part: int = 0, n_parts: int = 1) -> Mask:
    """Of the stretches that start in one of `n_parts` parts of the time."""
    setup, mask = source.setup, Mask.empty(source.setup)

    def judge(steps: slice) -> None:
        powers = measure_powers(source, steps)
        mask.cells[:, steps], faulty = find_garbage(source, steps, powers.roughness)
        mask.antennas[steps] = faulty | find_off_source(
            powers, mask.cells[:, steps].sum(axis=0) == 0
        )

    spread(judge, (s for s in _stretches(setup) if s.start * n_parts // len(setup.mjd) == part))
    return mask


def _stretches(setup: Setup) -> list[slice]:
    fewest, most = _STRETCH_STEPS
    return [
        slice(int(steps[0]), int(steps[-1]) + 1)
        for scan in setup.scans
        if len(scan) >= fewest
        for steps in np.array_split(scan, -(-len(scan) // most))
    ]
