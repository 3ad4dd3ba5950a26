"""Which format a path holds and which files belong to it, from content and not from suffix."""

import re
import sys
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from triflare.core.errors import InputError
from triflare.ingest.refusals import reading

if TYPE_CHECKING:
    from pyuvdata import UVData

Input: TypeAlias = "str | PathLike[str] | Iterable[str | PathLike[str]] | UVData"  # one observation

MEASUREMENT_SET, UVFITS, UVH5 = "Measurement Set", "UVFITS", "UVH5"
MIRIAD, MWA = "MIRIAD", "MWA correlator FITS"
UVDATA = "UVData"  # pyuvdata's object, in memory
_FORMATS = f"{MEASUREMENT_SET}, {UVFITS}, {UVH5}, {MIRIAD} or {MWA}"
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# The MWA's archive names its files, and their names carry the coarse channel.
_MWA_NAME = re.compile(r"(\d{10})(.*_(gpubox|ch)\d+_\d+\.fits|_\d+\.mwaf|\.metafits)")
# Other formats of visibilities: what each is, and how to get one that is read.
_FITS_IDI = "a FITS-IDI file; convert it with CASA's importfitsidi, or AIPS's FITLD and FITTP"
_SDM = "a Science Data Model (SDM or ASDM); convert it with CASA's importasdm"
_MIR = "SMA MIR data; convert them with pyuvdata: UVData.from_file(path).write_uvh5(new_path)"
_MSV4 = (
    "a Zarr store, as of a Measurement Set of version 4 (MSv4); give the version 2 Measurement "
    "Set that it was made from, or convert its SDM with CASA's importasdm"
)
_OTHER_FOLDERS = {"ASDM.xml": _SDM, "sch_read": _MIR, ".zgroup": _MSV4, "zarr.json": _MSV4}
_FITS_IDI_CARDS = re.compile(rb"EXTNAME = '(ARRAY_GEOMETRY|UV_DATA)|GCOUNT  = +0 ")


class Dataset(NamedTuple):
    """What one reader opens."""

    format: str
    path: Path  # as the user named it
    members: tuple[Path, ...] = ()  # an MWA observation's files
    in_memory: Any = None  # a UVData


def find_datasets(observation: Input) -> list[Dataset]:
    """The datasets that some paths name, each once. MWA files of one observation make one."""
    pyuvdata = sys.modules.get(
        "pyuvdata"
    )  # slow to import, and loaded if one of its objects exists
    if pyuvdata and isinstance(observation, pyuvdata.UVData):
        (name, *_) = observation.filename or [UVDATA]
        return [Dataset(UVDATA, Path(name), in_memory=observation)]
    paths = [observation] if isinstance(observation, str | PathLike) else list(observation)
    if not paths:
        raise InputError("no file given; an observation needs at least one")
    distinct = list({Path(path).resolve(): Path(path) for path in paths}.values())
    formats = {path: _identify(path) for path in distinct}
    datasets = [Dataset(found, path) for path, found in formats.items() if found != MWA]
    given = [path for path, found in formats.items() if found == MWA]
    files = sorted({file for path in given for file in mwa_files(path, given)})
    for obsid in sorted({file.name[:10] for file in files}):
        members = tuple(file for file in files if file.name.startswith(obsid))
        datasets.append(Dataset(MWA, given[0], members))
    return datasets


def mwa_files(path: Path, given: Sequence[Path] = ()) -> list[Path]:
    """The MWA files that `path` stands for, or none if it is something else.

    A folder or a lone metafits stands for all of them, and a data file for itself and
    the metafits.
    """
    if path.is_dir():
        return [file for file in path.iterdir() if _MWA_NAME.fullmatch(file.name)]
    if not _MWA_NAME.fullmatch(path.name):
        return []
    siblings = [file for file in mwa_files(path.parent) if file.name[:10] == path.name[:10]]
    if not any(file.suffix == ".fits" for file in given):
        return siblings
    return [path, *(file for file in siblings if file.suffix == ".metafits")]


def _identify(path: Path) -> str:
    with reading(path):
        if not path.exists():
            raise InputError("no such file or folder")
        return _recognise(path)


def _recognise(path: Path) -> str:
    if path.is_dir():
        if (path / "table.dat").exists():
            return MEASUREMENT_SET
        if (path / "visdata").exists():
            return MIRIAD
        for member, what in _OTHER_FOLDERS.items():
            if (path / member).exists():
                raise InputError(f"triflare does not read {what}")
    elif path.is_file():
        with path.open("rb") as file:
            start = file.read(1 << 16)
        if any(start.startswith(_HDF5_SIGNATURE, offset) for offset in (0, 512, 1024, 2048)):
            return UVH5
        if start.startswith(b"SIMPLE  =") and _FITS_IDI_CARDS.search(start):
            raise InputError(f"triflare does not read {_FITS_IDI}")
        if start.startswith(b"SIMPLE  =") and re.search(rb"NAXIS1  = +0 .*GROUPS  = +T", start):
            return UVFITS
    if mwa_files(path):
        return MWA
    raise InputError(f"not visibilities; expected a {_FORMATS}, unpacked")
