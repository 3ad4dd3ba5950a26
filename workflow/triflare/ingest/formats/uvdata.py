"""MIRIAD and MWA correlator FITS, which pyuvdata reads whole into memory."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from astropy.coordinates import EarthLocation
from astropy.utils import data, iers
from numpy.typing import NDArray
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.files import MWA, Dataset
from triflare.ingest.formats.tiles import require_size
from triflare.ingest.formats.uvh5 import make_header, make_rows, make_samples
from triflare.ingest.reader import RawSamples, Rows

# pyuvdata asks astropy's list of observatories, a download, for the MWA's place.
_MWA_SITE = {"lon": 116.67081524, "lat": -26.70331940, "height": 377.8269}
_MIRIAD_NEEDS = {
    "inttime": "its integration time",
    "latitud": "the telescope's latitude",
    "longitu": "the telescope's longitude",
}


class UvdataReader:
    def __init__(self, dataset: Dataset) -> None:
        self._uvdata = uvdata = _load(dataset)
        telescope = uvdata.telescope
        items = {
            "telescope_name": telescope.name,
            "longitude": telescope.location.lon.deg,
            "latitude": telescope.location.lat.deg,
            "altitude": telescope.location.height.to_value("m"),
            "antenna_names": [str(name) for name in telescope.antenna_names],
            "antenna_numbers": telescope.antenna_numbers,
            "antenna_positions": telescope.antenna_positions,
            "freq_array": uvdata.freq_array,
            "channel_width": uvdata.channel_width,
            "polarization_array": uvdata.polarization_array,
        }
        if telescope.antenna_diameters is not None:
            items["antenna_diameters"] = telescope.antenna_diameters
        self.header = make_header(items, uvdata.phase_center_catalog, uvdata.Nblts)

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        return make_rows(lambda name: getattr(self._uvdata, name), start, stop, picks)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples]:
        arrays = self._uvdata.data_array, self._uvdata.flag_array, self._uvdata.nsample_array
        yield make_samples(*(array[start:stop] for array in arrays))

    def close(self) -> None:
        """The data stay in memory, to be read again by any thread."""


@contextmanager
def offline() -> Iterator[None]:
    """Keep pyuvdata and astropy from downloading anything, and from warning that they cannot."""
    sites = {name: EarthLocation.from_geodetic(**_MWA_SITE) for name in ("mwa", "MWA")}
    with (
        warnings.catch_warnings(action="ignore"),
        data.conf.set_temp("allow_internet", False),
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.conf.set_temp("iers_degraded_accuracy", "ignore"),
        patch.object(EarthLocation, "get_site_names", lambda: list(sites)),
        patch.object(EarthLocation, "of_site", sites.get),
    ):
        yield


@offline()
def _load(dataset: Dataset) -> UVData:
    if dataset.format != MWA:
        _require_whole_miriad(dataset.path)
        return UVData.from_file(str(dataset.path), file_type="miriad", run_check=False)
    if not {".metafits", ".fits"} <= {file.suffix for file in dataset.members}:
        raise InputError("an MWA observation needs both its OBSID.metafits and its data files")
    return UVData.from_file(
        list(map(str, dataset.members)),
        file_type="mwa_corr_fits",
        run_check=False,
        # A steady edge or spike does no harm, and one missing coarse channel spoils no other.
        edge_width=0,
        flag_dc_offset=False,
        propagate_coarse_flags=False,
    )


def _require_whole_miriad(path: Path) -> None:
    """MIRIAD's library ends the process when it meets the end of a file too soon."""
    # The header lists items as a name of 15 bytes, a size, a type and a big-endian value.
    pattern = rb"(vislen|ncorr)\0.{8,9}(?:\x10\0\0\0\x08....(.{8})|\x08\0\0\0\x02(.{4}))"
    items = re.findall(pattern, (path / "header").read_bytes(), re.DOTALL)
    counts = {name.decode(): int.from_bytes(long or short) for name, long, short in items}
    variables = set((path / "vartable").read_bytes().split())
    if "vislen" not in counts or not {b"coord", b"time", b"baseline"} <= variables:
        raise InputError("truncated or damaged: its header or its vartable is incomplete")
    for variable, meaning in _MIRIAD_NEEDS.items():
        if variable.encode() not in variables:
            raise InputError(
                f"it does not state {meaning}; add the variable {variable} with MIRIAD's uvputhd"
            )
    require_size(path / "visdata", counts["vislen"] - 8)  # the last record is not padded
    if (path / "flags").exists():
        require_size(path / "flags", counts.get("ncorr", 0) // 31 * 4)
