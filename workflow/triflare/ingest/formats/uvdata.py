"""The formats that pyuvdata reads whole into memory."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from astropy.coordinates import EarthLocation
from astropy.utils import data, iers
from numpy.typing import NDArray
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.formats.uvh5 import MIXED_WINDOWS, make_header, make_rows, make_samples
from triflare.ingest.reader import RawSamples, Rows

_MWA_SITE = {"lon": 116.67081524, "lat": -26.70331940, "height": 377.8269}


class UvdataReader:
    def __init__(self, uvdata: UVData) -> None:
        self._uvdata = uvdata
        telescope = uvdata.telescope
        items = {
            "telescope_name": telescope.name,
            "longitude": telescope.location.lon.deg,
            "latitude": telescope.location.lat.deg,
            "altitude": telescope.location.height.to_value("m"),
            "antenna_names": [str(name) for name in telescope.antenna_names],
            "antenna_numbers": telescope.antenna_numbers,
            "antenna_positions": telescope.antenna_positions,
            "vis_units": uvdata.vis_units,
            "pol_convention": uvdata.pol_convention,
            "freq_array": uvdata.freq_array,
            "channel_width": uvdata.channel_width,
            "polarization_array": uvdata.polarization_array,
        }
        if telescope.antenna_diameters is not None:
            items["antenna_diameters"] = telescope.antenna_diameters
        numbers_scans = uvdata.scan_number_array is not None
        self.header = make_header(items, uvdata.phase_center_catalog, uvdata.Nblts, numbers_scans)

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        return make_rows(lambda name: getattr(self._uvdata, name), start, stop, picks)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples]:
        arrays = self._uvdata.data_array, self._uvdata.flag_array, self._uvdata.nsample_array
        yield make_samples(*(array[start:stop] for array in arrays))

    def close(self) -> None:
        """The data stay in memory, to be read again by any thread."""


def open_uvdata(uvdata: UVData) -> UvdataReader:
    """A user's object, which is only read."""
    if uvdata.metadata_only:
        raise InputError("this UVData holds no visibilities; read it with read_data=True")
    if uvdata.flex_spw_polarization_array is not None:
        raise InputError(MIXED_WINDOWS)
    return UvdataReader(uvdata)


@contextmanager
def offline() -> Iterator[None]:
    """Keep pyuvdata and astropy from downloading anything, and from warning that they cannot.

    pyuvdata looks up every telescope in astropy's list of observatories, which is a download and
    has no setting. For the duration the list holds the MWA alone: the others state their place.
    """
    sites = {name: EarthLocation.from_geodetic(**_MWA_SITE) for name in ("mwa", "MWA")}
    with (
        warnings.catch_warnings(action="ignore"),
        data.conf.set_temp("allow_internet", False),
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.conf.set_temp("iers_degraded_accuracy", "ignore"),
        ExitStack() as restore,
    ):
        for name, lookup in {"get_site_names": sites.keys, "of_site": sites.get}.items():
            restore.callback(setattr, EarthLocation, name, vars(EarthLocation)[name])
            setattr(EarthLocation, name, lookup)
        yield
