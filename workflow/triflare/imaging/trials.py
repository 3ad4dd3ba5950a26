"""The trials of an image search: spans of time, windows of the band, and dispersion measures."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_PARTS = 16  # of the band; the narrowest window is one part


class Window(NamedTuple):
    """Some neighbouring parts of the band, and how late a pulse arrives in each part."""

    first: int
    stop: int
    dm_index: int = 0  # of the whole band only


class Trial(NamedTuple):
    """A pulse. Steps are counted along the field, whatever lies between its scans."""

    start: int  # at the top of the band
    width: int
    window: Window

    @property
    def stop(self) -> int:
        return self.start + self.width


@dataclass(frozen=True)
class Band:
    """How the band is divided and swept."""

    edges: NDArray[np.int64]  # (part + 1,) sub-bands
    dms: NDArray[np.float64]  # (dm,) from 0 up, in pc / cm^3
    delays: NDArray[np.int64]  # (dm, part) in steps

    @classmethod
    def divide(cls, dms: NDArray[np.float64], delay_steps_per_dm: NDArray[np.float64]) -> "Band":
        """`delay_steps_per_dm` is (sub-band,)."""
        n_parts = min(MAX_PARTS, len(delay_steps_per_dm))
        edges = np.arange(n_parts + 1) * len(delay_steps_per_dm) // n_parts
        per_dm = np.add.reduceat(delay_steps_per_dm, edges[:-1]) / np.diff(edges)
        return cls(edges, dms, np.rint(np.outer(dms, per_dm)).astype(np.int64))

    @property
    def whole(self) -> Window:
        return Window(0, len(self.edges) - 1)

    @cached_property
    def narrow(self) -> list[Window]:
        """Windows of 1, 2, 4, ... parts, every half of their width."""
        n_parts = self.whole.stop
        widths = [2**octave for octave in range((n_parts - 1).bit_length())]
        starts = {w: {*range(0, n_parts - w, max(1, w // 2)), n_parts - w} for w in widths}
        return [Window(first, first + w) for w in widths for first in sorted(starts[w])]

    @property
    def dispersed(self) -> list[Window]:
        return [self.whole._replace(dm_index=index) for index in range(1, len(self.dms))]

    def subbands(self, window: Window) -> slice:
        return slice(self.edges[window.first], self.edges[window.stop])

    def sum_parts(self, values: NDArray) -> NDArray[np.float64]:
        """(..., part) from (..., sub-band)."""
        return np.add.reduceat(values, self.edges[:-1], axis=-1, dtype=float)

    def reach(self, trial: Trial) -> range:
        """The steps that a trial covers, in any part of the band."""
        delays = self.delays[trial.window.dm_index]
        return range(trial.start + delays.min(), trial.stop + delays.max())

    def mask(self, trial: Trial, steps: range) -> NDArray[np.bool_]:
        """(step, part) the cells of a trial."""
        parts, (first, stop, dm_index) = np.arange(self.whole.stop), trial.window
        at_top = np.array(steps)[:, None] - self.delays[dm_index]
        return (at_top >= trial.start) & (at_top < trial.stop) & (parts >= first) & (parts < stop)


def plan_spans(n_steps: int, widths: list[int], per_width: int) -> NDArray[np.int64]:
    """(span, 2) start and width: each width `per_width` times in its own length, and at the end."""
    spans = [
        (start, width)
        for width in widths
        for start in sorted(
            {*range(0, n_steps - width, max(1, width // per_width)), n_steps - width}
        )
    ]
    return np.array(spans, np.int64).reshape(-1, 2)


def plan_widths(widest: int, *, dense: bool) -> list[int]:
    """1, 2, 4, 8, ... and `widest` itself. Dense ones add 3, 6, 12, ..."""
    octaves = [2**octave for octave in range(widest.bit_length())]
    between = [width * 3 // 2 for width in octaves] if dense else []
    return sorted({width for width in (*octaves, *between, widest) if 1 <= width <= widest})


def span_variances(
    spans: NDArray[np.int64], weight: NDArray[np.float64], variance: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(span, ...) the variance of sum_on x - (W_on / W) sum x, from the (step, ...) weights and
    variances of independent x. Infinite where a span holds no data, or nearly all of them."""
    on_weight, on_variance = (sum_spans(spans, each) for each in (weight, variance))
    share = on_weight / np.maximum(weight.sum(axis=0), 1e-300)
    result = on_variance * (1 - 2 * share) + share**2 * variance.sum(axis=0)
    return np.where((share > 1e-9) & (share < 0.8) & (result > 0), result, np.inf)


def sum_spans(spans: NDArray[np.int64], values: NDArray) -> NDArray[np.float64]:
    running = np.cumulative_sum(values, axis=0, dtype=float, include_initial=True)
    return running[spans[:, 0] + spans[:, 1]] - running[spans[:, 0]]


def sum_windows(
    values: NDArray, windows: list[Window], delays: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(step, window) as `sum_window` gives each."""
    first, stop, dm_index = np.array(windows).T
    parts = np.arange(values.shape[1])[:, None]
    sums = values @ ((parts >= first) & (parts < stop)).astype(float)
    for index in np.flatnonzero(dm_index):
        sums[:, index] = sum_window(values, windows[index], delays)
    return sums


def sum_window(values: NDArray, window: Window, delays: NDArray[np.int64]) -> NDArray[np.float64]:
    """(step,) from (step, part): each part moved earlier by its delay, and added."""
    if not window.dm_index:
        return values[:, window.first : window.stop].sum(axis=1, dtype=float)
    total = np.zeros(len(values))
    for part, delay in enumerate(delays[window.dm_index]):
        total[: max(len(values) - delay, 0)] += values[delay:, part]
    return total
