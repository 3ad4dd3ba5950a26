"""A cheap stamp of an observation on disk, for planning jobs before any header is read."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from triflare.ingest.files import mwa_files
from triflare.ingest.parent_tables import parent_tables

# Reading touches lock files, and the other subtables do not affect a search.
_IGNORED_FILE = "table.lock"
_SUBTABLES = {
    "ANTENNA",
    "DATA_DESCRIPTION",
    "FEED",
    "FIELD",
    "OBSERVATION",
    "POLARIZATION",
    "SPECTRAL_WINDOW",
}


class Fingerprint(NamedTuple):
    digest: str  # changes with the size or date of any file that matters
    size_bytes: int
    streams: bool  # False for a format that is read whole: one part, and memory by its size


def fingerprint(path: str | Path) -> Fingerprint:
    """Never raises: a path that is missing or unreadable has size 0.

    A reference table or a concatenation counts together with the tables that hold its rows.
    """
    path = Path(path)
    try:
        mwa = mwa_files(path, [path])
        tables = [path, *parent_tables(path)]
        files = sorted(map(str, mwa)) or [file for own in tables for file in _list_files(own)]
        stamps = [(Path(file).name, os.stat(file)) for file in files]  # noqa: PTH116
        streams = not (mwa or (path / "visdata").exists())
    except OSError:
        return Fingerprint("", 0, True)
    text = ascii([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stamps])
    digest = hashlib.sha256(text.encode()).hexdigest()[:16]
    return Fingerprint(digest, sum(stat.st_size for _, stat in stamps), streams)


def _list_files(path: Path) -> list[str]:
    if not path.is_dir():
        return [str(path)]
    files = []
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if entry.is_file():
            files += [entry.path] * (entry.name != _IGNORED_FILE)
        elif entry.name in _SUBTABLES:
            files += _list_files(Path(entry.path))
    return files
