"""The sources of a batch: its events, grouped by their place on the sky."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triflare.core.candidates import Candidate
from triflare.core.places import group_by_place, mean_place
from triflare.core.sexagesimal import dec_parts, ra_parts
from triflare.core.visibilities import Setup
from triflare.sources.arrivals import list_arrivals
from triflare.sources.catalogues import read_catalogue
from triflare.sources.matching import find_counterparts
from triflare.sources.periods import find_period
from triflare.sources.settings import SourceSettings


@dataclass(frozen=True)
class Source:
    name: str  # from its position, as in J083520.6-451034
    ra_deg: float
    dec_deg: float
    position_error_deg: float
    events: tuple[int, ...]  # ascending
    period_s: float  # NaN unless its events show one
    period_error_s: float
    match: str  # its counterpart in each catalogue that has one


def find_sources(
    events: Sequence[tuple[Candidate, Setup]], settings: SourceSettings = SourceSettings()
) -> list[Source]:
    """In the order of their first events, each of which comes with its observation's setup."""
    groups = sorted(map(sorted, group_by_place([candidate for candidate, _ in events])))
    places_deg = np.reshape(
        [mean_place([events[i][0] for i in group]) for group in groups], (-1, 3)
    )
    matches = [
        find_counterparts(read_catalogue(path), places_deg, settings.catalogue_error_arcsec / 3600)
        for path in settings.catalogues
    ]
    sources = []
    for number, (group, (ra, dec, error)) in enumerate(
        zip(groups, places_deg.tolist(), strict=True)
    ):
        period = find_period(list_arrivals([events[index] for index in group], ra, dec))
        name = "".join(["J", *ra_parts(ra, 1), *dec_parts(dec, 0)])
        match = "; ".join(dict.fromkeys(found[number] for found in matches if found[number]))
        sources.append(Source(name, ra, dec, error, tuple(group), *period, match))
    return sources
