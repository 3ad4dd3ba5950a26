"""Recognise triflare's files by their contents, where the ledger does not list them.

Release 0.1.0 kept no ledger, and a job that is killed never gets to write its entries.
"""

import base64
import csv
import html
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from triflare.planning.refusals import find_refusal

_LOG_START = re.compile(rb"\d{4}-\d\d-\d\d [\d:,]+ INFO \w+ on \d+ threads: ")
_VOTABLE = "{http://www.ivoa.net/xml/VOTable/v1.3}"


def is_log(path: Path) -> bool:
    return bool(_LOG_START.match(_read(path, 200)))


def is_product(path: Path) -> bool:
    if not _read(path, 8).startswith(b"\x89HDF"):
        return _read(path, 1) != b"" and find_refusal([path]) is not None
    import h5py  # here, because a run with a complete ledger needs no NumPy

    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return "triflare_product" in file.attrs
    return False


def holds_a_run(folder: Path) -> bool:
    return b"\ntriflare==" in _read(folder / "run_versions.txt", 200)


def is_unchanged_summary(path: Path) -> bool:
    """Whether another file of a search's summary vouches for this one.

    The two tables hold the same cells, and the report holds the pictures, settings and versions.
    """
    content = _read(path)
    if path.name in ("candidates.csv", "candidates.vot"):
        return _tables_agree(path.with_suffix(".csv"), path.with_suffix(".vot"))
    if path.parent.name == "candidate_pictures":
        return b'base64,%s"' % base64.b64encode(content) in _read(path.parents[1] / "report.html")
    page = _read(path.with_name("report.html")).decode(errors="replace")
    shown = re.search(rf"<summary>{re.escape(path.name)}</summary><pre>(.*?)</pre>", page, re.S)
    return shown is not None and html.unescape(shown[1]).encode() == content


def _tables_agree(table: Path, votable: Path) -> bool:
    with suppress(ElementTree.ParseError, UnicodeDecodeError, csv.Error):
        root = ElementTree.fromstring(_read(votable))
        rows = [[field.get("name") for field in root.iter(f"{_VOTABLE}FIELD")]]
        rows += [[cell.text or "" for cell in row] for row in root.iter(f"{_VOTABLE}TR")]
        return rows == list(csv.reader(_read(table).decode().splitlines()))
    return False


def _read(path: Path, n_bytes: int = -1) -> bytes:
    """The start of a plain file; nothing for a link, a folder or a file that is absent."""
    if path.is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(n_bytes)
