"""Measurement Sets, version 2."""

import math
import re
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from casacore import tables
from numpy.typing import NDArray

from triflare.core.errors import InputError
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.ingest.frames import Field, offset_direction, tai_minus_utc_s
from triflare.ingest.reader import (
    Antenna,
    Header,
    RawSamples,
    Rows,
    Window,
    clean_name,
    number_antennas,
)
from triflare.ingest.refusals import damaged
from triflare.ingest.settings import AUTOMATIC_COLUMN

_HANDS = dict(enumerate(("I", "Q", "U", "V", "RR", "RL", "LR", "LL", "XX", "XY", "YX", "YY"), 1))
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
_PROBED_ROWS = 61
_DECADES = 15  # from 1, within which a visibility lies in any unit
_PIECE_SAMPLES = 1 << 18  # read at once: they stay in cache
_ROW_COLUMNS = (
    *("TIME", "ANTENNA1", "ANTENNA2", "DATA_DESC_ID"),
    *("FIELD_ID", "SCAN_NUMBER", "STATE_ID", "FLAG_ROW", "UVW"),
)


class MeasurementSetReader:
    header: Header

    def __init__(self, path: Path, data_column: str, use_spectrum: bool = True) -> None:
        with ExitStack() as self._resources:
            self._open_all(path, data_column, use_spectrum)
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
        ahead_s += float(tai_minus_utc_s(self._table.getcell("TIME", 0) / SECONDS_PER_DAY))
        return rows._replace(time_s=rows.time_s - ahead_s)

    def read_samples(self, start: int, stop: int, window: int) -> Iterator[RawSamples]:
        shape = self.header.windows[window].shape
        size = min(stop - start, max(1, _PIECE_SAMPLES // math.prod(shape)))
        kinds = np.complex64, np.bool_, np.float32
        buffers: list[NDArray] = [np.empty((size, *shape), kind) for kind in kinds]
        for first, last, (has_data, has_spectrum) in self._runs_of_filled_cells(start, stop):
            for row in range(first, last, size):
                count = min(size, last - row)
                data, flags, weights = (buffer[:count] for buffer in buffers)
                if not has_data:
                    data[:], flags[:], weights[:] = 0, True, 0
                    yield RawSamples(data, flags, weights)
                    continue
                self._table.getcolnp(self._columns[0], data, row, count)
                self._table.getcolnp("FLAG", flags, row, count)
                if has_spectrum:
                    self._table.getcolnp(_SPECTRUM, weights, row, count)
                else:
                    weights = self._table.getcol("WEIGHT", row, count)[:, None]
                yield RawSamples(data, flags, weights)

    def close(self) -> None:
        self._resources.close()

    def _runs_of_filled_cells(self, start: int, stop: int) -> Iterator[tuple[int, int, NDArray]]:
        """Runs of rows, each with whether it has data and whether it has a weight spectrum.

        casacore ends the process if a range of rows that it reads has an empty cell in the middle.
        """
        filled = np.zeros((stop - start, 2), bool)
        for place, column in enumerate(self._columns):
            filled[:, place] = column in self._full_columns or [
                self._table.iscelldefined(column, row) for row in range(start, stop)
            ]
        changes = np.flatnonzero(np.diff(filled, axis=0).any(axis=1)) + 1
        for first, last in pairwise([0, *changes.tolist(), len(filled)]):
            yield start + first, start + last, filled[first]

    def _open_all(self, path: Path, data_column: str, use_spectrum: bool) -> None:
        self._table = table = self._open(path)
        columns = table.colnames()
        if not {*_ROW_COLUMNS, "FLAG", "WEIGHT"} <= set(columns):
            raise InputError("not visibilities: a CASA table, but not a Measurement Set")
        complex_columns = [name for name in columns if "complex" in table.coldatatype(name)]
        if data_column == AUTOMATIC_COLUMN:
            data_column = "CORRECTED_DATA" if _is_corrected(table) else "DATA"
        if data_column not in complex_columns:
            raise InputError(
                f"no column of visibilities named {data_column}; "
                f"it has {', '.join(complex_columns) or 'none'} (setting ingest.data_column)"
            )
        telescope = next(iter(self._subtable("OBSERVATION").getcol("TELESCOPE_NAME")), "")
        self.header = Header(
            telescope,
            self._read_antennas(),
            self._read_windows(),
            self._read_fields(self._read_beam_offsets() if telescope.upper() == "ASKAP" else {}),
            table.nrows(),
            uvw_reversed=True,  # against the definition, but as CASA writes them
            column=data_column,
            numbers_scans=True,
            unit=_unit(table, data_column),
            sums_hands="pyuvdata_polconv" in table.keywordnames()
            and table.getkeyword("pyuvdata_polconv") == "sum",
        )
        self._refuse_several_feeds()
        self._time_scale = _reference(table, "TIME") or "UTC"
        self._columns = [data_column] + [_SPECTRUM] * (use_spectrum and _SPECTRUM in columns)
        self._full_columns = [name for name in self._columns if _is_full(table, name)]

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

    def _read_fields(self, beam_offsets_rad: dict[int, NDArray]) -> dict[int, Field]:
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
            if row in beam_offsets_rad:
                longitude, latitude = offset_direction(longitude, latitude, beam_offsets_rad[row])
            name = clean_name(table.getcell("NAME", row))
            fields[row] = Field(frame, longitude, latitude, equinox, True, uvw_in_icrs, name)
        return fields

    def _read_beam_offsets(self) -> dict[int, NDArray]:
        """For each field, how far east and north of PHASE_DIR this file's beam is phased.

        ASKAP writes the centre of its whole footprint into FIELD. FixMS moves the offsets there
        and zeroes them here, so a file reads the same before and after it.
        """
        main, feeds = self._table, self._subtable("FEED")
        if not (main.nrows() and feeds.nrows()):
            return {}
        rows = np.flatnonzero(feeds.getcol("FEED_ID") == main.getcell("FEED1", 0))
        if not len(rows):
            return {}
        offsets_rad = np.array([feeds.getcell("BEAM_OFFSET", row)[0] for row in rows]) * [-1, 1]
        if (offsets_rad == offsets_rad[0]).all():
            return dict.fromkeys(range(self._subtable("FIELD").nrows()), offsets_rad[0])
        middle_s, length_s = feeds.getcol("TIME")[rows], feeds.getcol("INTERVAL")[rows]
        fields, first_rows = np.unique(main.getcol("FIELD_ID"), return_index=True)
        return {
            field: offsets_rad[np.argmin(abs(main.getcell("TIME", row) - middle_s) - length_s / 2)]
            for field, row in zip(fields.tolist(), first_rows.tolist(), strict=True)
        }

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


def _unit(table: Any, column: str) -> str:
    keywords = table.getcolkeywords(column)
    return "".join(np.ravel(keywords.get("QuantumUnits", keywords.get("UNIT", ""))))


def _is_full(table: Any, column: str) -> bool:
    """Whether a column's description or its tiles show that no cell is empty."""
    cubes = table.getdminfo(column)["SPEC"].get("HYPERCUBES", {}).values()
    n_tiled = sum(cube["CubeShape"][-1] for cube in cubes)
    is_plain = table.partnames() == [table.name()]
    return not table.isvarcol(column) or (is_plain and n_tiled == table.nrows())


@np.errstate(all="ignore")
def _is_corrected(table: Any) -> bool:
    """Whether CORRECTED_DATA is filled, judged by unflagged cross-correlations from all over.

    A column that was added and never written holds empty cells, zeros, or stray bytes.
    """
    if "CORRECTED_DATA" not in (columns := table.colnames()) or "DATA" not in columns:
        return "CORRECTED_DATA" in columns
    is_filled = []
    for row in np.linspace(0, table.nrows() - 1, min(_PROBED_ROWS, table.nrows()), dtype=int):
        first, second, is_flagged = (
            table.getcell(name, row) for name in ("ANTENNA1", "ANTENNA2", "FLAG_ROW")
        )
        if first == second or is_flagged or not table.iscelldefined("DATA", row):
            continue
        raw = table.getcell("DATA", row)
        has_cell = table.iscelldefined("CORRECTED_DATA", row)
        corrected = table.getcell("CORRECTED_DATA", row) if has_cell else np.zeros_like(raw)
        valid = ~table.getcell("FLAG", row) & np.isfinite(raw) & ((raw != 0) | (corrected != 0))
        if valid.any():
            is_plausible = abs(np.log10(abs(corrected[valid]))) < _DECADES
            is_filled.append(is_plausible.mean() > 0.8)
    return sum(is_filled) > 0.9 * len(is_filled)
