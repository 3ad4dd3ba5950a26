"""Write an observation in the format that its name asks for."""

from collections.abc import Iterable
from importlib import import_module
from os.path import lexists
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from triflare.core.errors import InputError
from triflare.core.kept import kept_names
from triflare.core.visibilities import Setup, Visibilities

FORMATS = ("ms", "uvfits", "uvh5")


def write_observation(path: str | Path, vis: Visibilities) -> None:
    write_blocks(path, vis.setup, [vis])


def write_blocks(path: str | Path, setup: Setup, blocks: Iterable[Visibilities]) -> None:
    """Write consecutive stretches of `setup`'s steps. The file is complete or absent.

    Whatever had the name before is kept as NAME.kept-N.SUFFIX: it may be real data.
    """
    path = Path(path)
    suffix = path.suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise InputError(f"{path}: the name must end in .ms, .uvfits or .uvh5")
    if not np.all(setup.phase_centre_rad == setup.phase_centre_rad[0]):
        raise InputError(f"{path}: only an observation that tracks one field can be written")
    # Each format's library is slow to import.
    write = getattr(import_module(f"{__package__}.{suffix}"), f"write_{suffix}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial.", dir=path.parent) as folder:
        scratch = Path(folder) / path.name
        write(scratch, setup, blocks)
        if lexists(path):
            path.rename(next(name for name in kept_names(path) if not lexists(name)))
        scratch.replace(path)
