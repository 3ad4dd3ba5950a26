"""Antenna layouts: built in, from a file, from an observation, or random."""

import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import erfa
import numpy as np
from numpy.typing import ArrayLike, NDArray

from triflare.core.errors import InputError
from triflare.core.geometry import ground_axes
from triflare.core.visibilities import Setup

_LAYOUTS = Path(__file__).with_name("layouts")
_BUILT_IN = {
    "askap": "askap.cfg",
    "atca": "atca_6a.cfg",
    "meerkat": "meerkat.cfg",
    "vla": "vla_b.cfg",
}
ARRAYS = (*_BUILT_IN, "mwa")
_MWA_TILE_M = 4.4
_MWA_ALTITUDE_M = 377.8


@dataclass(frozen=True)
class Array:
    telescope: str
    antenna_names: tuple[str, ...]
    antenna_xyz_m: NDArray[np.float64]  # (antenna, 3) ITRF
    dish_diameter_m: float

    def select(self, antennas: int | ArrayLike) -> "Array":
        """The first so many antennas, or those with the given indices."""
        index = np.arange(antennas) if isinstance(antennas, int) else np.asarray(antennas)
        if index.max() >= len(self.antenna_names):
            raise InputError(
                f"{self.telescope} has {len(self.antenna_names)} antennas, not {index.max() + 1}"
            )
        names = tuple(self.antenna_names[i] for i in index)
        return replace(self, antenna_names=names, antenna_xyz_m=self.antenna_xyz_m[index])


def load_array(name: str | Path) -> Array:
    """`askap`, `atca` (6A), `meerkat`, `mwa` (128 tiles), `vla` (B), or a CASA layout file."""
    key = str(name).lower()
    if key == "mwa":
        return _mwa()
    if key in _BUILT_IN:
        return _read_layout(_LAYOUTS / _BUILT_IN[key])
    if not Path(name).is_file():
        raise InputError(f"array {name}: give {', '.join(ARRAYS)} or the path of a layout file")
    return _read_layout(Path(name))


def array_of(setup: Setup) -> Array:
    """The array that made an observation."""
    if np.isnan(setup.antenna_xyz_m).any():
        raise InputError(f"the observation with {setup.telescope} has no antenna positions")
    return Array(setup.telescope, setup.antenna_names, setup.antenna_xyz_m, setup.dish_diameter_m)


def random_array(
    rng: np.random.Generator, n_antennas: int, extent_m: float, dish_diameter_m: float = 12.0
) -> Array:
    """Antennas within a circle `extent_m` across, from even to cored, at a random site."""
    radius_m = extent_m / 2 * rng.random(n_antennas) ** rng.uniform(0.5, 1.5)
    angle = rng.uniform(0, 2 * np.pi, n_antennas)
    up_m = rng.normal(0, 1e-3 * extent_m, n_antennas)
    ground_m = np.column_stack([radius_m * np.sin(angle), radius_m * np.cos(angle), up_m])
    site_m = _site_m(rng.uniform(-180, 180), rng.uniform(-50, 50))
    return Array("random", _numbered(n_antennas), _to_itrf(ground_m, site_m), dish_diameter_m)


def _read_layout(path: Path) -> Array:
    """Rows of `x y z diameter [name]`, in ITRF or, with `coordsys=LOC`, about a site.

    The site is `COFA=lon,lat` or else, as in CASA, that of the `observatory`.
    """
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    header = {key.lower(): value for key, value in re.findall(r"#\s*(\w+)\s*=\s*(.*\S)", text)}
    rows = [row for line in text.splitlines() if (row := line.partition("#")[0].split())]
    frame = header.get("coordsys", "XYZ").upper()
    try:
        table = np.array([row[:4] for row in rows], float).reshape(len(rows), 4)
        xyz_m = table[:, :3]
        if frame.startswith("LOC") and "cofa" in header:
            longitude, latitude = map(float, header["cofa"].split(",")[:2])
            xyz_m = _to_itrf(xyz_m, _site_m(longitude, latitude))
        elif frame.startswith("LOC") and header.get("observatory", "").lower() in ARRAYS:
            site_m = np.median(load_array(header["observatory"]).antenna_xyz_m, axis=0)
            xyz_m = _to_itrf(xyz_m, site_m)
    except ValueError as error:
        raise InputError(f"{path}: each row of a layout must be `x y z diameter [name]`") from error
    if len(rows) < 3:
        raise InputError(f"{path}: {len(rows)} antennas; a closed triangle needs 3")
    if frame.startswith("UTM") or not np.allclose(np.linalg.norm(xyz_m, axis=1), 6.37e6, rtol=0.01):
        raise InputError(
            f"{path}: positions must be ITRF metres (# coordsys=XYZ), or metres east, north and "
            "up (# coordsys=LOC) with a line # COFA=longitude,latitude"
        )
    names = tuple(row[4] for row in rows if len(row) > 4)
    if len(set(names)) < len(rows):
        names = _numbered(len(rows))
    return Array(header.get("observatory", path.stem), names, xyz_m, float(np.median(table[:, 3])))


def _mwa() -> Array:
    """The tile positions that pyuvdata ships, found without the seconds its import takes."""
    package = find_spec("pyuvdata")
    assert package and package.origin
    with np.load(Path(package.origin).parent / "data" / "mwa128_ant_layouts.npz") as layout:
        xyz_m = _to_itrf(layout["ENH"] - (0, 0, _MWA_ALTITUDE_M), layout["arrcent"])
    return Array("MWA", _numbered(len(xyz_m)), xyz_m, _MWA_TILE_M)


def _site_m(longitude_deg: float, latitude_deg: float) -> NDArray[np.float64]:
    return erfa.gd2gc(erfa.WGS84, np.radians(longitude_deg), np.radians(latitude_deg), 0.0)


def _to_itrf(ground_m: NDArray[np.float64], site_m: NDArray[np.float64]) -> NDArray[np.float64]:
    return site_m + ground_m @ ground_axes(site_m[None])


def _numbered(n_antennas: int) -> tuple[str, ...]:
    return tuple(f"A{number:03d}" for number in range(n_antennas))
