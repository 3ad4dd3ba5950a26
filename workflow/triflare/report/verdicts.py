"""Read the user's verdicts.csv. Light to import, since a run checks the file before it starts."""

from pathlib import Path
from typing import NamedTuple

from triflare.core.errors import InputError
from triflare.core.sheets import END, find_table, is_filled, read_sheet_text, unguard_formula

VERDICTS = "verdicts.csv"
_NOTE_HEADINGS = ("note", "notes")


class Verdict(NamedTuple):
    verdict: str = ""
    note: str = ""


def read_verdicts(path: Path) -> dict[str, Verdict]:
    """By the candidate's name; none if there is no file. Other columns are passed over."""
    text = read_sheet_text(path, "list of verdicts") if path.exists() else ""
    if not text.strip():
        return {}
    if not (found := find_table(path, text, _is_header)):
        raise InputError(f"{path}: no header row with the columns `name` and `verdict`")
    (_, header), *rows = found[1]
    columns = _columns(header)
    verdicts: dict[str, Verdict] = {}
    for line, cells in rows:
        if not is_filled(cells) or _columns(cells) == columns:  # as when two files are joined
            continue
        name, verdict = _read_row(f"{path}, line {line}", columns, cells)
        if any(verdict) and verdicts.setdefault(name, verdict) != verdict:
            raise InputError(f"{path}, line {line}: {name} has another verdict above; keep one")
    return verdicts


def _columns(cells: list[str]) -> list[str]:
    names = [cell.strip().lstrip("\ufeff").lower() for cell in cells]
    return ["note" if name in _NOTE_HEADINGS else name for name in names]


def _is_header(cells: list[str]) -> bool:
    return {"name", "verdict"} <= set(_columns(cells))


def _read_row(place: str, columns: list[str], cells: list[str]) -> tuple[str, Verdict]:
    if END in cells[-1]:
        raise InputError(f"{place}: a quotation mark is never closed")
    if extra := "".join(cells[len(columns) :]).strip():
        raise InputError(f"{place}: {extra!r} is under no heading; put a note in quotation marks")
    row = dict(zip(columns, cells, strict=False))
    name, verdict, note = (
        unguard_formula(row.get(key, "").strip()) for key in ("name", "verdict", "note")
    )
    if verdict and not name:
        raise InputError(f"{place}: the verdict {verdict!r} has no name")
    return name, Verdict(verdict, note) if name else Verdict()
