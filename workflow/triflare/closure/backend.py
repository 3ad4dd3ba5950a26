"""Choose where closure sums are computed."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from triflare.closure.sums import closure_sums
from triflare.core.device import choose_device
from triflare.filters.fit import Strips

ClosureSums = Callable[[Strips, int, bool], NDArray[np.float32]]
# From here on a GPU beats even 16 cores in `detect` (tests/benchmarks/bench_gpu.py).
_GPU_MIN_ANTENNAS = 512


def choose_closure_sums(device: str, n_antennas: int) -> ClosureSums:
    """`closure_sums`, or its twin on the GPU."""
    if (device == "auto" and n_antennas < _GPU_MIN_ANTENNAS) or choose_device(device) == "cpu":
        return closure_sums
    from triflare.closure.gpu import closure_sums_in_torch

    return closure_sums_in_torch
