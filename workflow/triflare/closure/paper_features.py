"""The paper's view of a time step: composite closure products, and the network's inputs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.closure.binned import bin_triangles, count_parts, equal_shares, sum_closure_products
from triflare.closure.settings import ClosureSettings
from triflare.core.baselines import count_antennas
from triflare.core.visibilities import Visibilities

FEATURES = "paper"
_PAPER = ClosureSettings()


@dataclass(frozen=True)
class ClosureProducts:
    """Composite closure products with their axes, for `core.products.save`."""

    products: NDArray[np.complex64]
    mjd: NDArray[np.float64]  # (step,)
    freq_hz: NDArray[np.float64]  # (band,) the mean of its sub-bands
    perimeter_m: NDArray[np.float64]  # (bin,) the median of its triangles
    settings: ClosureSettings
    axes: tuple[str, ...] = ("mjd", "freq_hz", "perimeter_m")
    unit: str = "rms modulus of the thermal noise"


def composite_closure_products(
    whitened: NDArray[np.complex64], uvw_m: NDArray[np.float64]
) -> NDArray[np.complex64]:
    """(..., 3 bands, 20 perimeter bins) from (..., sub-band, polarisation, baseline).

    Noise has E|x|^2 = 1 on the way in and on the way out: n products are summed and divided by
    sqrt(n). 0 stands for missing. With too few sub-bands or triangles, neighbours are repeated.
    """
    return _combine(whitened, uvw_m, _PAPER, threads=1)[0]


def measure_closure_products(
    differences: Visibilities, settings: ClosureSettings = _PAPER, threads: int = 1
) -> ClosureProducts:
    """`composite_closure_products` of every step of `filters.difference.difference`'s result."""
    setup = differences.setup
    best_known = np.isfinite(differences.uvw_m).sum((1, 2)).argmax()
    by_step = differences.data.transpose(2, 0, 1, 3)
    products, perimeter_m = _combine(by_step, differences.uvw_m[best_known], settings, threads)
    total_hz, count = _sum_bands(np.vander(setup.freq_hz, 2), settings.n_bands).T
    return ClosureProducts(products, setup.mjd, total_hz / count, perimeter_m, settings)


def feature_vector(products: NDArray[np.complex64]) -> NDArray[np.float32]:
    """(..., 2 x band x bin) real and imaginary parts of (..., band, bin) composite products.

    A product grows as the cube of the flux, so its modulus is compressed by arcsinh.
    """
    compressed = np.arcsinh(np.abs(products)) * np.exp(1j * np.angle(products))
    *leading, n_bands, n_bins = products.shape
    return compressed.astype(np.complex64).reshape(*leading, n_bands * n_bins).view(np.float32)


def _combine(
    whitened: NDArray, uvw_m: NDArray[np.float64], settings: ClosureSettings, threads: int
) -> tuple[NDArray[np.complex64], NDArray[np.float64]]:
    """The (..., band, bin) composite products, and the (bin,) perimeters."""
    n_parts, parts = count_parts(count_antennas(len(uvw_m))), []
    for part in range(n_parts):
        bins = bin_triangles(uvw_m, settings.n_bins, part, n_parts)
        by_subband = sum_closure_products(whitened, bins, threads)
        parts.append([_sum_bands(each.sum(-2), settings.n_bands) for each in by_subband])
    sums, counts = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    next_filled = np.searchsorted(bins.edges, bins.edges[:-1], side="right") - 1
    products = (sums / np.sqrt(np.maximum(counts, 1))).take(next_filled, -1)
    return products.astype(np.complex64), bins.perimeter_m


def _sum_bands(values: NDArray, n_bands: int) -> NDArray:
    """(..., band, x) from (..., sub-band, x). A band with no sub-band of its own takes the next."""
    return np.add.reduceat(values, equal_shares(values.shape[-2], n_bands)[:-1], axis=-2)
