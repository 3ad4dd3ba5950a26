"""Hold a long observation in memory one stretch at a time."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup, Visibilities, VisibilitySource

_BYTES_PER_SAMPLE = 12
_STEPS = 48, 400  # the fewest and the most in a stretch, unless the observation is shorter


def plan_stretches(setup: Setup, max_gb: float) -> list[range]:
    """Runs of steps of equal length that cover the observation."""
    n_bands, n_polarisations, n_steps, n_baselines = setup.shape
    fitting = max_gb * 1e9 / (_BYTES_PER_SAMPLE * n_bands * n_polarisations * n_baselines)
    count = max(min(int(np.ceil(n_steps / min(fitting, _STEPS[1]))), n_steps // _STEPS[0]), 1)
    return [range(n_steps * i // count, n_steps * (i + 1) // count) for i in range(count)]


def read_stretch(source: VisibilitySource, steps: range | NDArray[np.int64]) -> Visibilities:
    """A copy of some ascending steps, which may be written to."""
    steps = np.asarray(steps)
    setup = source.setup.select_steps(steps)
    data, weight = np.empty(setup.shape, np.complex64), np.empty(setup.shape, np.float32)
    for run in np.split(np.arange(len(steps)), np.flatnonzero(np.diff(steps) != 1) + 1):
        for band, hand in np.ndindex(setup.shape[:2]):
            where = band, hand, slice(run[0], run[-1] + 1)
            data[where], weight[where] = source.read(band, hand, steps[run[0]], steps[run[-1]] + 1)
    return Visibilities(setup, data, weight, np.array([source.read_uvw(step) for step in steps]))
