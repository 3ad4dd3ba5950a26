"""Closure products V_ij V_jk conj(V_ik) of all triangles i < j < k, summed by perimeter."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baseline_index import row_origin
from triflare.core.baselines import antenna_pairs, count_antennas
from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, splat, store, zero_vectors

_PART_TRIANGLES = 2**24  # listed at a time, which bounds the memory
_RUN = 256  # triangles added in single precision before the total takes them


@dataclass(frozen=True)
class TriangleBins:
    """An array's triangles in bins of equal count, from the shortest perimeters to the longest."""

    n_antennas: int
    triangles: NDArray[np.int64]  # (triangle,) i, j and k packed into one integer, bin after bin
    edges: NDArray[np.int64]  # (bin + 1,) into triangles
    perimeter_m: NDArray[np.float64]  # (bin,) the median


def equal_shares(n_items: int, n_groups: int) -> NDArray[np.int64]:
    """(group + 1,) edges that split items evenly. With too few items, some groups are empty."""
    return np.arange(n_groups + 1) * n_items // n_groups


def count_parts(n_antennas: int) -> int:
    """In how many parts an array's triangles are to be binned. One, up to 466 antennas."""
    return -(-math.comb(n_antennas, 3) // _PART_TRIANGLES)


def bin_triangles(
    uvw_m: NDArray[np.float64], n_bins: int, part: int = 0, n_parts: int = 1
) -> TriangleBins:
    """Bin by the lengths of (baseline, 3) vectors. An unknown one counts as the longest.

    A part has the triangles of every `n_parts`-th baseline (i, j). Each is a fair sample, so the
    parts' bins span nearly the same perimeters, and their sums can be added.
    """
    n_antennas = count_antennas(len(uvw_m))
    bits = _antenna_bits(n_antennas)
    # Lengths become integers, whose sums do not depend on their order, and fit above the antennas.
    longest = 2 ** min(31, 61 - 3 * bits)
    length_m = np.linalg.norm(uvw_m, axis=-1)
    known = np.isfinite(length_m)
    longest_m = length_m.max(initial=1.0, where=known)
    lengths = np.rint(np.where(known, length_m / longest_m, 1) * longest).astype(np.int64)
    first, second = (antennas[part::n_parts] for antennas in antenna_pairs(n_antennas))
    keys = np.empty(np.sum(n_antennas - 1 - second), np.int64)
    _list_triangles(lengths, _row_starts(n_antennas), first.copy(), second.copy(), keys)
    keys.sort()
    edges = equal_shares(len(keys), n_bins)
    perimeter_m = (keys[(edges[:-1] + edges[1:]) // 2] >> 3 * bits) * (longest_m / longest)
    keys &= 2 ** (3 * bits) - 1
    for members in np.split(keys, edges[1:-1]):
        members.sort()  # so that consecutive triangles share baselines in the cache
    return TriangleBins(n_antennas, keys, edges, perimeter_m)


def sum_closure_products(
    values: NDArray[np.complex64], bins: TriangleBins, threads: int = 1
) -> tuple[NDArray[np.complex128], NDArray[np.int64]]:
    """Each bin's sum of products, and its number of whole triangles, both (..., bin).

    `values` is (..., baseline), and 0 where missing.
    """
    if values.shape[-1] != math.comb(bins.n_antennas, 2):
        raise ValueError(f"{values.shape[-1]} baselines, but bins of {bins.n_antennas} antennas")
    planes = np.ascontiguousarray(values, np.complex64).reshape(-1, values.shape[-1])
    counts = np.tile(np.diff(bins.edges), (len(planes), 1))
    present = planes.astype(bool)
    gappy = ~present.all(1)
    if gappy.any():  # products of ones and zeros count the triangles that are left
        counts[gappy] = _sum_planes(present[gappy].astype(np.complex64), bins, threads).real
    shape = (*values.shape[:-1], counts.shape[1])
    return _sum_planes(planes, bins, threads).reshape(shape), counts.reshape(shape)


def _row_starts(n_antennas: int) -> NDArray[np.int64]:
    """(antenna,) such that baseline (i, j) is number row_starts[i] + j."""
    return row_origin.py_func(np.arange(n_antennas), n_antennas)


def _sum_planes(planes: NDArray, bins: TriangleBins, threads: int) -> NDArray[np.complex128]:
    sums = np.zeros((len(planes), len(bins.edges) - 1), np.complex128)
    rows = _row_starts(bins.n_antennas)
    cuts = LANES * equal_shares(-(-len(planes) // LANES), threads)

    def add(start: int, stop: int) -> None:
        _add_products(planes[start:stop], rows, bins.triangles, bins.edges, sums[start:stop])

    with ThreadPoolExecutor(threads) as pool:
        list((map if threads == 1 else pool.map)(add, cuts[:-1], cuts[1:]))
    return sums


@kernel
def _antenna_bits(n_antennas: int) -> int:
    return math.ceil(math.log2(n_antennas))


@kernel
def _list_triangles(
    lengths: NDArray, rows: NDArray, first: NDArray, second: NDArray, keys: NDArray
) -> None:
    """Write each triangle below its perimeter, in one integer that sorts by the perimeter."""
    count, bits = 0, _antenna_bits(len(rows))
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        for k in range(j + 1, len(rows)):
            perimeter = lengths[rows[i] + j] + lengths[rows[j] + k] + lengths[rows[i] + k]
            keys[count] = ((perimeter << bits | i) << bits | j) << bits | k
            count += 1


@kernel
def _add_products(
    planes: NDArray, rows: NDArray, triangles: NDArray, edges: NDArray, sums: NDArray
) -> None:
    """Add to (plane, bin) sums, with the planes in vector lanes."""
    parts = zero_vectors(planes.shape[1], 2)  # (baseline, real or imaginary, plane)
    run = np.empty((2, LANES), np.float32)
    for first in range(0, len(planes), LANES):
        n_lanes = min(LANES, len(planes) - first)
        for baseline in range(planes.shape[1]):
            for lane in range(n_lanes):
                value = planes[np.uint64(first + lane), baseline]
                parts[baseline, 0, lane], parts[baseline, 1, lane] = value.real, value.imag
        for index in range(len(edges) - 1):
            for start in range(edges[index], edges[index + 1], _RUN):
                _sum_run(parts, rows, triangles[start : min(start + _RUN, edges[index + 1])], run)
                for lane in range(n_lanes):
                    sums[first + lane, index] += complex(run[0, lane], run[1, lane])


@kernel
def _sum_run(parts: NDArray, rows: NDArray, triangles: NDArray, out: NDArray) -> None:
    real = imaginary = splat(0.0)
    bits = _antenna_bits(len(rows))
    mask = (1 << bits) - 1
    for index in range(len(triangles)):
        packed = triangles[index]
        i, j, k = packed >> 2 * bits, packed >> bits & mask, packed & mask
        ij, jk, ik = rows[i] + j, rows[j] + k, rows[i] + k
        ij_re, ij_im = load(parts, (ij, 0)), load(parts, (ij, 1))
        jk_re, jk_im = load(parts, (jk, 0)), load(parts, (jk, 1))
        ik_re, ik_im = load(parts, (ik, 0)), load(parts, (ik, 1))
        re, im = jk_re * ik_re + jk_im * ik_im, jk_im * ik_re - jk_re * ik_im
        real += ij_re * re - ij_im * im
        imaginary += ij_re * im + ij_im * re
    store(out, (0,), real)
    store(out, (1,), imaginary)
