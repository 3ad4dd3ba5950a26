"""The known counterpart of a position."""

import erfa
import numpy as np
from numpy.typing import NDArray

from triflare.core.places import MATCH_ERRORS
from triflare.sources.catalogues import Catalogue

_SURROUNDINGS = 10  # match radii, within which the catalogue's density is counted
_MOST_CHANCE = 0.1


def find_counterparts(
    catalogue: Catalogue, places_deg: NDArray[np.float64], catalogue_error_deg: float
) -> list[str]:
    """For each of (place, 3) RA, Dec and error, the nearest entry within 3 errors, or "".

    An entry at a distance d is no match if chance would put 0.1 others within max(d, error).
    """
    order = np.argsort(catalogue.dec_deg)
    ra, dec = np.radians([catalogue.ra_deg[order], catalogue.dec_deg[order]])
    names = []
    for place_ra, place_dec, own_error in np.radians(places_deg):
        error = np.hypot(own_error, np.radians(catalogue_error_deg))
        wide = _SURROUNDINGS * MATCH_ERRORS * error
        strip = slice(*np.searchsorted(dec, [place_dec - wide, place_dec + wide]))
        apart = erfa.seps(ra[strip], dec[strip], place_ra, place_dec)
        nearest, n_others = apart.min(initial=np.inf), np.count_nonzero(apart < wide) - 1
        is_match = (
            nearest < MATCH_ERRORS * error
            and n_others * (max(nearest, error) / wide) ** 2 < _MOST_CHANCE
        )
        names.append(catalogue.names[order[strip][apart.argmin()]] if is_match else "")
    return names
