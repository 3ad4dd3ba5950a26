"""How much noise scatters the triangle sum, given the flags and weights of each trial."""

import numpy as np
from numpy.typing import NDArray

from triflare.closure.sums import closure_sums
from triflare.closure.tiles import transpose_tile
from triflare.core.baseline_index import row_origin
from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, store, zero_vectors
from triflare.filters.fit import REAL, VARIANCE, Strips


@kernel
def measure_triangle_variances(
    strips: Strips, edges: NDArray[np.intp], n_antennas: int
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """The `_variance_moments`, and (trial,) the sum over triangles of their variances' product.

    That sum costs as much as the closure sum itself. So it is taken exactly for each filter's mean
    variances, which hold any lasting pattern, and scaled to each trial by the antennas' degrees.
    Filter f has the trials edges[f]:edges[f + 1].
    """
    means = zero_vectors(len(strips) * LANES, 3).reshape((len(strips), LANES, 3, LANES))
    for strip in range(len(strips)):
        for index in range(len(edges) - 1):
            total = splat(0)
            for trial in range(edges[index], edges[index + 1]):
                total += load(strips, (strip, trial, VARIANCE))
            for plane in (REAL, VARIANCE):
                store(means, (strip, index, plane), total / (edges[index + 1] - edges[index]))
    exact, mean_moments = (
        closure_sums(means, n_antennas, False),
        _variance_moments(means, n_antennas),
    )
    moments = _variance_moments(strips, n_antennas)
    triangle_variances = np.empty(edges[-1])
    for index in range(len(edges) - 1):
        clustering = exact[0, index] / _estimate_from_degrees(mean_moments[:, index])
        for trial in range(edges[index], edges[index + 1]):
            triangle_variances[trial] = clustering * _estimate_from_degrees(moments[:, trial])
    return moments, triangle_variances


@kernel
def _estimate_from_degrees(moments: NDArray[np.float32]) -> float:
    """Exact for a complete array, and close if baselines drop out at random."""
    typical = 2 * float(moments[0]) / moments[1]
    degree = float(moments[2]) / moments[1]
    return (degree + typical) * degree * (degree - typical) / 6


@kernel
def _variance_moments(strips: Strips, n_antennas: int) -> NDArray[np.float32]:
    """(4, trial): the sum of squared baseline variances, then the sums over antennas of the
    first, second and third power of an antenna's degree, the total variance of its baselines."""
    n_tiles = strips.shape[1] // LANES
    moments = zero_vectors(4, n_tiles)
    variances = zero_vectors(len(strips) * LANES, 1)
    degrees = zero_vectors(n_antennas, 1)
    scratch = zero_vectors(2, LANES)
    for tile in range(n_tiles):
        transpose_tile(strips, tile, VARIANCE, variances, scratch)
        degrees[:] = 0
        squares = first = second = third = splat(0)
        for i in range(n_antennas):
            degree, row = load(degrees, (i,)), row_origin(i, n_antennas)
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
