"""How the library's kernels are compiled, and when they are compiled again.

Numba watches only a function's own file, yet builds in the constants and kernels that it imports.
These cache locators keep machine code where Numba's own do, but watch the imported files too.
"""

import ast
import itertools
import secrets
import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from numba import config, njit
from numba.core import bytecode, caching

_CONFIG_LOCK = Lock()
# Numba tells compiled functions apart by a count from 1 in each process. Two that were cached by
# different processes could then share a name, and one would read the other's constants.
bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function with Numba, without the GIL, and keep the machine code on disk."""
    settings: Any = config
    with _CONFIG_LOCK:
        others, settings.CACHE_LOCATOR_CLASSES = settings.CACHE_LOCATOR_CLASSES, _LOCATORS
        try:
            return njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        finally:
            settings.CACHE_LOCATOR_CLASSES = others


class _WatchImports:
    def __init__(self, function: Any, *location: Any) -> None:
        super().__init__(function, *location)  # type: ignore[call-arg]
        self._module = function.__module__

    def get_source_stamp(self) -> int:
        return _checksum(self._module)


class InChosenFolder(_WatchImports, caching.UserProvidedCacheLocator):
    """In NUMBA_CACHE_DIR, if that is set."""


class BesideSource(_WatchImports, caching.InTreeCacheLocator):
    """In the package, if that can be written to."""


class InUserCache(_WatchImports, caching.UserWideCacheLocator):
    """In the user's own cache folder."""


_LOCATORS = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (InChosenFolder, BesideSource, InUserCache)
)


@cache
def _checksum(name: str) -> int:
    """Of a module's source, and that of every module of its package that it imports in turn."""
    source = Path(str(sys.modules[name].__file__)).read_bytes()
    named = set()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            named |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            home = str(statement.module)
            named |= {home, *(f"{home}.{alias.name}" for alias in statement.names)}
    package = name.partition(".")[0] + "."
    imported = sorted(each for each in named if each.startswith(package) and each in sys.modules)
    return zlib.crc32(source + repr([_checksum(each) for each in imported]).encode())
