"""How the library's kernels are compiled, and when they are compiled again."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function with Numba, without the GIL, and keep the machine code on disk."""
    compiled: Any = njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    # Numba watches only the function's own file, yet builds in the kernels that it calls.
    compiled._cache._cache_file._source_stamp = _checksum(function.__module__)
    return compiled


@cache
def _checksum(name: str) -> int:
    """Of a module's source, and that of each module of its package whose definitions it imports."""
    module, package = sys.modules[name], name.partition(".")[0]
    homes = {str(getattr(value, "__module__", "")) for value in vars(module).values()}
    imported = sorted(home for home in homes - {name} if home.startswith(f"{package}."))
    source = Path(str(module.__file__)).read_bytes()
    return zlib.crc32(source + repr([_checksum(home) for home in imported]).encode())
