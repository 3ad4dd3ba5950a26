"""Divide the search of a batch into jobs, from the sizes of its files alone."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triflare.config.samples import SIMULATED, Observation
from triflare.ingest.fingerprint import fingerprint
from triflare.plan.refusals import find_refusal, refusal_line
from triflare.plan.settings import JobSettings

GB_A_THREAD = 0.25  # in a batch, smaller inputs gain more from running side by side


@dataclass(frozen=True)
class Plan:
    """The jobs of one observation."""

    observation: Observation
    folder: Path  # of its products
    fingerprints: tuple[str, ...]  # change when an input does
    part_gb: float  # of input
    streams: bool  # if not, ingest holds the whole input in memory
    n_parts: int
    threads: int

    def parts(self, stage: str) -> list[Path]:
        return [self.folder / f"{stage}.{part}of{self.n_parts}.h5" for part in range(self.n_parts)]

    @property
    def classified(self) -> Path:
        return self.folder / "classify.h5"

    @property
    def localised(self) -> Path:
        return self.folder / "localise.h5"

    def withdraw_if_refused(self) -> str | None:
        """If the observation was refused, say why and delete its products: the next run retries."""
        products = [*self.parts("ingest"), *self.parts("detect"), self.classified, self.localised]
        if (reason := find_refusal(products)) is None:
            return None
        shutil.rmtree(self.folder)
        return refusal_line(self.observation.paths, reason)


def plan_jobs(
    observations: Sequence[Observation], products: Path, settings: JobSettings
) -> dict[str, Plan]:
    """The plan of each observation, by its slug."""
    alone = len(observations) == 1
    return {each.slug: _plan(each, products / each.slug, settings, alone) for each in observations}


def _plan(observation: Observation, folder: Path, settings: JobSettings, alone: bool) -> Plan:
    files = [fingerprint(path) for path in observation.paths if path != SIMULATED]
    size_gb = sum(file.size_bytes for file in files) / 1e9
    streams = all(file.streams for file in files)
    n_parts = _count(size_gb / settings.part_gb, settings.max_parts if streams else 1)
    part_gb = size_gb / n_parts
    threads = settings.max_threads if alone else _count(part_gb / GB_A_THREAD, settings.max_threads)
    digests = tuple(file.digest for file in files)
    return Plan(observation, folder, digests, part_gb, streams, n_parts, threads)


def _count(wanted: float, most: int) -> int:
    return max(1, min(math.ceil(wanted), most))
