"""The binned closure kernel against the NumPy gather form: 101 antennas, 32 bands, 20 bins."""

import time
import timeit

import numpy as np

from triflare.closure.binned import bin_triangles, sum_closure_products
from triflare.core.baselines import antenna_pairs, count_baselines, to_matrix

N_ANTENNAS, N_BANDS, N_BINS = 101, 32, 20


def best_ms(call, clock=time.process_time):
    return 1e3 * min(timeit.repeat(call, timer=clock, number=1, repeat=15))


def main():
    rng = np.random.default_rng(0)
    first, second = antenna_pairs(N_ANTENNAS)
    positions_m = rng.normal(0, 500, (N_ANTENNAS, 3))
    uvw_m = positions_m[second] - positions_m[first]
    shape = N_BANDS, 2 * count_baselines(N_ANTENNAS)
    values = rng.standard_normal(shape, np.float32).view(np.complex64)
    flagged = np.where(rng.random(values.shape) < 0.03, 0, values)
    bins = bin_triangles(uvw_m, N_BINS)

    # NumPy gets its triangles ready sorted, and the better of the two memory layouts.
    i, j, k = np.unravel_index(bins.triangles, (1024,) * 3)
    index = to_matrix(np.arange(len(uvw_m)))
    ij, jk, ik = index[i, j], index[j, k], index[i, k]

    def gather(v, axis):
        products = v.take(ij, axis) * v.take(jk, axis) * v.take(ik, axis).conj()
        return np.add.reduceat(products, bins.edges[:-1], axis)

    sums, _ = sum_closure_products(values, bins)
    np.testing.assert_allclose(sums, gather(values, 1), atol=0.01)
    bands_last = np.ascontiguousarray(values.T)
    numpy_ms = min(best_ms(lambda: gather(values, 1)), best_ms(lambda: gather(bands_last, 0)))
    many = np.stack([values] * 8)
    rows = {
        "NumPy gather": numpy_ms,
        "kernel, one thread (target 20x)": best_ms(lambda: sum_closure_products(values, bins)),
        "kernel, one thread, 3% missing": best_ms(lambda: sum_closure_products(flagged, bins)),
        "kernel, two threads (wall time)": best_ms(
            lambda: sum_closure_products(many, bins, threads=2), time.perf_counter
        )
        / len(many),
    }
    print(f"{'Closure products of one step':36}{'ms':>8}{'speed-up':>10}")
    for name, ms in rows.items():
        print(f"{name:36}{ms:8.2f}{numpy_ms / ms:9.1f}x")
    print(f"Binning the triangles, once: {best_ms(lambda: bin_triangles(uvw_m, N_BINS)):.1f} ms")


if __name__ == "__main__":
    main()
