"""The paper's view of one time step: composite closure products, and the network's inputs."""

import numpy as np
from numpy.typing import NDArray

from triflare.closure.binned import bin_triangles, equal_shares, sum_closure_products
from triflare.closure.settings import ClosureSettings

FEATURES = "paper"
_PAPER = ClosureSettings()


def composite_closure_products(
    whitened: NDArray[np.complex64],
    uvw_m: NDArray[np.float64],
    settings: ClosureSettings = _PAPER,
    threads: int = 1,
) -> NDArray[np.complex64]:
    """(..., composite band, perimeter bin) from (..., band, polarisation, baseline).

    Noise has E|x|^2 = 1 on the way in and on the way out: n products are summed and divided by
    sqrt(n). 0 stands for missing. With too few bands or triangles, neighbours repeat each other.
    """
    bins = bin_triangles(uvw_m, settings.n_bins)
    sums, counts = (
        np.add.reduceat(each.sum(-2), equal_shares(each.shape[-3], settings.n_bands)[:-1], axis=-2)
        for each in sum_closure_products(whitened, bins, threads)
    )
    next_filled = np.searchsorted(bins.edges, bins.edges[:-1], side="right") - 1
    return (sums / np.sqrt(np.maximum(counts, 1)))[..., next_filled].astype(np.complex64)


def feature_vector(products: NDArray[np.complex64]) -> NDArray[np.float32]:
    """(..., 2 x band x bin) real and imaginary parts of (..., band, bin) composite products.

    A product grows as the cube of the flux, so its modulus is compressed by arcsinh.
    """
    compressed = np.arcsinh(np.abs(products)) * np.exp(1j * np.angle(products))
    return (
        compressed.astype(np.complex64, order="C")
        .view(np.float32)
        .reshape(*products.shape[:-2], -1)
    )
