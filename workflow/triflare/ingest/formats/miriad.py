"""MIRIAD datasets, through pyuvdata."""

import re
from pathlib import Path

from pyuvdata import UVData

from triflare.core.errors import InputError
from triflare.ingest.formats.tiles import require_size
from triflare.ingest.formats.uvdata import UvdataReader, offline

_MIRIAD_NEEDS = {
    "inttime": "its integration time",
    "latitud": "the telescope's latitude",
    "longitu": "the telescope's longitude",
}


@offline()
def open_miriad(path: Path) -> UvdataReader:
    _require_whole_miriad(path)
    return UvdataReader(UVData.from_file(str(path), file_type="miriad", run_check=False))


def _require_whole_miriad(path: Path) -> None:
    """MIRIAD's library ends the process when it meets the end of a file too soon."""
    # The header lists items as a name of 15 bytes, a size, a type and a big-endian value.
    pattern = rb"(vislen|ncorr)\0.{8,9}(?:\x10\0\0\0\x08....(.{8})|\x08\0\0\0\x02(.{4}))"
    items = re.findall(pattern, (path / "header").read_bytes(), re.DOTALL)
    counts = {name.decode(): int.from_bytes(long or short) for name, long, short in items}
    variables = set((path / "vartable").read_bytes().split())
    if "vislen" not in counts or not {b"coord", b"time", b"baseline"} <= variables:
        raise InputError("truncated or damaged: its header or its vartable is incomplete")
    for variable, meaning in _MIRIAD_NEEDS.items():
        if variable.encode() not in variables:
            raise InputError(
                f"it does not state {meaning}; add the variable {variable} with MIRIAD's uvputhd"
            )
    require_size(path / "visdata", counts["vislen"] - 8)  # the last record is not padded
    if (path / "flags").exists():
        require_size(path / "flags", counts.get("ncorr", 0) // 31 * 4)
