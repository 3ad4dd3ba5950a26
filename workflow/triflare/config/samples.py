"""The sample sheet: which files make up which observation."""

import csv
import hashlib
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from unicodedata import normalize

from triflare.core.errors import InputError

COLUMNS = {
    "observation": "A name. Rows that share one are searched together. If empty, the file's name.",
    "path": "A visibility file or folder, or <simulated> for the simulated observation.",
    "notes": "Free text, which the workflow ignores.",
}
DELIMITERS = "\t,;"
SIMULATED = Path("<simulated>")  # in place of a path: the observation that the workflow simulates


@dataclass(frozen=True)
class Observation:
    name: str
    paths: tuple[Path, ...]

    @property
    def slug(self) -> str:
        """The name as it is safe in a file name, a shell line and a Snakemake pattern."""
        safe = re.sub(r"^[.-]|[^A-Za-z0-9_.-]", "_", self.name)[:80]
        if safe == self.name:
            return safe
        return f"{safe}-{hashlib.sha256(os.fsencode(self.name)).hexdigest()[:8]}"


def group_observations(entries: Iterable[tuple[str, str]]) -> list[Observation]:
    """Group (name, path) pairs by name. Without a name, a file is an observation of its own."""
    unique = dict.fromkeys((normalize("NFC", name), _absolute(path)) for name, path in entries)
    taken = {name for name, _ in unique}
    default_names = _distinct_names([path for name, path in unique if not name], taken)
    groups: dict[str, list[Path]] = {}
    for name, path in unique:
        groups.setdefault(name or default_names[path], []).append(path)
    return [Observation(name, tuple(paths)) for name, paths in groups.items()]


def read_sample_sheet(sheet: Path) -> list[tuple[str, str]]:
    """The name and the path of each row."""
    try:
        text = sheet.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{sheet}: cannot read the sample sheet: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{sheet}: the sample sheet is not UTF-8; save it as CSV UTF-8") from error
    (_, header), *rows = _table(sheet, text)
    columns = [cell.lower() for cell in header]
    _check_columns(sheet, [column for column in columns if column])
    entries = [_entry(f"{sheet}, line {line}", columns, cells) for line, cells in rows]
    if not entries:
        raise InputError(f"{sheet}: the sample sheet lists no observation")
    return entries


def write_sample_sheet(sheet: Path, observations: Sequence[Observation]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(("path", "observation"))
    writer.writerows((path, each.name) for each in observations for path in each.paths)
    if undecoded := re.search(r"[^\t\n]*[\ud800-\udfff][^\t\n]*", text.getvalue()):
        raise InputError(f"{undecoded[0]!a}: the name is not UTF-8; rename the file or link to it")
    sheet.write_text(text.getvalue(), encoding="utf-8")


def _table(sheet: Path, text: str) -> list[tuple[int, list[str]]]:
    """Line numbers and cells from the header on. The header decides the delimiter."""
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith("#")]
        for index, (_, row) in enumerate(rows):
            if "path" in map(str.lower, row):
                return rows[index:]
    raise InputError(
        f"{sheet}: no header row with a `path` column; separate columns by tabs, commas or "
        "semicolons"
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
        if cell and not column:
            raise InputError(f"{place}: {cell!r} is under no column heading")
        row[column] = cell
    if not row["path"]:
        raise InputError(f"{place}: no path")
    return row.get("observation", ""), row["path"]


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
