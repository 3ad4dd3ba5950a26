"""Divide the search of a batch into jobs, from the sizes of its files alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from triflare.config.samples import SIMULATED, ObservationFiles
from triflare.core.errors import InputError
from triflare.ingest.fingerprint import Fingerprint, fingerprint
from triflare.planning.settings import JobSettings

GB_A_THREAD = 0.25  # in a batch, smaller inputs gain more from running side by side
REPLACED = "it was changed or replaced during the run; search it again once it is complete"


@dataclass(frozen=True)
class ObservationJobs:
    """The jobs of one observation. Its files are looked at only on demand, because every job on a
    cluster reads the whole sample sheet again."""

    observation: ObservationFiles
    folder: Path  # of its products
    settings: JobSettings
    alone: bool  # in its batch

    @cached_property
    def fingerprints(self) -> dict[str, Fingerprint]:
        """By path."""
        paths = (path for path in self.observation.paths if path != SIMULATED)
        return {str(path): fingerprint(path) for path in paths}

    @property
    def streams(self) -> bool:
        """If not, ingest holds the whole input in memory."""
        return all(file.streams for file in self.fingerprints.values())

    @property
    def size_gb(self) -> float:
        return sum(file.size_bytes for file in self.fingerprints.values()) / 1e9

    @property
    def n_parts(self) -> int:
        most = self.settings.max_parts if self.streams else 1
        return _count(self.size_gb / self.settings.part_gb, most)

    @property
    def part_gb(self) -> float:
        return self.size_gb / self.n_parts

    @property
    def threads(self) -> int:
        most = self.settings.max_threads
        return most if self.alone else _count(self.part_gb / GB_A_THREAD, most)

    def parts(self, stage: str) -> list[Path]:
        n_parts = self.n_parts
        return [self.folder / f"{stage}.{part}of{n_parts}.h5" for part in range(n_parts)]

    def product(self, stage: str) -> Path:
        return self.folder / f"{stage}.h5"


def divide_into_jobs(
    observations: Sequence[ObservationFiles], products: Path, settings: JobSettings
) -> dict[str, ObservationJobs]:
    """The jobs of each observation, by its slug."""
    alone = len(observations) == 1
    return {
        each.slug: ObservationJobs(each, products / each.slug, settings, alone)
        for each in observations
    }


@contextmanager
def unchanged(fingerprints: Mapping[str, Fingerprint]) -> Iterator[None]:
    """Refuse files that are not as the run found them, before the block or after it."""

    def check() -> None:
        for path, planned in fingerprints.items():
            if fingerprint(path) != planned:
                raise InputError(f"{path}: {REPLACED}")

    check()
    try:
        yield
    finally:
        check()  # a change also explains any error of reading


def _count(wanted: float, most: int) -> int:
    return max(1, min(math.ceil(wanted), most))
