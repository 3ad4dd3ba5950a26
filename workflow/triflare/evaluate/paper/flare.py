"""The Shark-Fin flare, at a row of positions on one background."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import measure_closure_products
from triflare.closure.settings import ClosureSettings
from triflare.core.errors import InputError
from triflare.core.visibilities import Visibilities
from triflare.filters.difference import difference
from triflare.inject.events import add_events
from triflare.inject.transients import Transient
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import mjd_at

ONSET = 3  # the fourth step, and the third difference
CHANGES_SIGMA = (0, 0, 0, 8, 4, 2, 1, -8, -4, -2, -1, 0)  # from the step before to each step
_GOLDEN_ANGLE_DEG = 137.508


@dataclass(frozen=True)
class Flares:
    background: str
    sigma: float  # in the background's flux unit
    offset_deg: NDArray[np.float64]  # (position,)
    products: NDArray[np.complex64]  # (position, step, band, bin); step 0 has no difference


def measure_sigma(background: Visibilities, closure: ClosureSettings) -> float:
    """The rms of one sub-band visibility's real part, over the sixth root of the number of
    closure products in one network input.

    ATCA has one product an input, so n sigma gives the network the same mean input in both.
    """
    whole = (background.weight[:, :, 1:] > 0) & (background.weight[:, :, :-1] > 0)
    if not whole.any():
        raise InputError("the background's longest scan has no data in two consecutive steps")
    rms = np.median(np.abs(np.diff(background.data, axis=2)[whole])) / (2 * np.sqrt(np.log(2)))
    n_triangles = math.comb(background.setup.n_antennas, 3) * whole.mean() ** 3
    n_bands, n_polarisations = background.setup.shape[:2]
    n_products = (
        max(n_triangles / closure.n_bins, 1) * max(n_bands / closure.n_bands, 1) * n_polarisations
    )
    return float(rms / n_products ** (1 / 6))


def observe_flares(
    name: str,
    background: Visibilities,
    offsets_deg: NDArray[np.float64],
    closure: ClosureSettings,
) -> Flares:
    """Only the closure products are kept of each position's copy of the background."""
    setup = background.setup
    if len(setup.mjd) <= ONSET:
        raise InputError(f"{name}: its longest scan has {len(setup.mjd)} steps; the flare needs 4")
    if np.isnan(background.uvw_m).all():
        raise InputError(f"{name}: it has no UVW, so a flare cannot be placed on the sky")
    sigma = measure_sigma(background, closure)
    products = []
    for position, offset_deg in enumerate(offsets_deg):
        flare = Transient(
            shape="shark_fin",
            mjd=mjd_at(setup, ONSET + 1.5),
            width_s=4 * setup.step_s[ONSET],
            flux=sigma * max(np.cumsum(CHANGES_SIGMA)),
            offset=offset_at(offset_deg, position * _GOLDEN_ANGLE_DEG),
        )
        differences = difference(add_events(background, [flare]))
        found = measure_closure_products(differences, closure)
        products.append(found.products[: len(CHANGES_SIGMA)])
    return Flares(name, sigma, offsets_deg, np.array(products))
