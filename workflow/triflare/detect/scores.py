"""A score for every trial in every group of the pyramid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.detect.settings import DetectSettings


@dataclass(frozen=True)
class Scores:
    """Scores are standard normal in noise, and NaN where nothing closes or nothing was tried.

    Groups are in the order of `list_levels`, and polarisations are already combined.
    """

    settings: DetectSettings
    filters: NDArray[np.int64]  # (trial, field of TimeFilter)
    start: NDArray[np.int64]  # (trial,) first step of the pulse, at the top of the band
    undispersed: NDArray[np.float32]  # (group, trial)
    dedispersed: NDArray[np.float32]  # (dm after the first, group of a coarse level, trial)

    @property
    def bin_steps(self) -> NDArray[np.int64]:
        """(trial,) steps, which are also those from one trial of the filter to the next."""
        return self.filters[:, 0]

    @property
    def flank_steps(self) -> NDArray[np.int64]:
        return self.bin_steps * self.filters[:, 2]

    @cached_property
    def width(self) -> NDArray[np.int64]:
        """(trial,) steps."""
        return self.bin_steps * self.filters[:, 1]


def merge_scores(parts: Sequence[Scores]) -> Scores:
    """Join the parts of one search, with the trials in order of width and then of time."""
    width = np.concatenate([part.width for part in parts])
    start = np.concatenate([part.start for part in parts])
    order = np.lexsort((start, width))
    return replace(
        parts[0],
        filters=np.concatenate([part.filters for part in parts])[order],
        start=start[order],
        undispersed=np.concatenate([part.undispersed for part in parts], axis=-1)[..., order],
        dedispersed=np.concatenate([part.dedispersed for part in parts], axis=-1)[..., order],
    )


def add_scores(
    scores: NDArray[np.float32], correlated: bool | NDArray[np.bool_] = False
) -> NDArray[np.float32]:
    """Combine n scores along the first axis into one, leaving NaN out.

    It is sum / sqrt(n), or sum / n where they may be fully `correlated`.
    """
    count = np.count_nonzero(~np.isnan(scores), axis=0).astype(np.float32)
    count = np.where(count > 0, count, np.nan)
    return np.nansum(scores, axis=0) / np.where(correlated, count, np.sqrt(count))
