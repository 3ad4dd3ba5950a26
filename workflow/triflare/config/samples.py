"""The sample sheet: which files make up which observation."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from unicodedata import normalize

from triflare.core.errors import InputError
from triflare.core.sheets import END, find_table, is_filled, read_sheet_text
from triflare.ingest.parent_tables import parent_tables

COLUMNS = {
    "observation": "A name. Rows that share one are searched together. If empty, the file's name.",
    "path": "A visibility file or folder, or <simulated> for the simulated observation.",
    "notes": "Free text, which the workflow ignores.",
}
SIMULATED = Path("<simulated>")  # in place of a path: the observation that the workflow simulates


@dataclass(frozen=True)
class ObservationFiles:
    name: str
    paths: tuple[Path, ...]

    @property
    def slug(self) -> str:
        """The name as it is safe in a file name, a shell line and a Snakemake pattern."""
        safe = re.sub(r"^[.-]|[^A-Za-z0-9_.-]", "_", self.name)[:80]
        if safe == self.name:
            return safe
        return f"{safe}-{hashlib.sha256(os.fsencode(self.name)).hexdigest()[:8]}"


def group_observations(entries: Iterable[tuple[str, str]]) -> list[ObservationFiles]:
    """Group (name, path) pairs by name. Without a name, a file is an observation of its own."""
    unique = dict.fromkeys((normalize("NFC", name), _absolute(path)) for name, path in entries)
    taken = {name for name, _ in unique}
    default_names = _distinct_names([path for name, path in unique if not name], taken)
    groups: dict[str, list[Path]] = {}
    for name, path in unique:
        groups.setdefault(name or default_names[path], []).append(path)
    return [ObservationFiles(name, tuple(paths)) for name, paths in groups.items()]


def input_paths(observations: Sequence[ObservationFiles]) -> list[Path]:
    """All that a search of these reads: their own paths, and the tables that they refer to."""
    paths = [path for each in observations for path in each.paths if path != SIMULATED]
    return [*paths, *(parent for path in paths for parent in parent_tables(path))]


def read_sample_sheet(sheet: Path) -> list[tuple[str, str]]:
    """The name and the path of each row."""
    (_, header), *rows = _table(sheet, read_sheet_text(sheet, "sample sheet"))
    columns = [cell.strip().lower() for cell in header]
    _check_columns(sheet, [column for column in columns if column])
    entries = [_entry(f"{sheet}, line {line}", columns, cells) for line, cells in rows]
    if not entries:
        raise InputError(f"{sheet}: the sample sheet lists no observation")
    return entries


def read_observations(path: Path) -> list[ObservationFiles]:
    """From a sample sheet, or from the JSON of `write_observations`."""
    if path.parent.name != ".triflare" or path.suffix != ".json":
        return group_observations(read_sample_sheet(path))
    stored = json.loads(path.read_bytes())
    return [ObservationFiles(name, tuple(map(Path, paths))) for name, paths in stored.items()]


def write_observations(path: Path, observations: Sequence[ObservationFiles]) -> None:
    """Hand the command's observations to the workflow. Unlike a sheet, JSON keeps every space."""
    stored = {each.name: [str(file) for file in each.paths] for each in observations}
    for text in chain(*stored.values(), stored):
        if re.search(r"[\ud800-\udfff]", text):
            raise InputError(f"{text!a}: the name is not UTF-8; rename the file or link to it")
    path.write_text(json.dumps(stored))


def _table(sheet: Path, text: str) -> list[tuple[int, list[str]]]:
    """Line numbers and cells from the header on. The header decides the delimiter."""
    if not (found := find_table(sheet, text, _is_header)):
        raise InputError(
            f"{sheet}: no header row with a `path` column; separate columns by tabs, commas or "
            "semicolons, and close every quotation mark"
        )
    delimiter, rows = found[0], list(found[1])
    for line, row in rows:
        _check_quotes(f"{sheet}, line {line}", row, rows[0][1], delimiter)
    return [(line, row) for line, row in rows if is_filled(row)]


def _is_header(row: list[str]) -> bool:
    return is_filled(row) and "path" in (cell.strip().lower() for cell in row)


def _check_quotes(place: str, row: list[str], header: list[str], delimiter: str) -> None:
    """A note may run over several lines, unless they could be rows that a stray quote took in."""
    for index, cell in enumerate(row):
        lines = cell.split("\n")
        if len(lines) == 1:
            continue
        headings = [heading.strip().lower() for heading in header]
        n_needed = max(headings.index("path"), index, 1)  # delimiters, in a row up to this cell
        is_note = headings[index : index + 1] == ["notes"]
        others = lines[1:] if index else lines[:-1]
        if not is_note or END in cell or any(n.count(delimiter) >= n_needed for n in others):
            raise InputError(
                f'{place}: the " before {lines[0][:30]!r} is not closed on its line, and would '
                "take in the next rows; close it or remove it"
            )


def _check_columns(sheet: Path, columns: list[str]) -> None:
    for column, count in Counter(columns).items():
        if column not in COLUMNS:
            raise InputError(f"{sheet}: unknown column {column!r}; allowed: {', '.join(COLUMNS)}")
        if count > 1:
            raise InputError(f"{sheet}: the column {column!r} stands {count} times")


def _entry(place: str, columns: list[str], cells: list[str]) -> tuple[str, str]:
    row = {}
    for column, cell in zip_longest(columns, cells, fillvalue=""):
        if cell.strip() and not column:
            raise InputError(f"{place}: {cell!r} is under no column heading")
        row[column] = cell
    return row.get("observation", "").strip(), _unpadded(place, row["path"])


def _unpadded(place: str, path: str) -> str:
    """Spaces around a path are padding, unless a file has them in its name."""
    bare = path.strip()
    if not bare:
        raise InputError(f"{place}: no path")
    if bare == path or not os.path.lexists(_absolute(path)):
        return bare
    if os.path.lexists(_absolute(bare)):
        raise InputError(
            f"{place}: both {path!r} and {bare!r} exist; remove the space, or rename the first"
        )
    return path


def _absolute(text: str) -> Path:
    """The path in full. A link keeps its own name."""
    path = Path(os.path.expanduser(text))  # noqa: PTH111  (leaves an unknown user as it is)
    if path == SIMULATED:
        return path
    return path.parent.resolve() / path.name if path.name not in ("", "..") else path.resolve()


def _distinct_names(paths: list[Path], taken: set[str]) -> dict[Path, str]:
    """Each file's name, with as many of its folders as tell it from the others."""
    names: dict[Path, str] = {}
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        tails = {path: str(Path(*path.parts[-depth:])) for path in paths}
        counts = Counter([*tails.values(), *taken])
        names = {path: tail for path, tail in tails.items() if counts[tail] == 1} | names
    return {path: names.get(path, str(path)) for path in paths}
