"""Closure statistics of whole arrays, with LANES trials at a time as the vector lanes."""

import numpy as np
from numpy.typing import NDArray

from triflare.closure.eigenvalue import largest_eigenvalue
from triflare.core.simd import LANES, kernel, load, splat, store, unzip, zero_vectors
from triflare.filters.fit import IMAG, REAL, VARIANCE, Strips


@kernel
def closure_sums(strips: Strips, n_antennas: int, with_eigenvalue: bool) -> NDArray[np.float32]:
    """(3, trial): the real part of all triangles' closure products, summed; the power of all
    baselines, summed; and the visibility matrix's largest eigenvalue, or 0 if not asked for."""
    n_tiles = strips.shape[1] // LANES
    sums = zero_vectors(3, n_tiles)
    matrix = zero_vectors(len(strips) * LANES, 2)
    scratch = zero_vectors(2, LANES)
    for tile in range(n_tiles):
        _transpose_tile(strips, tile, REAL, matrix, scratch)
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
def variance_moments(strips: Strips, n_antennas: int) -> NDArray[np.float32]:
    """(4, trial): the sum of squared baseline variances, then the sums over antennas of the
    first, second and third power of an antenna's degree, the total variance of its baselines."""
    n_tiles = strips.shape[1] // LANES
    moments = zero_vectors(4, n_tiles)
    variances = zero_vectors(len(strips) * LANES, 1)
    degrees = zero_vectors(n_antennas, 1)
    scratch = zero_vectors(2, LANES)
    for tile in range(n_tiles):
        _transpose_tile(strips, tile, VARIANCE, variances, scratch)
        degrees[:] = 0
        squares = first = second = third = splat(0)
        for i in range(n_antennas):
            degree, row = load(degrees, (i,)), _row_origin(i, n_antennas)
            for j in range(i + 1, n_antennas):
                variance = load(variances, (row + j,))
                squares += variance * variance
                degree += variance
                store(degrees, (j,), load(degrees, (j,)) + variance)
            first += degree
            second += degree * degree
            third += degree * degree * degree
        for index, moment in enumerate((squares, first, second, third)):
            store(moments, (index, tile), moment)
    return moments.reshape((4, n_tiles * LANES))


@kernel
def _row_origin(i: int, n_antennas: int) -> int:
    """Baseline (i, j) has the index _row_origin(i) + j."""
    return i * (2 * n_antennas - i - 3) // 2 - 1


@kernel
def _transpose_tile(
    strips: Strips, tile: int, first_plane: int, out: NDArray, scratch: NDArray
) -> None:
    """Fill `out`, (baseline, plane, LANES), with LANES trials. Four unzips transpose a square."""
    half = LANES // 2
    for strip in range(len(strips)):
        for plane in range(out.shape[1]):
            for row in range(half):
                trial = tile * LANES + 2 * row
                even, odd = unzip(
                    load(strips, (strip, trial, first_plane + plane)),
                    load(strips, (strip, trial + 1, first_plane + plane)),
                )
                store(scratch, (0, row), even)
                store(scratch, (0, row + half), odd)
            for side in range(2):
                for row in range(half):
                    even, odd = unzip(
                        load(scratch, (side, 2 * row)), load(scratch, (side, 2 * row + 1))
                    )
                    store(scratch, (1 - side, row), even)
                    store(scratch, (1 - side, row + half), odd)
            for row in range(half):
                even, odd = unzip(load(scratch, (0, 2 * row)), load(scratch, (0, 2 * row + 1)))
                store(out, (strip * LANES + row, plane), even)
                store(out, (strip * LANES + row + half, plane), odd)


@kernel
def _sum_triangles(matrix: NDArray, n_antennas: int) -> NDArray:
    """Re sum V_ij V_jk conj(V_ik) over i < j < k. Four values of i share each load of V_jk."""
    total = splat(0)
    for i in range(0, n_antennas - 2, 4):
        for j in range(i + 1, n_antennas - 1):
            # A row at or past j has no triangle here: it repeats row j - 1 and is not counted.
            a = _row_origin(i, n_antennas)
            b = _row_origin(min(i + 1, j - 1), n_antennas)
            c = _row_origin(min(i + 2, j - 1), n_antennas)
            d = _row_origin(min(i + 3, j - 1), n_antennas)
            row_j = _row_origin(j, n_antennas)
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
