"""UVFITS: FITS random groups with the tables of AIPS Memo 117."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.hands import AIPS_HANDS
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S
from triflare.ingest.formats.tiles import map_bytes, require_size
from triflare.ingest.frames import MJD_ZERO_JD, Field, tai_minus_utc_s
from triflare.ingest.reader import (
    Antenna,
    FitsGroups,
    Header,
    RawSamples,
    Rows,
    Window,
    clean_name,
    number_antennas,
)

_DTYPES = {8: "u1", 16: ">i2", 32: ">i4", -32: ">f4", -64: ">f8"}
_MAPPED_BYTES = 32 << 20
_SUBARRAY_STRIDE = 1 << 32  # each subarray numbers its own antennas
_AXIS_ORDER = ("IF", "FREQ", "STOKES", "COMPLEX")
_EARTH_RADIUS_M = 6.3e6


class UvfitsReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # astropy remarks on the cards of most old files
            with fits.open(path, memmap=False) as file:
                self._read_layout(file[0].header, file.fileinfo(0)["datLoc"])
                self.header = self._read_header(file)
        self.close()

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        stored = self._map(start, stop)[:, : self._n_parameters]
        values = (stored if picks is None else stored[picks]).T.astype(np.float64, order="C")

        def parameter(name: str, absent: float = 0, origin: float = 0) -> NDArray[np.float64]:
            """A parameter that is given twice is the sum, for precision."""
            if name not in self._parameters:
                return np.full(values.shape[1], absent)
            parts = self._parameters[name]
            zero = sum(zero for _, _, zero in parts) - origin
            return np.asarray(sum(values[index] * scale for index, scale, _ in parts) + zero)

        def integer(name: str, absent: int) -> NDArray[np.int64]:
            return np.rint(parameter(name, absent)).astype(np.int64)

        if "ANTENNA1" in self._parameters:
            first, second = integer("ANTENNA1", 0), integer("ANTENNA2", 0)
            subarray = np.maximum(integer("SUBARRAY", 1) - 1, 0)
        else:
            hundredths = np.rint(100 * parameter("BASELINE")).astype(np.int64)
            code, subarray = np.divmod(hundredths, 100)
            wide = code >= 65_536  # MIRIAD's extension, for antenna numbers above 255
            first, second = np.divmod(code - 65_536 * wide, np.where(wide, 2048, 256))
        uvw_s = np.stack([parameter(name, np.nan) for name in ("UU", "VV", "WW")], axis=1)
        zeros = np.zeros(len(first), np.int64)
        mjd = parameter("DATE", origin=MJD_ZERO_JD)
        ahead_of_utc_s = (self._stated_ahead_s or tai_minus_utc_s(mjd)) if self._is_atomic else 0
        return Rows(
            mjd * SECONDS_PER_DAY - ahead_of_utc_s,
            first + subarray * _SUBARRAY_STRIDE,
            second + subarray * _SUBARRAY_STRIDE,
            np.maximum(integer("FREQSEL", 1), 1) if len(self.header.windows) > 1 else zeros + 1,
            integer("SOURCE", 1),
            zeros,
            zeros,
            zeros.astype(bool),
            uvw_s * SPEED_OF_LIGHT_M_S,
        )

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples | FitsGroups]:
        groups = self._map(start, stop)
        shape = self.header.windows[window].shape
        order = [self._axes.index(name) for name in _AXIS_ORDER if name in self._axes]
        if (
            (groups.dtype, self._lengths[-1], self._scaling) == (">f4", 3, (1, 0))
            and order == sorted(order)
            and shape[1] != 3
        ):
            yield FitsGroups(groups.view(np.uint32), self._n_parameters, shape[1])
            return
        cube = groups[:, self._n_parameters :].reshape(-1, *self._lengths)
        cube = np.moveaxis(cube, [axis + 1 for axis in order], range(-len(order), 0))
        values = cube.reshape(len(cube), *shape, -1).astype(np.float32, order="C")
        values = values * np.float32(self._scaling[0]) + np.float32(self._scaling[1])
        data = np.ascontiguousarray(values[..., :2]).view(np.complex64)[..., 0]
        weights = values[..., 2].copy() if values.shape[-1] > 2 else np.ones_like(data, np.float32)
        yield RawSamples(data, weights <= 0, weights)

    def close(self) -> None:
        self._mapped_rows = range(0)
        self._mapped: NDArray = np.empty((0, 0))

    def _map(self, start: int, stop: int) -> NDArray:
        """(row, parameters and then samples) as they lie on disk."""
        if start not in self._mapped_rows or stop > self._mapped_rows.stop:
            begin, end = (self._data_offset + row * self._row_bytes for row in (start, stop))
            self._mapped_rows = range(start, stop)
            self._mapped = (
                map_bytes(self._path, begin, end).view(self._dtype).reshape(stop - start, -1)
            )
        return self._mapped[start - self._mapped_rows.start : stop - self._mapped_rows.start]

    def _read_layout(self, cards: fits.Header, data_offset: int) -> None:
        numbers = range(cards["NAXIS"], 1, -1)  # the slowest axis first, as NumPy has them
        self._axes = [str(cards.get(f"CTYPE{n}", "")).strip().split("-")[0] for n in numbers]
        self._lengths = [cards[f"NAXIS{n}"] for n in numbers]
        self._n_parameters = cards["PCOUNT"]
        self._parameters: dict[str, list[tuple[int, float, float]]] = {}
        for n in range(1, self._n_parameters + 1):
            # UVW in the NCP projection keep their suffix, and so count as absent.
            name = cards[f"PTYPE{n}"].strip().upper().removesuffix("SIN").strip("-_")
            part = n - 1, cards.get(f"PSCAL{n}", 1), cards.get(f"PZERO{n}", 0)
            self._parameters.setdefault(name.removesuffix("-L"), []).append(part)
        if not (
            {"COMPLEX", "STOKES", "FREQ"} <= set(self._axes)
            and "DATE" in self._parameters
            and {"BASELINE", "ANTENNA1"} & set(self._parameters)
        ):
            raise InputError("not visibilities: FITS random groups, but not UVFITS")
        self._scaling = cards.get("BSCALE", 1), cards.get("BZERO", 0)
        self._dtype = np.dtype(_DTYPES[cards["BITPIX"]])
        self._data_offset = data_offset
        self._row_bytes = (self._n_parameters + math.prod(self._lengths)) * self._dtype.itemsize
        require_size(self._path, data_offset + cards["GCOUNT"] * self._row_bytes)

    def _read_header(self, file: fits.HDUList) -> Header:
        cards = file[0].header
        arrays = [table for table in file if table.name == "AIPS AN"]
        if not arrays or (
            "IF" in self._axes and len(self._axis(cards, "IF")) > 1 and "AIPS FQ" not in file
        ):
            raise InputError("truncated or incomplete: it lacks its AIPS AN or AIPS FQ table")
        first = arrays[0].header
        self._is_atomic = first.get("TIMSYS", first.get("TIMESYS")) in ("IAT", "TAI")
        self._stated_ahead_s = first.get("DATUTC") or first.get("IATUTC")
        return Header(
            str(cards.get("TELESCOP") or first.get("ARRNAM", "")).strip(),
            {number: antenna for table in arrays for number, antenna in _antennas(table).items()},
            self._read_windows(file),
            self._read_fields(file),
            cards["GCOUNT"],
            rows_at_once=int(np.clip(_MAPPED_BYTES // self._row_bytes, 1, 65_536)),
            uvw_reversed=True,
            unit=str(cards.get("BUNIT", "")),
            sums_hands=cards.get("POLCONV") == "sum",
        )

    def _axis_card(self, cards: fits.Header, name: str, key: str, absent: float) -> float:
        return cards.get(f"{key}{cards['NAXIS'] - self._axes.index(name)}", absent)

    def _axis(self, cards: fits.Header, name: str) -> NDArray[np.float64]:
        """Each pixel's distance from the reference pixel."""
        length = self._lengths[self._axes.index(name)]
        return np.arange(1, length + 1) - self._axis_card(cards, name, "CRPIX", 1)

    def _read_windows(self, file: fits.HDUList) -> dict[int, Window]:
        """One window for each frequency setup, with its IFs end to end."""
        cards = file[0].header
        codes = self._axis(cards, "STOKES") * self._axis_card(cards, "STOKES", "CDELT", 1)
        codes += self._axis_card(cards, "STOKES", "CRVAL", 1)
        hands = tuple(AIPS_HANDS.get(round(code)) for code in codes)
        pixels = self._axis(cards, "FREQ")
        reference_hz = self._axis_card(cards, "FREQ", "CRVAL", np.nan)
        step_hz = self._axis_card(cards, "FREQ", "CDELT", np.nan)
        if "AIPS FQ" not in file:
            return {
                1: Window(reference_hz + pixels * step_hz, np.full(len(pixels), step_hz), hands)
            }
        windows = {}
        for row in file["AIPS FQ"].data:
            offset, width = (
                np.reshape(row[name], (-1, 1)).astype(np.float64)
                for name in ("IF FREQ", "CH WIDTH")
            )
            # The header's step is the more precise. The width's sign gives the channels' order:
            # SIDEBAND tells only how the receiver mixed them.
            size = np.where(
                np.isclose(abs(width), abs(step_hz), rtol=1e-6), abs(step_hz), abs(width)
            )
            freq_hz = reference_hz + offset + pixels * np.copysign(size, width)
            number = int(row["FRQSEL"]) if len(file["AIPS FQ"].data) > 1 else 1
            windows[number] = Window(freq_hz.ravel(), size.repeat(len(pixels)), hands)
        return windows

    def _read_fields(self, file: fits.HDUList) -> dict[int, Field]:
        cards = file[0].header
        system = str(cards.get("RADESYS", "")).strip().lower()
        if "AIPS SU" in file and ("SOURCE" in self._parameters or len(file["AIPS SU"].data) == 1):
            return {
                int(row["ID. NO."]) if "SOURCE" in self._parameters else 1: _field(
                    row["RAEPO"],
                    row["DECEPO"],
                    row["EPOCH"],
                    system,
                    row["SOURCE"] if "SOURCE" in row.array.names else "",
                )
                for row in file["AIPS SU"].data
            }
        if not {"RA", "DEC"} <= set(self._axes):
            return {}
        ra, dec = (self._axis_card(cards, name, "CRVAL", 0) for name in ("RA", "DEC"))
        if "SOURCE" in self._parameters and ra == dec == 0:  # left to a table that is missing
            return {}
        epoch = cards.get("EQUINOX", cards.get("EPOCH", 2000))
        return {1: _field(ra, dec, epoch, system, cards.get("OBJECT", ""))}


def _field(ra_deg: float, dec_deg: float, epoch: float | str, system: str, name: object) -> Field:
    equinox = float(str(epoch).strip("JB ") or 0) or 2000.0
    frame = system or ("apparent" if equinox < 0 else "fk4" if equinox < 1984 else "fk5")
    direction_rad = math.radians(ra_deg), math.radians(dec_deg)
    return Field(frame, *direction_rad, equinox, name=clean_name(str(name)))


def _antennas(table: Any) -> dict[int, Antenna]:
    cards, rows = table.header, table.data
    centre = np.array([cards.get(f"ARRAY{axis}", 0.0) for axis in "XYZ"])
    xyz = rows["STABXYZ"].astype(np.float64)
    if np.median(np.linalg.norm(xyz, axis=1)) < _EARTH_RADIUS_M:
        # Offsets from the array's centre, with x in its meridian.
        equator = (xyz[:, 0] + 1j * xyz[:, 1]) * np.exp(1j * np.arctan2(centre[1], centre[0]))
        xyz = centre + np.stack([equator.real, equator.imag, xyz[:, 2]], axis=1)
    diameters = rows["DIAMETER"] if "DIAMETER" in rows.names else np.zeros(len(rows))
    antennas = [
        Antenna(str(name), position, float(diameter))
        for name, position, diameter in zip(rows["ANNAME"], xyz, diameters, strict=True)
    ]
    offset = (max(cards.get("EXTVER", 1), 1) - 1) * _SUBARRAY_STRIDE
    numbered = number_antennas(rows["NOSTA"], antennas)
    return {offset + number: antenna for number, antenna in numbered.items()}
