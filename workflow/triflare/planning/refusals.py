"""A note stands in for the products of an observation that is skipped.

It is passed from stage to stage like a product, so that the rest of a batch still gets its report.
A refusal is the input's fault. A failure is not: a bug, a full disk, a worker that was killed.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

MARK = b"triflare refused: "
FAILED = "triflare failed, through no known fault of the file: "  # starts the reason of a failure
SKIPPED_STATUS = 3  # the exit status of a run that had to skip an observation


def write_refusal(path: Path, reason: str) -> None:
    path.write_bytes(MARK + " ".join(reason.splitlines()).encode(errors="backslashreplace"))


def find_refusal(paths: Iterable[str | Path]) -> str | None:
    """The reason in the first of these products that is such a note."""
    for path in filter(Path.is_file, map(Path, paths)):
        with path.open("rb") as file:
            if file.read(len(MARK)) == MARK:
                return file.read().decode(errors="replace")
    return None


def refusal_line(paths: Sequence[Path], reason: str) -> str:
    """The reason, led by the observation's file unless it names one already."""
    return reason if any(str(path) in reason for path in paths) else f"{paths[0]}: {reason}"
