"""The baseline order of `core.baselines`, for kernels. Apart, as that module needs no Numba."""

from triflare.core.jit import kernel


@kernel
def row_origin(i: int, n_antennas: int) -> int:
    """Baseline (i, j) has the index row_origin(i) + j. For arrays, call its `py_func`."""
    return i * (2 * n_antennas - i - 3) // 2 - 1
