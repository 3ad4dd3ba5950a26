"""Closure statistics of whole arrays, with LANES trials at a time as the vector lanes."""

import numpy as np
from numpy.typing import NDArray

from triflare.closure.eigenvalue import largest_eigenvalue
from triflare.closure.tiles import transpose_tile
from triflare.core.baseline_index import row_origin
from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, store, zero_vectors
from triflare.filters.fit import IMAG, REAL, Strips


@kernel
def closure_sums(strips: Strips, n_antennas: int, with_eigenvalue: bool) -> NDArray[np.float32]:
    """(3, trial): the real part of all triangles' closure products, summed; the power of all
    baselines, summed; and the visibility matrix's largest eigenvalue, or 0 if not asked for."""
    n_tiles = strips.shape[1] // LANES
    sums = zero_vectors(3, n_tiles)
    matrix = zero_vectors(len(strips) * LANES, 2)
    scratch = zero_vectors(2, LANES)
    for tile in range(n_tiles):
        transpose_tile(strips, tile, REAL, matrix, scratch)
        power = splat(0)
        for baseline in range(len(matrix)):
            real, imag = load(matrix, (baseline, REAL)), load(matrix, (baseline, IMAG))
            power += real * real + imag * imag
        store(sums, (0, tile), _sum_triangles(matrix, n_antennas))
        store(sums, (1, tile), power)
        if with_eigenvalue:
            store(sums, (2, tile), largest_eigenvalue(matrix, n_antennas))
    return sums.reshape((3, n_tiles * LANES))


@kernel
def _sum_triangles(matrix: NDArray, n_antennas: int) -> NDArray:
    """Re sum V_ij V_jk conj(V_ik) over i < j < k. Four values of i share each load of V_jk."""
    total = splat(0)
    for i in range(0, n_antennas - 2, 4):
        for j in range(i + 1, n_antennas - 1):
            # A row at or past j has no triangle here: it repeats row j - 1 and is not counted.
            a = row_origin(i, n_antennas)
            b = row_origin(min(i + 1, j - 1), n_antennas)
            c = row_origin(min(i + 2, j - 1), n_antennas)
            d = row_origin(min(i + 3, j - 1), n_antennas)
            row_j = row_origin(j, n_antennas)
            via_a = via_b = via_c = via_d = (splat(0), splat(0))
            for k in range(j + 1, n_antennas):
                v_jk = load(matrix, (row_j + k, REAL)), load(matrix, (row_j + k, IMAG))
                via_a = _add_path(via_a, v_jk, load(matrix, (a + k, 0)), load(matrix, (a + k, 1)))
                via_b = _add_path(via_b, v_jk, load(matrix, (b + k, 0)), load(matrix, (b + k, 1)))
                via_c = _add_path(via_c, v_jk, load(matrix, (c + k, 0)), load(matrix, (c + k, 1)))
                via_d = _add_path(via_d, v_jk, load(matrix, (d + k, 0)), load(matrix, (d + k, 1)))
            total += _close(matrix, a + j, via_a, True) + _close(matrix, b + j, via_b, i + 1 < j)
            total += _close(matrix, c + j, via_c, i + 2 < j)
            total += _close(matrix, d + j, via_d, i + 3 < j)
    return total


@kernel
def _add_path(paths: tuple, v_jk: tuple, ik_real: NDArray, ik_imag: NDArray) -> tuple:
    """paths + V_jk conj(V_ik), as (real, imaginary)."""
    return (
        paths[0] + v_jk[0] * ik_real + v_jk[1] * ik_imag,
        paths[1] + v_jk[1] * ik_real - v_jk[0] * ik_imag,
    )


@kernel
def _close(matrix: NDArray, baseline: int, paths: tuple, counted: bool) -> NDArray:
    """Re(V_ij paths), or 0."""
    real, imag = load(matrix, (baseline, REAL)), load(matrix, (baseline, IMAG))
    return real * paths[0] - imag * paths[1] if counted else splat(0)
