"""What the experiments share: their rows of results, and the search."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, TypeVar
from zlib import crc32

import numpy as np

from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import Candidate
from triflare.core.visibilities import Visibilities
from triflare.evaluate.sensitivity.settings import SensitivitySettings
from triflare.imaging.settings import ImagingSettings
from triflare.ingest.settings import IngestSettings
from triflare.pipeline import search

T = TypeVar("T")


class Row(NamedTuple):
    case: str
    quantity: str
    value: float | np.floating
    n: int  # pulses or observations behind the value


@dataclass(frozen=True)
class Run:
    settings: SensitivitySettings
    seed: int = 0

    def repeat(
        self, name: str, count: int, trial: Callable[[np.random.Generator, int], T]
    ) -> list[T]:
        """Call trial(rng, number) `count` times at full size. Each name has its own random draws,
        and none shares those of training."""
        key, numbers = crc32(name.encode()), range(ceil(count * self.settings.size))
        return [trial(np.random.default_rng([self.seed, key, n]), n) for n in numbers]

    @property
    def imaging(self) -> ImagingSettings:
        return ImagingSettings(enabled=self.settings.imaging)

    def list_candidates(
        self, vis: Visibilities, max_false_alarms: float = 0.1
    ) -> tuple[Candidate, ...]:
        """The search, without pictures, of channels that are sub-bands already."""
        return search(
            vis,
            ingest=IngestSettings(subbands=len(vis.setup.freq_hz)),
            classify=ClassifySettings(max_false_alarms=max_false_alarms, max_pictures=0),
            imaging=self.imaging,
        ).candidates
