"""Turn strips, whose lanes are baselines, into matrices whose lanes are trials."""

from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.core.simd import LANES, load, store, unzip
from triflare.filters.fit import Strips


@kernel
def transpose_tile(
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
