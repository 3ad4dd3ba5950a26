"""Find where each trigger comes from, trying the origins of earlier ones before any new search.

A pulsar or a transmitter gives thousands of triggers, but costs only a few images.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup
from triflare.measure.fringes import Fringes
from triflare.measure.positions import (
    Location,
    NoPositionError,
    SourceFit,
    find_source,
    place,
    refit_known_source,
    search_radius,
)
from triflare.measure.settings import LocaliseSettings
from triflare.measure.veto import EmitterSearch
from triflare.measure.wavefronts import Wavefront

_REMEMBERED = 8  # origins, the latest first
_SAME_FRINGES = 0.8  # the correlation of two triggers' signals, if they have one origin
_CLEAR_SIGMAS = 5.0
_MUCH_BRIGHTER = 2.0  # in power. Such a trigger may be placed where a fainter one was not.


@dataclass(frozen=True, eq=False)
class Precedent:
    """What one trigger taught: a position, an emitter, or fringes that no wavefront fits."""

    location: Location
    wavefront: Wavefront | None = None
    fringes: Fringes | None = None


class Locator:
    """`locate` changes nothing, so threads may call it between calls of `remember`."""

    def __init__(self, setup: Setup, settings: LocaliseSettings) -> None:
        self._setup, self.settings = setup, settings
        self._radius = search_radius(setup, settings)
        self._known: list[Precedent] = []

    def remember(self, precedent: Precedent) -> None:
        others = [known for known in self._known if known is not precedent]
        self._known = [precedent, *others][:_REMEMBERED]

    def knows(self, precedent: Precedent | None) -> bool:
        return precedent in self._known

    def locate(
        self, fringes: Fringes, centre_rad: NDArray[np.float64], width_s: float
    ) -> tuple[Location, Precedent | None]:
        """Of an event of that width, in a field with that (2,) ICRS phase centre."""
        if not fringes.variance.any():
            return Location(remark="the file gives no baseline coordinates"), None
        settings, radius = self.settings, self._radius
        # The event's centre is unsure by this much, and meanwhile the array turns.
        unsure_s = np.sqrt(width_s * np.median(self._setup.step_s) / 12)

        def tell(found: Location | SourceFit) -> Location:
            return (
                place(found, centre_rad, radius, unsure_s)
                if isinstance(found, SourceFit)
                else found
            )

        sources = [known for known in self._known if known.location.origin == "field"]
        positions = [known.location for known in sources]
        if found := refit_known_source(fringes, centre_rad, positions, radius, settings):
            index, fit = found
            return tell(fit), sources[index]

        veto = EmitterSearch(fringes, self._setup.antenna_xyz_m, radius, settings)
        for known in self._known:
            if known.wavefront and (emitter := veto.confirm(known.wavefront)):
                return tell(emitter.found), known
        for known in self._known:
            if known.fringes and _repeats(fringes, known.fringes):
                return known.location, known

        try:
            fit = find_source(fringes, radius, settings)
        except NoPositionError as reason:
            if emitter := veto.search():
                location = tell(emitter.found)
                return location, Precedent(location, wavefront=emitter.wavefront)
            location = Location(remark=str(reason))
            return location, Precedent(location, fringes=fringes)
        location = tell(fit)
        return location, None if fit.has_rival else Precedent(location)


def _repeats(fringes: Fringes, earlier: Fringes) -> bool:
    """Whether the signal clearly has an earlier one's phases, and is not much brighter."""
    if not np.array_equal(fringes.freq_hz, earlier.freq_hz):
        return False
    overlap = np.vdot(earlier.values, fringes.values).real
    noise = np.sqrt(np.vdot(np.abs(earlier.values) ** 2, fringes.variance) / 2)
    power, earlier_power = fringes.excess_power, earlier.excess_power
    return bool(
        overlap > _CLEAR_SIGMAS * noise
        and overlap > _SAME_FRINGES * np.sqrt(power * earlier_power)
        and power < _MUCH_BRIGHTER * earlier_power
    )
