"""UVFITS (AIPS Memo 117). Its baselines point the other way, so the data are conjugated."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import erfa
import numpy as np
from astropy.io import fits
from astropy.table import Table
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Setup, Visibilities
from triflare.simulate.writers.rows import (
    AIPS_CODES,
    FIELD_NAME,
    Rows,
    aips_order,
    conjugate_order,
    feeds,
    to_rows,
)

_PARAMETERS = ("UU", "VV", "WW", "DATE", "DATE", "BASELINE", "INTTIM")
_FITS_BLOCK = 2880


def write_uvfits(path: Path, setup: Setup, blocks: Iterable[Visibilities]) -> None:
    if not np.allclose(np.diff(setup.freq_hz), setup.bandwidth_hz[0]):
        raise InputError(f"{path.name}: UVFITS needs evenly spaced channels; write MS or UVH5")
    day = np.floor(setup.mjd[0])
    with path.open("wb") as file:
        file.write(_primary_header(setup, day).tostring().encode())
        for vis in blocks:
            _groups(to_rows(vis, conjugate_order(setup)), day, setup.n_antennas).tofile(file)
        file.write(bytes(-file.tell() % _FITS_BLOCK))
    antennas = _antenna_table(setup, day)
    fits.append(path, antennas.data, antennas.header, verify=False)


def _groups(rows: Rows, day: float, n_antennas: int) -> NDArray[np.void]:
    layout = [
        ("parameters", ">f4", len(_PARAMETERS)),
        ("samples", ">f4", (*rows.data.shape[1:], 3)),
    ]
    groups = np.empty(len(rows.mjd), layout)
    base, extra = (256, 0) if n_antennas < 256 else (2048, 2**16)
    baseline = base * (rows.antenna1 + 1) + rows.antenna2 + 1 + extra
    date = (rows.mjd - day).astype(np.float32)
    groups["parameters"] = np.column_stack(
        [-rows.uvw_m / SPEED_OF_LIGHT_M_S, date, rows.mjd - day - date, baseline, rows.step_s]
    )
    for index, part in enumerate([rows.data.real, -rows.data.imag, rows.weight]):
        groups["samples"][..., index] = part
    return groups


def _primary_header(setup: Setup, day: float) -> fits.Header:
    n_channels, n_polarisations, n_steps, n_baselines = setup.shape
    ra_deg, dec_deg = np.degrees(setup.phase_centre_rad[0])
    axes = [  # name, length, first value, increment
        ("COMPLEX", 3, 1.0, 1.0),
        ("STOKES", n_polarisations, float(AIPS_CODES[aips_order(setup)[0]]), -1.0),
        ("FREQ", n_channels, setup.freq_hz[0], setup.bandwidth_hz[0]),
        ("IF", 1, 1.0, 1.0),
        ("RA", 1, ra_deg, 1.0),
        ("DEC", 1, dec_deg, 1.0),
    ]
    cards: dict[str, Any] = {"SIMPLE": True, "BITPIX": -32, "NAXIS": len(axes) + 1, "NAXIS1": 0}
    cards |= {f"NAXIS{n}": axis[1] for n, axis in enumerate(axes, 2)}
    cards |= {"EXTEND": True, "GROUPS": True}
    cards |= {"PCOUNT": len(_PARAMETERS), "GCOUNT": n_steps * n_baselines}
    for n, name in enumerate(_PARAMETERS, 1):
        cards |= {f"PTYPE{n}": name, f"PSCAL{n}": 1.0, f"PZERO{n}": 0.0}
    cards[f"PZERO{_PARAMETERS.index('DATE') + 1}"] = erfa.DJM0 + day
    for n, (name, _, value, increment) in enumerate(axes, 2):
        cards |= {f"CTYPE{n}": name, f"CRVAL{n}": value, f"CDELT{n}": increment, f"CRPIX{n}": 1.0}
    cards |= {"OBJECT": FIELD_NAME, "TELESCOP": setup.telescope, "INSTRUME": setup.telescope}
    cards |= {"DATE-OBS": _date(day), "EPOCH": 2000.0, "RADESYS": "icrs", "BUNIT": "UNCALIB"}
    return fits.Header(cards)


def _antenna_table(setup: Setup, day: float) -> fits.BinTableHDU:
    n, (first_feed, second_feed) = setup.n_antennas, feeds(setup)
    zeros = np.zeros(n, np.float32)
    columns = {
        "ANNAME": setup.antenna_names,
        "STABXYZ": setup.antenna_xyz_m,  # geocentric, as the array's centre is given as 0
        "NOSTA": np.arange(1, n + 1, dtype=np.int32),
        "MNTSTA": np.zeros(n, np.int32),
        "STAXOF": zeros,
        "POLTYA": [first_feed] * n,
        "POLAA": zeros,
        "POLTYB": [second_feed] * n,
        "POLAB": zeros + 90 * (first_feed == "X"),
        "DIAMETER": zeros + setup.dish_diameter_m,
    }
    cards: dict[str, Any] = {"EXTNAME": "AIPS AN", "EXTVER": 1, "ARRNAM": setup.telescope}
    cards |= dict.fromkeys(["ARRAYX", "ARRAYY", "ARRAYZ", "POLARX", "POLARY"], 0.0)
    cards |= {"FRAME": "ITRF", "XYZHAND": "RIGHT", "FREQ": setup.freq_hz[0], "FREQID": 1}
    cards |= {"RDATE": _date(day), "TIMESYS": "UTC", "UT1UTC": 0.0, "DATUTC": 0.0}
    cards |= {"GSTIA0": np.degrees(erfa.gst00b(erfa.DJM0, day)), "DEGPDY": 360.9856474}
    cards |= {"NUMORB": 0, "NO_IF": 1, "NOPCAL": 0}
    return fits.BinTableHDU(Table(columns), fits.Header(cards))


def _date(day: float) -> str:
    return "{:04d}-{:02d}-{:02d}".format(*erfa.jd2cal(erfa.DJM0, day)[:3])
