"""The antennas of an observation: those with cross-correlations, matched across files by name."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.ingest.reader import Antenna, Header

MIN_ANTENNAS, MAX_ANTENNAS = 4, 2048
_EARTH_RADII_M = (6.3e6, 6.4e6)
# For files that state no diameter. A station of dipoles counts by its extent.
_DIAMETERS_M = {
    **dict.fromkeys(("VLA", "EVLA", "JVLA", "VLBA", "WSRT"), 25.0),
    **{"ALMA": 12.0, "ASKAP": 12.0, "ATA": 6.1, "ATCA": 22.0, "GMRT": 45.0, "HERA": 14.0},
    **{"LOFAR": 31.0, "MEERKAT": 13.5, "MWA": 4.0, "SMA": 6.0},
}


@dataclass(frozen=True)
class Antennas:
    names: tuple[str, ...]
    xyz_m: NDArray[np.float64]  # (antenna, 3) ITRF; NaN if unknown
    diameter_m: float  # the median; NaN if unknown
    index_in_file: list[NDArray[np.int64]]  # for each file, the place here of each of its numbers


def gather_antennas(headers: Sequence[Header], numbers: Sequence[NDArray[np.int64]]) -> Antennas:
    """From each file's header and the numbers that its rows use. The order is that of numbers."""
    listed = [
        [
            (number, header.antennas.get(number, Antenna(str(number), np.full(3, np.nan), 0.0)))
            for number in used.tolist()
        ]
        for header, used in zip(headers, numbers, strict=True)
    ]
    by_name: dict[str, Antenna] = {}
    everything = (entry for entries in listed for entry in entries)
    for _, antenna in sorted(everything, key=lambda entry: (entry[0], entry[1].name)):
        by_name.setdefault(antenna.name, antenna)
    if len(by_name) > MAX_ANTENNAS:
        raise InputError(f"{len(by_name)} antennas; the limit is {MAX_ANTENNAS}")
    if len(by_name) < MIN_ANTENNAS:
        cause = "no closed triangle" if len(by_name) < 3 else "too few antennas"
        raise InputError(f"{cause}: it has {len(by_name)} antennas; a search needs {MIN_ANTENNAS}")

    xyz_m = np.array([antenna.xyz_m for antenna in by_name.values()], np.float64)
    radius_m = np.linalg.norm(xyz_m, axis=1)
    xyz_m[~((radius_m > _EARTH_RADII_M[0]) & (radius_m < _EARTH_RADII_M[1]))] = np.nan
    stated = [antenna.diameter_m for antenna in by_name.values() if antenna.diameter_m > 0]
    known_m = _DIAMETERS_M.get(headers[0].telescope.upper(), np.nan)
    place = {name: index for index, name in enumerate(by_name)}
    return Antennas(
        tuple(by_name),
        xyz_m,
        float(np.median(stated)) if stated else known_m,
        [np.array([place[antenna.name] for _, antenna in entries], int) for entries in listed],
    )
