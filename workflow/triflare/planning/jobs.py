"""Divide the search of a batch into jobs, from the sizes of its files alone."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from triflare.config.samples import SIMULATED, Observation
from triflare.ingest.fingerprint import Fingerprint, fingerprint
from triflare.planning.refusals import find_refusal, refusal_line
from triflare.planning.settings import JobSettings

GB_A_THREAD = 0.25  # in a batch, smaller inputs gain more from running side by side


@dataclass(frozen=True)
class Plan:
    """The jobs of one observation. Its files are looked at only on demand, because every job on a
    cluster reads the whole sample sheet again."""

    observation: Observation
    folder: Path  # of its products
    settings: JobSettings
    alone: bool  # in its batch

    @cached_property
    def fingerprints(self) -> tuple[Fingerprint, ...]:
        return tuple(fingerprint(path) for path in self.observation.paths if path != SIMULATED)

    @property
    def streams(self) -> bool:
        """If not, ingest holds the whole input in memory."""
        return all(file.streams for file in self.fingerprints)

    @property
    def size_gb(self) -> float:
        return sum(file.size_bytes for file in self.fingerprints) / 1e9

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

    def withdraw_if_refused(self) -> str | None:
        """If the observation was refused, say why and delete its products: the next run retries."""
        whole = map(self.product, ("triggers", "measure", "classify"))
        if (reason := find_refusal([*self.parts("ingest"), *self.parts("detect"), *whole])) is None:
            return None
        shutil.rmtree(self.folder)
        return refusal_line(self.observation.paths, reason)


def plan_jobs(
    observations: Sequence[Observation], products: Path, settings: JobSettings
) -> dict[str, Plan]:
    """The plan of each observation, by its slug."""
    alone = len(observations) == 1
    return {each.slug: Plan(each, products / each.slug, settings, alone) for each in observations}


def _count(wanted: float, most: int) -> int:
    return max(1, min(math.ceil(wanted), most))
