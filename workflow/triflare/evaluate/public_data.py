"""A real, quiet observation that comes with the CASA data package."""

from importlib.util import find_spec
from pathlib import Path

from triflare.core.errors import InputError

VLA_BACKGROUND = "vla"


def background_path(name: str) -> Path:
    """The user's own file, or for `vla` 25 antennas of the VLA at 74 MHz."""
    if name != VLA_BACKGROUND:
        return Path(name).expanduser()
    package = find_spec("casadata")
    if not (package and package.origin):
        raise InputError("the `vla` background comes with casadata: pip install 'triflare[casa]'")
    return Path(package.origin).parent / "__data__" / "demo" / "3DDAT.fits"
