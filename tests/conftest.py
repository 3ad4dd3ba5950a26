"""Real observations, which are not part of the repository."""

import os
import tarfile
from functools import cache
from pathlib import Path

import pytest

DEFAULT_FOLDER = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """A function from an observation's name to its path, unpacked if need be. Not to be changed."""
    folder = Path(os.environ.get("TRIFLARE_TEST_DATA", DEFAULT_FOLDER))

    @cache
    def find(name):
        if (folder / name).exists():
            return folder / name
        if not (folder / f"{name}.tar.gz").exists():
            pytest.skip(f"{name} is not in {folder}; set TRIFLARE_TEST_DATA to its folder")
        unpacked = tmp_path_factory.mktemp("real")
        with tarfile.open(folder / f"{name}.tar.gz") as archive:
            archive.extractall(unpacked, filter="data")
        (only,) = unpacked.iterdir()
        return only.rename(unpacked / name)

    return find
