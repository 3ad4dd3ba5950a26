"""Read a catalogue of names and positions from CSV, VOTable or FITS."""

import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.angles import POSITION_ADVICE, read_angle_deg
from triflare.core.errors import InputError
from triflare.core.sheets import DELIMITERS, END, find_table, is_filled, read_sheet_text
from triflare.sources.columns import Heading, choose_columns

_FITS_STARTS = (b"SIMPLE  =", b"\x1f\x8b")  # plain, and compressed with gzip
_WANTED = "columns of name, RA and Dec, with headings such as `name`, `ra` and `dec`"
_Rows = Iterable[tuple[str, Sequence[str]]]  # where each stands, and its name, RA and Dec


class Catalogue(NamedTuple):
    names: list[str]
    ra_deg: NDArray[np.float64]  # (entry,) ICRS
    dec_deg: NDArray[np.float64]


def read_catalogue(path: str | Path) -> Catalogue:
    """The format is told from the content. An entry without a position is passed over."""
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            start = file.read(2000)
    except OSError as error:
        raise InputError(f"{path}: cannot read the catalogue: {error.strerror}") from error
    if start.startswith(_FITS_STARTS):
        headings, rows = _read_with_astropy(path, "fits")
    elif b"<VOTABLE" in start:
        headings, rows = _read_with_astropy(path, "votable")
    elif start.startswith(b"# %ECSV"):
        headings, rows = _read_with_astropy(path, "ascii.ecsv")
    else:
        headings, rows = _read_text(path)
    ra_scale, dec_scale = (heading.unit_deg for heading in headings)
    names, positions = [], []
    for place, (name, ra, dec) in rows:
        try:
            ra_deg, dec_deg = read_angle_deg(ra, ra_scale, 15), read_angle_deg(dec, dec_scale, 1)
        except ValueError:
            ra_deg = dec_deg = np.inf
        if abs(ra_deg) > 360 or abs(dec_deg) > 90:
            raise InputError(
                f"{path}, {place}: RA {ra!r} and Dec {dec!r} are no position; {POSITION_ADVICE}"
            )
        if np.isfinite(ra_deg + dec_deg):
            names.append(" ".join(name.split()) or f"{path.name}, {place}")
            positions.append((ra_deg, dec_deg))
    if not names:
        raise InputError(f"{path}: the catalogue lists no position")
    return Catalogue(names, *np.transpose(positions))


def _read_text(path: Path) -> tuple[list[Heading], _Rows]:
    text, delimiters = read_sheet_text(path, "catalogue"), DELIMITERS + "| "
    found = find_table(path, text, lambda row: is_filled(row) and _is_header(row), delimiters)
    found = found or find_table(path, text, _is_header, delimiters)  # a header may be a comment
    if not found:
        raise InputError(f"{path}: no header row with {_WANTED}")
    delimiter, lines = found
    _, header = next(lines)
    is_spaced = delimiter == " "
    headings = [Heading(cell) for cell in header if not is_spaced or cell.strip("#")]
    chosen = choose_columns(headings)
    assert chosen

    def pick(line: int, cells: list[str]) -> tuple[str, list[str]]:
        n_cells = max(place for place, cell in enumerate(cells, 1) if cell.strip())
        if END in cells[-1] or n_cells > len(headings) or (is_spaced and n_cells < len(headings)):
            raise InputError(f"{path}, line {line}: its cells do not fit the headings")
        return f"line {line}", [cells[i] if 0 <= i < len(cells) else "" for i in chosen]

    rows = (pick(line, cells) for line, cells in lines if is_filled(cells) and cells != header)
    ra, dec = (headings[index] for index in chosen[1:])
    for place, cells in rows:
        if re.search(r"\d", cells[1] + cells[2]):
            return [ra, dec], chain([(place, cells)], rows)
        # Units and a rule may stand between the header and the first entry.
        ra, dec = ra._replace(unit=ra.unit or cells[1]), dec._replace(unit=dec.unit or cells[2])
    return [ra, dec], []


def _is_header(cells: list[str]) -> bool:
    return choose_columns([Heading(cell) for cell in cells]) is not None


def _read_with_astropy(path: Path, format_: str) -> tuple[list[Heading], _Rows]:
    from astropy.table import Table

    options = {"use_names_over_ids": True} if format_ == "votable" else {}
    try:
        with warnings.catch_warnings(action="ignore"):  # it remarks on most real tables
            table = Table.read(path, format=format_, **options)
    except Exception as error:  # its parsers raise many kinds
        raise InputError(f"{path}: cannot read one table from it ({error})") from error
    headings = [
        Heading(column.name, str(column.unit or ""), str(column.meta.get("ucd", "")))
        for column in table.itercols()
    ]
    if not (chosen := choose_columns(headings)):
        raise InputError(f"{path}: needs {_WANTED}; it has {', '.join(table.colnames):.200}")
    columns = [table.columns[i].tolist() if i >= 0 else [""] * len(table) for i in chosen]
    rows = enumerate(zip(*(map(_text, column) for column in columns), strict=True), 1)
    return [headings[i] for i in chosen[1:]], ((f"row {row}", cells) for row, cells in rows)


def _text(cell: object) -> str:
    return (
        cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) * (cell is not None)
    )
