"""What it takes to repeat a run: its settings, with the seed, and the versions it ran on."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import yaml

from triflare.config.schema import to_plain
from triflare.core.version import __version__

PACKAGES = (
    "astropy casatools finufft h5py matplotlib numba numpy pyerfa python-casacore pyuvdata scipy "
    "snakemake torch"
)


def describe_run(settings: Mapping[str, Any]) -> dict[str, str]:
    """The text of two files, by name: a config that repeats the run, and pip constraints."""
    versions = [f"# Python {platform.python_version()}", f"triflare=={__version__}"]
    for package in PACKAGES.split():
        with suppress(PackageNotFoundError):
            versions.append(f"{package}=={version(package)}")
    return {
        "run_settings.yaml": yaml.safe_dump(to_plain(dict(settings)), sort_keys=False),
        "run_versions.txt": "\n".join(versions) + "\n",
    }
