"""What a search finds. A number that is not known is NaN."""

from collections import Counter
from dataclasses import dataclass, field, replace
from importlib import import_module
from math import nan
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.core.limits import Limit
from triflare.core.origin import Origin
from triflare.core.visibilities import Setup

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

CLASSES = ("noise", "transient", "rfi")  # the order of every class axis
SKY_LABELS = ("transient", "variable")  # a variable is a transient that is fainter than its source


@dataclass(frozen=True)
class Evidence:
    """The data behind one candidate, enough to judge it by eye."""

    phase_centre_rad: NDArray[np.float64]  # (2,) ICRS
    time_s: NDArray[np.float64]  # (time,) from the event's centre
    light_curve: NDArray[np.float32]  # (time,) dedispersed, above the steady level
    dynamic_spectrum: NDArray[np.float32]  # (band, time) likewise
    closure_products: NDArray[np.complex64]  # (composite band, perimeter bin) in noise units
    antenna_amplitudes: NDArray[np.float32]  # (antenna,) 1 when all receive it equally
    posteriors: NDArray[np.float32]  # (dropout pass, class)
    # With these errors the two are in the data's unit, and without them in sigmas:
    light_curve_error: NDArray[np.float32] | None = None
    dynamic_spectrum_error: NDArray[np.float32] | None = None
    steady_sky: NDArray[np.float32] | None = None  # in flux, on the pixels of the candidate's image
    # The filtered visibilities, which only results stored by earlier releases hold:
    filtered: NDArray[np.complex64] = field(default_factory=lambda: np.empty((0, 0, 0), "c8"))
    variance: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0, 0), "f4"))
    uvw_m: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 0, 3)))

    def without_visibilities(self) -> "Evidence":
        """What the picture needs, which is small."""
        empty = {name: getattr(self, name)[:0].copy() for name in ("filtered", "variance", "uvw_m")}
        return replace(self, **empty)


@dataclass(frozen=True)
class SkyImage:
    """A small dirty image around a candidate's position."""

    sigmas: NDArray[np.float32]  # (north, east), both ascending, centred on the position
    pixel_deg: float


@dataclass(frozen=True)
class Candidate:
    """One event: a row of candidates.csv and, for the leading ones, its evidence."""

    mjd: float  # centre, UTC, at the top of the band
    width_s: float
    freq_lo_mhz: float
    freq_hi_mhz: float
    dm: float  # pc / cm^3; NaN unless dispersion was searched
    significance: float
    false_alarms: float
    label: str
    p_transient: float
    p_rfi: float
    p_noise: float
    p_transient_std: float
    ra_deg: float = nan
    dec_deg: float = nan
    position_error_deg: float = nan
    v_fraction: float = nan  # V/I of the event, above the steady level
    remark: str = ""  # why the label is what it is, or why the position is missing
    evidence: Evidence | None = field(default=None, repr=False)
    image: SkyImage | None = field(default=None, repr=False)
    found_by: str = "closure"  # or "image", or "both"
    # Apparent, in the data's unit:
    flux: float = nan  # of the event, above the steady level
    flux_error: float = nan
    steady_flux: float = nan  # at its place


@dataclass(frozen=True, repr=False)
class SearchResult:
    """The search of one observation."""

    setup: Setup  # its channels are the finest sub-bands
    method: str
    n_trials: int
    threshold: float  # the significance at the false-alarm cut
    peak_significance: NDArray[np.float32]  # (step,) best trial; NaN where none was searched
    candidates: tuple[Candidate, ...]  # most significant first
    description: str = ""  # what the files held, and what reading left out
    searches: str = ""  # which searches ran on each field, and why; empty if imaging was off
    masked: str = ""  # what the mask left out; empty if nothing
    limits: tuple[Limit, ...] = ()  # by field, then by width
    origin: Origin | None = None  # unless the visibilities came from memory

    def __repr__(self) -> str:
        setup, labels = self.setup, Counter(each.label for each in self.candidates)
        found = ", ".join(f"{count} {label}" for label, count in labels.items()) or "no candidates"
        searched = f"{len(setup.mjd)} steps of {setup.n_antennas} antennas, method {self.method}"
        return f"<SearchResult: {found}; {searched}>"

    def to_dataframe(self, *catalogues: str | Path) -> "DataFrame":
        """The columns of candidates.csv, with counterparts from any catalogues."""
        return _views().to_dataframe(self, *catalogues)

    def plot(self, axes: "Axes | None" = None) -> "Axes":
        """Significance against time, with the candidates."""
        return _views().plot(self, axes)

    def write_report(self, folder: str | Path, *catalogues: str | Path) -> Path:
        """Write the tables, pictures and page that the command does. Returns the page."""
        return _views().write_report(self, folder, *catalogues)


def _views() -> ModuleType:
    """Imported by name, so that no stage reruns when the report's code changes."""
    return import_module("triflare.report.result")
