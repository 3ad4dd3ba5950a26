"""The names under which a file is kept when triflare needs its place."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path


def kept_names(path: Path) -> Iterator[Path]:
    """NAME.kept-1.SUFFIX, NAME.kept-2.SUFFIX and so on, beside `path`."""
    return (path.with_name(f"{path.stem}.kept-{number}{path.suffix}") for number in count(1))
