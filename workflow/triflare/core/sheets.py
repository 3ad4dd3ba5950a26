"""Tables of text, as people and spreadsheets save them."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path

from triflare.core.errors import InputError

DELIMITERS = "\t,;"
END = "\ue000"  # of a sheet: a private-use character
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MOST_ROWS_ABOVE = 2000  # a header
Line = tuple[int, list[str]]  # the line on which a row starts, and its cells


def read_sheet_text(sheet: Path, noun: str) -> str:
    try:
        return sheet.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{sheet}: cannot read the {noun}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{sheet}: the {noun} is not UTF-8; save it as CSV UTF-8") from error


def find_table(
    sheet: Path, text: str, is_header: Callable[[list[str]], bool], delimiters: str = DELIMITERS
) -> tuple[str, Iterator[Line]] | None:
    """The first delimiter that gives a header, and the rows from that header on."""
    for delimiter in delimiters:
        rows = _rows(sheet, text, delimiter)
        for line, cells in islice(rows, _MOST_ROWS_ABOVE):
            if is_header(cells):
                return delimiter, chain([(line, cells)], rows)
    return None


def is_filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row) and not row[0].startswith("#")


def guard_formula(text: str) -> str:
    """A spreadsheet would run a name such as =cmd.ms as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text == guard_formula(text[1:]) else text


def _rows(sheet: Path, text: str, delimiter: str) -> Iterator[Line]:
    """A quote that is still open at the end leaves END in its cell."""
    reader = csv.reader(io.StringIO(f"{text}\n{END}"), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            if row != [END]:
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{sheet}, line {line}: {error}; is a quotation mark open?") from error
