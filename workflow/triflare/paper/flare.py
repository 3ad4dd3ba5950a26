"""The Shark-Fin flare, at a row of positions on one background."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import measure_closure_products
from triflare.closure.settings import ClosureSettings
from triflare.core.errors import InputError
from triflare.core.visibilities import Visibilities
from triflare.filters.difference import difference
from triflare.filters.noise_level import measure_noise
from triflare.inject.events import add_events
from triflare.inject.transients import Transient
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import mjd_at

ONSET = 3  # the fourth step, and the third difference
CHANGES_SIGMA = (0, 0, 0, 8, 4, 2, 1, -8, -4, -2, -1, 0)  # from the step before to each step
_GOLDEN_ANGLE_DEG = 137.508
_MEDIAN_NOISE_PRODUCT = 0.472  # of the product of three Rayleigh variates of unit power


@dataclass(frozen=True)
class Flares:
    background: str
    sigma: float  # in the background's flux unit
    offset_deg: NDArray[np.float64]  # (position,)
    products: NDArray[np.complex64]  # (position, step, band, bin); step 0 has no difference


def measure_units(background: Visibilities, closure: ClosureSettings) -> tuple[float, float]:
    """A factor for the composite products, and sigma, that make them comparable with ATCA's.

    A network input there is a single product. With the factor, the background's composites have
    the median modulus of a single product of noise, and n sigma gives (n / 2)^3, as it does there.
    """
    differences = difference(background)
    quiet = measure_closure_products(differences, closure).products
    if not quiet.any():
        raise InputError("the background's longest scan has no triangle in two consecutive steps")
    factor = _MEDIAN_NOISE_PRODUCT / np.median(np.abs(quiet[quiet != 0]))
    noise = measure_noise(background)
    rms = np.median(noise[noise > 0])
    rise = differences.weight * (rms / np.where(noise > 0, noise, np.inf))[:, :, None]  # of 2 rms
    response = measure_closure_products(replace(differences, data=rise), closure).products.real
    return float(factor), float(rms / np.cbrt(factor * response[quiet != 0].mean()))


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
    factor, sigma = measure_units(background, closure)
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
    return Flares(name, sigma, offsets_deg, factor * np.array(products))
