"""The tables that hold the rows of a casacore reference table or concatenation.

Such a table is a few kilobytes that name other tables. Its `table.dat` is read here directly,
since jobs are planned without importing casacore.
"""

import os
import re
from pathlib import Path

# The kind of table, then an object of the same name: its length, its name and its version.
_HEADER = re.compile(rb"(RefTable|ConcatTable).{8}\1.{4}", re.DOTALL)
_HEADER_BYTES = 128


def parent_tables(path: Path) -> list[Path]:
    """Every table that `path` draws rows from, at any remove. Empty for any other path."""
    found = {path.resolve(): path}
    pending = [path]
    while pending:
        table = pending.pop()
        for name in _read_names(table / "table.dat"):
            parent = _locate(name, table.absolute())
            if parent.resolve() not in found:
                found[parent.resolve()] = parent
                pending.append(parent)
    return list(found.values())[1:]


def _read_names(description: Path) -> list[str]:
    if not description.is_file():
        return []
    with description.open("rb") as file:
        header = _HEADER.search(file.read(_HEADER_BYTES))
        if not header:
            return []
        file.seek(header.end())
        count = int.from_bytes(file.read(4)) if header[1] == b"ConcatTable" else 1
        names: list[str] = []
        while len(names) < count and 0 < (length := int.from_bytes(file.read(4))) < 4096:
            names.append(os.fsdecode(file.read(length).partition(b"\0")[0]))
    return names


def _locate(name: str, table: Path) -> Path:
    """casacore writes ././x for a table inside, ./x for one beside and x/. for the one around."""
    if name.startswith("././"):
        return table / name
    if name.startswith("./"):
        return table.parent / name
    if name.endswith("/."):
        return Path(str(table).removesuffix(name.removesuffix("/.")))
    return Path(name)
