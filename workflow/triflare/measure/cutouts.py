"""Cut each event's filtered visibilities out of the observation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.events import Event
from triflare.detect.plan import Block, plan_blocks, plan_levels
from triflare.detect.pyramid import FilteredNode, walk_pyramid
from triflare.detect.settings import DetectSettings
from triflare.filters.fit import unpack_strips

_BATCH_VALUES = 4_000_000  # visibilities cut out in one walk, which bounds the memory


@dataclass(frozen=True)
class Cutout:
    """An event's trial in the bands it was found in, weighted as the search weighted it."""

    event: Event
    filtered: NDArray[np.complex64]  # (event band, polarisation, baseline)
    steady: NDArray[np.complex64]  # as filtered: the mean over the trial's steps, over `noise`
    variance: NDArray[np.float32]  # as filtered
    gain: NDArray[np.float32]  # as filtered: one over the noise of a sample of weight 1
    noise: NDArray[np.float32]  # as filtered: that of a typical sample, in the data's unit; or 0

    @cached_property
    def node_of_band(self) -> NDArray[np.intp]:
        """(event band,) its node at the event's level, counted from 0."""
        nodes = np.flatnonzero(self.event.bands) >> self.event.level
        return np.unique(nodes, return_inverse=True)[1]

    def sum_nodes(self, values: NDArray) -> NDArray:
        """Add (event band, ...) up to (node, ...)."""
        if self.event.level == 0:
            return values
        nodes = range(self.node_of_band[-1] + 1)
        return np.array([values[self.node_of_band == node].sum(axis=0) for node in nodes])


def batch_events(
    setup: Setup, events: Sequence[Event], settings: DetectSettings
) -> Iterator[tuple[Block, list[Event]]]:
    """Group the events that one walk of one block serves."""
    by_width = defaultdict(list)
    for block in plan_blocks(setup, settings):
        for sweep in block.sweeps:
            by_width[sweep.time_filter.width].append((sweep.starts, block))
    groups = defaultdict(list)
    for event in events:
        block = next(block for starts, block in by_width[event.width] if event.start in starts)
        groups[block, event.dm].append(event)
    for (block, _), group in groups.items():
        sizes = [event.bands.sum() * setup.shape[1] * setup.shape[3] for event in group]
        batch_of_event = np.cumsum(sizes) // _BATCH_VALUES
        for batch in np.unique(batch_of_event):
            yield block, [group[index] for index in np.flatnonzero(batch_of_event == batch)]


def cut_out(
    source: VisibilitySource, block: Block, events: Sequence[Event], settings: DetectSettings
) -> list[Cutout]:
    """The cutouts of one batch from `batch_events`."""
    n_bands, n_polarisations, _, n_baselines = source.setup.shape
    widths = sorted({event.width for event in events})
    block = replace(block, sweeps=tuple(s for s in block.sweeps if s.time_filter.width in widths))
    levels = plan_levels(n_bands, settings)[: max(event.level for event in events) + 1]
    wanted = np.any([event.bands for event in events], axis=0)
    cutouts = []
    for event in events:
        shape = event.bands.sum(), n_polarisations, n_baselines
        cutouts.append(Cutout(event, *np.zeros((2, *shape), "c8"), *np.zeros((3, *shape), "f4")))

    for polarisation in range(n_polarisations):
        for filtered in walk_pyramid(source, block, polarisation, events[0].dm, levels, wanted):
            for cutout in cutouts:
                event, node = cutout.event, filtered.node
                if node.level <= event.level and event.bands[node.bands].any():
                    _take(cutout, polarisation, filtered, block, widths.index(event.width))
    return cutouts


def _take(
    cutout: Cutout, polarisation: int, filtered: FilteredNode, block: Block, sweep: int
) -> None:
    """Copy in a sub-band, or apply a wider node's weights to the sub-bands under it."""
    event, node, n_baselines = cutout.event, filtered.node, filtered.data.shape[1]
    first_row = event.bands[: node.first_band].sum()
    where = slice(first_row, first_row + event.bands[node.bands].sum()), polarisation
    if node.level:
        factors = filtered.factors[sweep].ravel()[:n_baselines]
        cutout.filtered[where] *= factors
        cutout.variance[where] *= factors
        return
    trial = block.edges[sweep] + block.sweeps[sweep].starts.index(event.start)
    planes = unpack_strips(filtered.strips, slice(trial, trial + 1), n_baselines)
    cutout.filtered[where], cutout.variance[where] = planes
    cutout.gain[where] = gain = filtered.gain.ravel()[:n_baselines]

    reach = replace(block.sweeps[sweep], starts=range(event.start, event.start + 1)).reach
    steps = slice(*np.maximum(np.subtract((reach.start, reach.stop), filtered.first_step), 0))
    data, weight = filtered.data[steps], filtered.weight[steps]
    per_sigma = gain * np.sqrt(weight.max(axis=0, initial=0))
    cutout.noise[where] = 1 / np.where(per_sigma > 0, per_sigma, np.inf)
    mean = (data * weight).sum(axis=0) / np.where(per_sigma > 0, weight.sum(axis=0), 1)
    cutout.steady[where] = mean * per_sigma
