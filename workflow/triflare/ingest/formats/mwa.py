"""The FITS files of the MWA's correlators, legacy and MWAX, through pyuvdata."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray
from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.formats.uvdata import UvdataReader, offline
from triflare.ingest.reader import RawSamples
from triflare.ingest.rephasing import shift_phases

# The values of GEODEL: the direction whose geometric delay the correlator took out.
_NONE, _ZENITH, _TILE_POINTING, _TRACKING = range(4)
_PASSBANDS_KHZ = (40, 80)  # the MWAX channel widths for which pyuvdata has the coarse passband
_PIECE_SAMPLES = 1 << 20


class MwaReader(UvdataReader):
    """Gives samples that are phased to the pointing, or to the centre that was tracked."""

    def __init__(self, members: Sequence[Path]) -> None:
        if not {".metafits", ".fits"} <= {file.suffix for file in members}:
            raise InputError("an MWA observation needs both its OBSID.metafits and its data files")
        with offline():
            uvdata, cards = _load(members)
            self._path_m = _move_centre(uvdata, cards)
        super().__init__(uvdata)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples]:
        freq_hz = self.header.windows[window].freq_hz
        size = max(1, _PIECE_SAMPLES // (4 * len(freq_hz)))
        for first in range(start, stop, size):
            last = min(first + size, stop)
            (samples,) = super().read_samples(first, last, window)
            yield shift_phases(samples, self._path_m[first:last], freq_hz)


def _load(members: Sequence[Path]) -> tuple[UVData, fits.Header]:
    """The data, still with the correlator's phases, and the cards of the metafits."""
    (metafits,) = (file for file in members if file.suffix == ".metafits")
    is_mwax = "CORR_VER" in fits.getheader(next(f for f in members if f.suffix == ".fits"))
    with TemporaryDirectory() as folder, fits.open(metafits, memmap=False) as file:
        cards = file[0].header.copy()
        # pyuvdata refuses fringe-stopped data by this card, and reads them well without it.
        file[0].header["DELAYMOD"] = ""
        file.writeto(copy := Path(folder, metafits.name), output_verify="ignore")
        has_passband = not is_mwax or cards.get("FINECHAN") in _PASSBANDS_KHZ
        uvdata = UVData.from_file(
            [str(copy if member == metafits else member) for member in members],
            file_type="mwa_corr_fits",
            run_check=False,
            correct_cable_len=not (is_mwax and cards.get("CABLEDEL")),
            remove_coarse_band=None if has_passband else False,
            # A steady edge or spike does no harm, and one missing coarse channel spoils no other.
            edge_width=0,
            flag_dc_offset=False,
            propagate_coarse_flags=False,
        )
    if not is_mwax:  # the legacy correlator applied no delay, whatever a newer metafits says
        cards["GEODEL"] = _NONE
    return uvdata, cards


def _move_centre(uvdata: UVData, cards: fits.Header) -> NDArray[np.float64]:
    """Give the rows the UVW of their new centre. Returns the (row,) path that the data lack."""
    mode = cards.get("GEODEL", _NONE)
    if mode not in range(4):
        raise InputError(f"its metafits has GEODEL = {mode}; the known values are 0 to 3")
    east_north_up_m = uvdata.uvw_array.copy()
    names = ("RAPHASE", "DECPHASE") if mode == _TRACKING and "RAPHASE" in cards else ("RA", "DEC")
    ra, dec = np.radians([cards[name] for name in names])
    data, uvdata.data_array = uvdata.data_array, None  # pyuvdata would phase a copy of them all
    uvdata.phase(ra=ra, dec=dec, phase_frame="icrs", cat_name=str(cards.get("FILENAME", "centre")))
    uvdata.data_array, w_m = data, uvdata.uvw_array[:, 2]
    if mode == _TILE_POINTING:
        azimuth, altitude = np.radians([cards["AZIMUTH"], cards["ALTITUDE"]])
        level = np.cos(altitude) * np.array([np.sin(azimuth), np.cos(azimuth)])
        return w_m - east_north_up_m @ [*level, np.sin(altitude)]
    return w_m - {_NONE: 0, _ZENITH: east_north_up_m[:, 2], _TRACKING: w_m}[mode]
