"""Cut each trigger's filtered visibilities out of the observation."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.cleaning import before_round
from triflare.detect.pyramid import FilteredGroup, walk_pyramid
from triflare.detect.settings import DetectSettings
from triflare.detect.trials import Block, list_blocks, list_levels
from triflare.detect.triggers import Detections, Trigger

_BATCH_VALUES = 4_000_000  # visibilities cut out in one walk, which bounds the memory
_CALM = 1.5  # times the lower quartile of the power; a long pulse is no steady sky


@dataclass(frozen=True)
class Cutout:
    """A trigger's trial in the bands it was found in, weighted as the search weighted it."""

    trigger: Trigger
    source: VisibilitySource  # without the brighter events that were taken out before it was found
    filtered: NDArray[np.complex64]  # (trigger's band, polarisation, baseline) in noise units
    steady: NDArray[np.complex64]  # as filtered: the mean of the calm steps read, over `noise`
    variance: NDArray[np.float32]  # as filtered: its expected |value|^2 without the event
    inverse_rms: NDArray[np.float32]  # as filtered: one over the noise of a sample of weight 1
    noise: NDArray[np.float32]  # as filtered: that of a typical sample, in the data's unit; or 0

    @cached_property
    def group_of_band(self) -> NDArray[np.intp]:
        """(trigger's band,) its group at the trigger's level, counted from 0."""
        groups = np.flatnonzero(self.trigger.bands) >> self.trigger.level
        return np.unique(groups, return_inverse=True)[1]

    def sum_groups(self, values: NDArray) -> NDArray:
        """Add (trigger's band, ...) up to (group, ...)."""
        if self.trigger.level == 0:
            return values
        groups = range(self.group_of_band[-1] + 1)
        return np.array([values[self.group_of_band == group].sum(axis=0) for group in groups])


def cut_out_triggers(
    source: VisibilitySource, triggers: Sequence[Trigger], detections: Detections, threads: int
) -> Iterator[dict[int, Cutout]]:
    """Batches of cutouts, each by its trigger's index. Only a batch a thread is cut at a time.

    Neither the batches nor their order depend on `threads`.
    """

    def cut_out(batch: tuple[Block, list[int]]) -> dict[int, Cutout]:
        block, indices = batch
        chosen = [triggers[index] for index in indices]
        cleaned = before_round(source, detections.taken_in_round, chosen[0].round)
        cutouts = _cut_out(cleaned, block, chosen, detections.settings)
        return dict(zip(indices, cutouts, strict=True))

    batches = _batch(source.setup, triggers, detections.settings)
    with ThreadPoolExecutor(threads) as pool:
        while next_batches := list(islice(batches, threads)):
            yield from pool.map(cut_out, next_batches)


def _batch(
    setup: Setup, triggers: Sequence[Trigger], settings: DetectSettings
) -> Iterator[tuple[Block, list[int]]]:
    """The indices of the triggers that one walk of one block serves."""
    blocks = list_blocks(setup, settings)
    series = sorted(
        (each.time_filter.width, each.starts.start, number)
        for number, block in enumerate(blocks)
        for each in block.series
    )
    sharing = defaultdict(list)
    for index, trigger in enumerate(triggers):
        *_, number = series[bisect_right(series, (trigger.width, trigger.start, len(blocks))) - 1]
        sharing[trigger.round, number, trigger.dm].append(index)
    for (_, number, _), indices in sorted(sharing.items()):
        sizes = [triggers[index].bands.sum() * setup.shape[1] * setup.shape[3] for index in indices]
        batch_of = np.cumsum(sizes) // _BATCH_VALUES
        for batch in np.unique(batch_of):
            yield blocks[number], np.compress(batch_of == batch, indices).tolist()


def _cut_out(
    source: VisibilitySource, block: Block, triggers: Sequence[Trigger], settings: DetectSettings
) -> list[Cutout]:
    n_bands, n_polarisations, _, n_baselines = source.setup.shape
    widths = sorted({trigger.width for trigger in triggers})
    block = replace(block, series=tuple(s for s in block.series if s.time_filter.width in widths))
    levels = list_levels(n_bands, settings)[: max(trigger.level for trigger in triggers) + 1]
    wanted = np.any([trigger.bands for trigger in triggers], axis=0)
    cutouts = []
    for trigger in triggers:
        shape = trigger.bands.sum(), n_polarisations, n_baselines
        cutouts.append(
            Cutout(trigger, source, *np.zeros((2, *shape), "c8"), *np.zeros((3, *shape), "f4"))
        )

    def share_out(polarisation: int, filtered: FilteredGroup) -> None:
        for cutout in cutouts:
            trigger, group = cutout.trigger, filtered.group
            if group.level <= trigger.level and trigger.bands[group.bands].any():
                _take(cutout, polarisation, filtered, block, widths.index(trigger.width))

    for polarisation in range(n_polarisations):
        visit = partial(share_out, polarisation)
        walk_pyramid(source, block, polarisation, triggers[0].dm, levels, visit, wanted)
    return cutouts


def _take(
    cutout: Cutout, polarisation: int, filtered: FilteredGroup, block: Block, series: int
) -> None:
    """Copy in a sub-band, or apply a wider group's weights to the sub-bands under it."""
    trigger, group = cutout.trigger, filtered.group
    first_row = trigger.bands[: group.first_band].sum()
    where = slice(first_row, first_row + trigger.bands[group.bands].sum()), polarisation
    if group.level:
        cutout.filtered[where] *= filtered.factors[series]
        cutout.variance[where] *= filtered.factors[series]
        return
    trial = block.edges[series] + block.series[series].starts.index(trigger.start)
    cutout.filtered[where], cutout.variance[where] = filtered.trials.read(slice(trial, trial + 1))
    cutout.inverse_rms[where] = filtered.inverse_rms

    reach = replace(block.series[series], starts=range(trigger.start, trigger.start + 1)).reach
    steps = slice(*np.maximum(np.subtract((reach.start, reach.stop), filtered.first_step), 0))
    data, weight = filtered.data[steps], filtered.weight[steps]
    per_sigma = filtered.inverse_rms * np.sqrt(weight.max(axis=0, initial=0))
    cutout.noise[where] = 1 / np.where(per_sigma > 0, per_sigma, np.inf)
    weight = weight * _find_calm(data * (per_sigma * (weight > 0)))[:, None]
    total = weight.sum(axis=0)
    cutout.steady[where] = (data * weight).sum(axis=0) / np.where(total > 0, total, 1) * per_sigma


def _find_calm(sigmas: NDArray[np.complex64]) -> NDArray[np.bool_]:
    """Which steps of (step, baseline) data have little more power than the quieter ones."""
    power = np.vecdot(sigmas, sigmas).real / np.maximum(np.count_nonzero(sigmas, axis=1), 1)
    known = np.sort(power[power > 0])
    return power <= _CALM * known[len(known) // 4] if len(known) else power > 0
