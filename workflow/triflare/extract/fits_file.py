"""Dynamic spectra as FITS, written a few steps at a time."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.extract.spectrum import DynamicSpectrum
from triflare.extract.stokes import STOKES

_BLOCK = 2880
_EVEN = 1e-3  # of a step or a channel, within which an axis counts as linear


def write_fits(path: Path, spectra: Mapping[str, DynamicSpectrum], dm: float) -> None:
    """For each observation, numbered by EXTVER: the cubes FLUX and ERROR, (Stokes, step, channel),
    and the tables STEPS and CHANNELS. The first cube is the primary one."""
    path.write_bytes(b"")
    for number, (name, spectrum) in enumerate(spectra.items(), 1):
        setup, starts = spectrum.setup, []
        row_bytes = 4 * len(setup.freq_hz)
        with path.open("r+b") as file:
            for kind in ("FLUX", "ERROR"):
                is_primary = not file.seek(0, 2)
                header = _header(spectrum, name, dm, is_primary)
                header.update(EXTNAME=kind, EXTVER=number)
                file.write(header.tostring().encode())
                starts.append(file.tell())
                size = len(STOKES) * len(setup.mjd) * row_bytes
                file.truncate(starts[-1] + size + -size % _BLOCK)
            for steps, fluxes in spectrum.pieces(dm):
                for cube, stokes in np.ndindex(2, len(STOKES)):
                    file.seek(starts[cube] + (stokes * len(setup.mjd) + steps.start) * row_bytes)
                    file.write(fluxes[cube][:, stokes].astype(">f4").tobytes())
        for kind, columns, units in (
            ("STEPS", {"MJD": setup.mjd, "DURATION": setup.step_s}, ("d", "s")),
            ("CHANNELS", {"FREQ": setup.freq_hz, "WIDTH": setup.bandwidth_hz}, ("Hz", "Hz")),
        ):
            table = fits.BinTableHDU(Table(columns, units=units), name=kind, ver=number)
            fits.append(path, table.data, table.header, verify=False)


def _header(spectrum: DynamicSpectrum, name: str, dm: float, is_primary: bool) -> fits.Header:
    setup = spectrum.setup
    header = fits.Header({"SIMPLE": True} if is_primary else {"XTENSION": "IMAGE"})
    header.update(BITPIX=-32, NAXIS=3, NAXIS1=len(setup.freq_hz), NAXIS2=len(setup.mjd))
    header.update(
        NAXIS3=len(STOKES), **{"EXTEND": True} if is_primary else {"PCOUNT": 0, "GCOUNT": 1}
    )
    time_s = (setup.mjd - setup.mjd[0]) * SECONDS_PER_DAY
    for axis, (kind, unit, values, width, index) in enumerate(
        [
            ("FREQ", "Hz", setup.freq_hz, setup.bandwidth_hz[0], "CHANNEL"),
            ("TIME", "s", time_s, setup.step_s[0], "STEP"),
            ("STOKES", "", np.arange(1.0, len(STOKES) + 1), 1.0, ""),
        ],
        1,
    ):
        first, spacing = values[0], np.ptp(values) / (len(values) - 1) if len(values) > 1 else width
        if np.abs(first + spacing * np.arange(len(values)) - values).max() > _EVEN * spacing:
            kind, unit, first, spacing = index, "", 0.0, 1.0  # the tables tell
        cards = {"CTYPE": kind, "CUNIT": unit, "CRPIX": 1.0, "CRVAL": first, "CDELT": spacing}
        header.update({f"{key}{axis}": value for key, value in cards.items()})
    header.update(MJDREF=setup.mjd[0], TIMESYS="UTC", RADESYS="ICRS", BUNIT=spectrum.flux_unit)
    header.update(RA_OBJ=spectrum.ra_deg, DEC_OBJ=spectrum.dec_deg)
    header["DM"] = dm, "pc/cm^3 taken out, to the top of the band"
    for key, text in (("OBS_ID", name), ("TELESCOP", setup.telescope)):
        header[key] = text.encode("unicode_escape").decode()
    return header
