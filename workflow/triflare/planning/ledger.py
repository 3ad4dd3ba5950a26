"""The ledger of a results folder: what triflare wrote there, and what it made each file from.

Every file has a small entry of its own, so that jobs on different machines never share one.
"""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

STATE = ".triflare"  # the folder, within the results, that holds the ledger and the locks
_CHUNK_BYTES = 1 << 20
_SIDE_EFFECTS = {"table.lock", ".snakemake_timestamp"}  # in a folder that is one output


@dataclass(frozen=True)
class Entry:
    digest: str  # of the contents
    changed_ns: int  # the file's ctime when the digest last held, which saves reading it again
    made_from: str = ""  # the stamp of its job's settings, code and inputs; "" if it must not last
    raw_data: str = ""  # the fingerprints of the observation behind it


@dataclass(frozen=True)
class Ledger:
    results: Path

    def entry(self, path: Path) -> Entry | None:
        try:
            return Entry(**json.loads(self._place(path).read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return None

    def record(self, path: Path, made_from: str = "", raw_data: str = "") -> None:
        changed_ns = path.lstat().st_ctime_ns
        self._write(path, Entry(digest_of(path), changed_ns, made_from, raw_data))

    def forget(self, path: Path) -> None:
        self._place(path).unlink(missing_ok=True)

    def is_intact(self, path: Path) -> bool:
        """Whether triflare wrote this file and nobody has changed it since."""
        if (entry := self.entry(path)) is None or not os.path.lexists(path):
            return False
        untouched = path.lstat().st_ctime_ns == entry.changed_ns and not path.is_dir()
        return untouched or digest_of(path) == entry.digest

    def accept_date(self, path: Path) -> None:
        """Note the date of a file that is known to be intact. Snakemake touches every output."""
        entry, changed_ns = self.entry(path), path.lstat().st_ctime_ns
        if entry and entry.changed_ns != changed_ns:
            self._write(path, replace(entry, changed_ns=changed_ns))

    def listed_in(self, folder: Path) -> list[Path]:
        """The files of a folder that have an entry, whether or not they still exist."""
        return [folder / place.stem for place in self._place(folder / "any").parent.glob("*.json")]

    def stamps(self, paths: Iterable[Path]) -> Mapping[str, str]:
        """What each of these files was made from, by name."""
        return {self.name(path): (self.entry(path) or Entry("", 0)).made_from for path in paths}

    def name(self, path: Path) -> str:
        return os.path.relpath(path, self.results)

    def _place(self, path: Path) -> Path:
        return _place_of_entry(self.results, path)

    def _write(self, path: Path, entry: Entry) -> None:
        """An entry that is cut short reads as none, which is safe."""
        place = self._place(path)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(json.dumps(asdict(entry)))


@cache
def _place_of_entry(results: Path, path: Path) -> Path:
    parts = Path(os.path.relpath(path, results)).parts
    name = "/".join("_up_" if part == ".." else part for part in parts)
    return results / STATE / "ledger" / f"{name}.json"


def digest_of(path: Path) -> str:
    """The size and CRC-32 of a file, of a link's text, or of all the names and files in a folder.

    It guards against accidents, and keeps up with a disk.
    """
    if path.is_symlink():
        return f"link-{zlib.crc32(os.fsencode(path.readlink())):08x}"
    if path.is_dir():
        members = sorted(each for each in path.iterdir() if each.name not in _SIDE_EFFECTS)
        listing = ascii([(each.name, digest_of(each)) for each in members])
        return f"folder-{zlib.crc32(listing.encode()):08x}"
    size = checksum = 0
    if path.is_file():
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return f"{size}-{checksum:08x}"
