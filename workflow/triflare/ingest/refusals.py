"""Tell what is wrong with an input from what is wrong with the program or the machine."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

from triflare.core.errors import InputError

_DAMAGED = "truncated or damaged"
# The libraries that parse files, and what it means when one of them objects.
_PARSERS = {
    "pyuvdata": "pyuvdata cannot read it",
    "astropy.io.fits": _DAMAGED,
    "casacore": _DAMAGED,
    "h5py": _DAMAGED,
}
_BUGS = (AttributeError, ImportError, MemoryError, NameError, TypeError)
_OF_THE_PATH = {errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG, errno.ENOENT, errno.ENOTDIR}
# casacore and HDF5 pass on a failure of the machine as text.
_OF_THE_MACHINE = (
    *("bad_alloc", "allocate memory", "memory allocation failed", "No space left"),
    *("quota exceeded", "Too many open files", "Input/output error", "Stale file handle"),
)


def damaged(cause: str) -> InputError:
    return InputError(f"{_DAMAGED} ({cause})")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Raise the faults of an input as an InputError of one line that names it.

    Those are the readers' own refusals, and what a library objects to as it parses the file.
    Anything else, such as a bug, a full disk or a lack of memory, passes unchanged.
    """
    try:
        yield
    except Exception as error:
        if cause := _fault_of_input(error):
            raise InputError(f"{path}: {cause}") from error
        raise


def _fault_of_input(error: Exception) -> str | None:
    text = " ".join(str(error).split())
    if isinstance(error, InputError):
        return text
    if isinstance(error, _BUGS) or any(words in text for words in _OF_THE_MACHINE):
        return None
    if isinstance(error, OSError) and error.errno in _OF_THE_PATH and error.filename:
        return f"cannot open {Path(error.filename).name} ({error.strerror})"
    for frame, _ in walk_tb(error.__traceback__):
        for library, meaning in _PARSERS.items():
            if frame.f_globals.get("__name__", "").startswith(library):
                return f"{meaning} ({text[:200]})"
    return None
