"""Kernels for matrices so small that BLAS would spend half its time repacking them."""

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, store

_TILE = 2 * LANES


@kernel
def multiply(left: NDArray, row_step: int, inner_step: int, right: NDArray, out: NDArray) -> None:
    """out[r, c] = the sum over k of left[r * row_step + k * inner_step] * right[k, c]."""
    n_rows, n_columns = out.shape
    for row in range(0, n_rows, 4):
        # A tile at the edge repeats rows or overlaps its neighbour, and writes the same sums again.
        r0, r1 = row, min(row + 1, n_rows - 1)
        r2, r3 = min(row + 2, n_rows - 1), min(row + 3, n_rows - 1)
        x0, x1 = left[r0 * row_step :], left[r1 * row_step :]
        x2, x3 = left[r2 * row_step :], left[r3 * row_step :]
        if n_columns < _TILE:
            for column in range(n_columns):
                s0 = s1 = s2 = s3 = np.float32(0)
                for k in range(len(right)):
                    at, y = np.uint64(k * inner_step), right[k, column]
                    s0, s1 = s0 + x0[at] * y, s1 + x1[at] * y
                    s2, s3 = s2 + x2[at] * y, s3 + x3[at] * y
                out[r0, column], out[r1, column], out[r2, column], out[r3, column] = s0, s1, s2, s3
            continue
        for column in range(0, n_columns, _TILE):
            low = min(column, n_columns - _TILE)
            high = low + LANES
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            for k in range(len(right)):
                at, a, b = np.uint64(k * inner_step), load(right, (k, low)), load(right, (k, high))
                a0, b0 = a0 + x0[at] * a, b0 + x0[at] * b
                a1, b1 = a1 + x1[at] * a, b1 + x1[at] * b
                a2, b2 = a2 + x2[at] * a, b2 + x2[at] * b
                a3, b3 = a3 + x3[at] * a, b3 + x3[at] * b
            for r, a, b in ((r0, a0, b0), (r1, a1, b1), (r2, a2, b2), (r3, a3, b3)):
                store(out, (r, low), a)
                store(out, (r, high), b)


@kernel
def transpose(matrix: NDArray, out: NDArray) -> None:
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            out[column, row] = matrix[row, column]
