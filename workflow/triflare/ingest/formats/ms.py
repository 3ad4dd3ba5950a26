"""Measurement Sets, version 2."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from casacore import tables
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.formats.ms_columns import open_tiles
from triflare.ingest.formats.tiles import PIECE_SAMPLES, TiledArray, read_together
from triflare.ingest.frames import Field, tai_minus_utc_s
from triflare.ingest.reader import Antenna, Header, Rows, Samples, Window, number_antennas
from triflare.ingest.refusals import damaged

_HANDS = {1: "I", 5: "RR", 8: "LL", 9: "XX", 12: "YY"}
_FRAMES = {
    "ICRS": ("icrs", 2000),
    "J2000": ("fk5", 2000),
    "B1950": ("fk4", 1950),
    "APP": ("apparent", 2000),
    "GALACTIC": ("galactic", 2000),
    "AZELGEO": ("altaz", 2000),
}
_SECONDS_AHEAD_OF_TAI = {"TAI": 0.0, "IAT": 0.0, "TT": 32.184, "TDT": 32.184}
_SPECTRUM = "WEIGHT_SPECTRUM"
_ROW_COLUMNS = (
    *("TIME", "ANTENNA1", "ANTENNA2", "DATA_DESC_ID"),
    *("FIELD_ID", "SCAN_NUMBER", "STATE_ID", "FLAG_ROW", "UVW"),
)


class MeasurementSetReader:
    header: Header
    _tiles: list[TiledArray | None]

    def __init__(self, path: Path, data_column: str) -> None:
        with ExitStack() as self._resources:
            self._open_all(path, data_column)
            self._resources = self._resources.pop_all()

    def read_rows(self, start: int, stop: int, picks: NDArray[np.int64] | None = None) -> Rows:
        if picks is None:
            rows = Rows(*(self._table.getcol(name, start, stop - start) for name in _ROW_COLUMNS))
        else:
            with self._table.selectrows((start + picks).tolist()) as picked:
                rows = Rows(*(picked.getcol(name) for name in _ROW_COLUMNS))
        if self._time_scale not in _SECONDS_AHEAD_OF_TAI:
            return rows
        ahead_s = _SECONDS_AHEAD_OF_TAI[self._time_scale]
        ahead_s += tai_minus_utc_s(self._table.getcell("TIME", 0) / SECONDS_PER_DAY)
        return rows._replace(time_s=rows.time_s - ahead_s)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[Samples]:
        tiles = [array for array in self._tiles if array is not None]
        if len(tiles) == len(self._tiles):
            pieces = read_together(tiles, start, stop)
        else:
            pieces = self._read_through_casacore(start, stop, self.header.windows[window])
        for data, flags, *spectrum in pieces:
            if data.shape[1:] != self.header.windows[window].shape:
                raise damaged("its rows and its SPECTRAL_WINDOW table differ in shape")
            if spectrum:
                yield Samples(data, flags, spectrum[0])
            else:
                yield Samples(data, flags, self._table.getcol("WEIGHT", start, len(data))[:, None])
            start += len(data)

    def close(self) -> None:
        self._tiles.clear()
        self._resources.close()

    def _read_through_casacore(self, start: int, stop: int, window: Window) -> Iterator[list]:
        """For any storage manager that casacore has."""
        size = min(stop - start, max(1, 2 * PIECE_SAMPLES // math.prod(window.shape)))
        kinds = np.complex64, np.bool_, np.float32
        buffers: list[NDArray] = [np.empty((size, *window.shape), kind) for kind in kinds]
        while start < stop:
            count, columns = min(size, stop - start), self._columns
            if _SPECTRUM in columns:  # whose cells may be empty in some rows
                first, last = (
                    self._table.iscelldefined(_SPECTRUM, start + n) for n in (0, count - 1)
                )
                count, columns = count if first == last else 1, columns if first else columns[:-1]
            pieces = [buffer[:count] for buffer in buffers[: len(columns)]]
            for name, piece in zip(columns, pieces, strict=True):
                self._table.getcolnp(name, piece, start, count)
            yield pieces
            start += count

    def _open_all(self, path: Path, data_column: str) -> None:
        self._table = table = self._open(path)
        columns = table.colnames()
        if not {*_ROW_COLUMNS, "FLAG", "WEIGHT"} <= set(columns):
            raise InputError("not visibilities: a CASA table, but not a Measurement Set")
        complex_columns = [name for name in columns if "complex" in table.coldatatype(name)]
        if data_column not in complex_columns:
            raise InputError(
                f"no column of visibilities named {data_column}; "
                f"it has {', '.join(complex_columns) or 'none'} (setting ingest.data_column)"
            )
        self.header = Header(
            next(iter(self._subtable("OBSERVATION").getcol("TELESCOPE_NAME")), ""),
            self._read_antennas(),
            self._read_windows(),
            self._read_fields(),
            table.nrows(),
            uvw_reversed=True,  # against the definition, but as CASA writes them
        )
        self._refuse_several_feeds()
        self._time_scale = _reference(table, "TIME") or "UTC"
        self._columns = [data_column, "FLAG"]
        if _SPECTRUM in columns and not _is_empty(table, _SPECTRUM):
            self._columns.append(_SPECTRUM)
        self._tiles = [open_tiles(table, name) for name in self._columns]

    def _open(self, path: Path) -> Any:
        path = path.absolute()
        needs_lock = any(path.glob("table.f*")) and not (path / "table.lock").exists()
        if needs_lock or re.search(r"\$|::", str(path)):
            # casacore would misread the name or create the lock file: give it a folder of links.
            mirror = Path(self._resources.enter_context(TemporaryDirectory()))
            for member in path.iterdir():
                (mirror / member.name).symlink_to(member)
            path = mirror
        try:
            table = tables.table(str(path), ack=False, lockoptions="usernoread")
        except RuntimeError as error:
            if "not registered" not in str(error) and "Shared library" not in str(error):
                raise
            raise InputError(
                "uses a storage manager that this casacore lacks "
                f"({str(error).splitlines()[0][:80]}); write a plain copy with DP3 or CASA's split"
            ) from error
        return self._resources.enter_context(table)

    def _subtable(self, name: str) -> Any:
        path = Path(self._table.getkeyword(name).removeprefix("Table: "))
        if not (path / "table.dat").exists():
            raise damaged(f"no {name} table")
        return self._open(path)

    def _read_antennas(self) -> dict[int, Antenna]:
        table = self._subtable("ANTENNA")
        columns = (table.getcol(name) for name in ("NAME", "POSITION", "DISH_DIAMETER"))
        antennas = [Antenna(*row) for row in zip(*columns, strict=True)]
        return number_antennas(range(len(antennas)), antennas)

    def _read_windows(self) -> dict[int, Window]:
        spectral, polarisation = self._subtable("SPECTRAL_WINDOW"), self._subtable("POLARIZATION")
        descriptions = self._subtable("DATA_DESCRIPTION")
        ids = (descriptions.getcol(name) for name in ("SPECTRAL_WINDOW_ID", "POLARIZATION_ID"))
        return {
            number: Window(
                spectral.getcell("CHAN_FREQ", int(window)),
                spectral.getcell("CHAN_WIDTH", int(window)),
                tuple(_HANDS.get(code) for code in polarisation.getcell("CORR_TYPE", int(setup))),
            )
            for number, (window, setup) in enumerate(zip(*ids, strict=True))
            if 0 <= window < spectral.nrows()
        }

    def _read_fields(self) -> dict[int, Field]:
        table = self._subtable("FIELD")
        uvw_in_icrs = _reference(self._table, "UVW") in ("J2000", "ICRS")
        fields = {}
        for row in range(table.nrows()):
            direction = table.getcell("PHASE_DIR", row).reshape(-1, 2)
            frame, equinox = _FRAMES.get(_reference(table, "PHASE_DIR", row), ("unknown", 2000))
            has_ephemeris = (
                "EPHEMERIS_ID" in table.colnames()
                and table.getcell("EPHEMERIS_ID", row) >= 0
                and any(Path(table.name()).glob("EPHEM*"))
            )
            if has_ephemeris or direction[1:].any():
                frame = "unknown"
            longitude, latitude = direction[0]
            fields[row] = Field(frame, longitude, latitude, equinox, uvw_in_icrs=uvw_in_icrs)
        return fields

    def _refuse_several_feeds(self) -> None:
        if self.header.n_rows and "FEED1" in self._table.colnames():
            stride = max(1, self.header.n_rows // 1000) | 1
            if len(np.unique(self._table.getcol("FEED1", rowincr=stride))) > 1:
                raise InputError("holds several beams (FEED1); split it into one file a beam")


def _reference(table: Any, column: str, row: int = 0) -> str:
    """The name of the frame of a column of measures, which may differ from row to row."""
    info = table.getcolkeywords(column).get("MEASINFO", {})
    if "VarRefCol" not in info:
        return str(info.get("Ref", ""))
    code = table.getcell(info["VarRefCol"], row)
    names = dict(zip(info.get("TabRefCodes", [0]), info.get("TabRefTypes", ["J2000"]), strict=True))
    return code if isinstance(code, str) else names.get(code, "")


def _is_empty(table: Any, column: str) -> bool:
    """Whether a tiled column was declared and never filled."""
    return table.getdminfo(column)["SPEC"].get("HYPERCUBES") == {}
