"""What is left of the visibilities once the gains and a model are taken out, and its weights."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.core.jit import kernel
from triflare.core.threads import spread_over
from triflare.sky.chunk import Chunk
from triflare.sky.sampling import PhasedSums, Sampling

_BEYOND_CHANCE = 4.0  # sigmas by which a mean power must differ before it changes a weight


class Trust(NamedTuple):
    """Factors that make the weights those of the residuals' own scatter. Interference then counts
    for little, as does what the model lacks."""

    cells: NDArray[np.float32]  # (step, band)
    baselines: NDArray[np.float32]  # (baseline,)


@dataclass(frozen=True)
class Residuals:
    """Stokes I. A sample's weight is about band_weight x baseline_weight / their common sum."""

    sampling: Sampling
    weighted: NDArray[np.complex64]  # (step, band, baseline) residuals times their weights
    band_weight: NDArray[np.float32]  # (step, band) summed over the baselines
    baseline_weight: NDArray[np.float32]  # (step, baseline) summed over the bands
    trust: NDArray[np.float32]  # (step, band) by which a passing excess of power cut the weights

    @property
    def baseline_shares(self) -> NDArray[np.float32]:
        """(step, baseline) of each step's weight."""
        return self.baseline_weight / np.maximum(self.band_weight.sum(axis=1, keepdims=True), 1e-37)

    def select(self, steps: slice = slice(None), bands: slice = slice(None)) -> "Residuals":
        band_weight = self.band_weight[steps]
        share = band_weight[:, bands].sum(axis=1) / np.maximum(band_weight.sum(axis=1), 1e-37)
        return replace(
            self,
            sampling=self.sampling.select(steps, bands),
            weighted=self.weighted[steps, bands],
            band_weight=band_weight[:, bands],
            baseline_weight=self.baseline_weight[steps] * share[:, None],
            trust=self.trust[steps, bands],
        )

    def phase_to(self, offsets: NDArray) -> PhasedSums:
        return self.sampling.phase_to(offsets, self.weighted, self.baseline_weight)


def subtract(
    chunk: Chunk, model: NDArray[np.complex64], gains: NDArray, hands: slice = slice(None)
) -> tuple[NDArray[np.complex64], NDArray[np.float32]]:
    """W (V / G - M) and W = w |G|^2, both (step, band, baseline) and summed over some hands.

    `model` is (1 or hand, step, band, baseline), and `gains` are (step, hand, antenna).
    """
    weighted = np.empty(chunk.data.shape[1:], np.complex64)
    weight = np.empty(weighted.shape, np.float32)
    chosen = np.arange(len(chunk.data))[hands]

    def fill(steps: slice) -> None:
        arrays = chunk.data, chunk.weight, model, baseline_gains(gains[steps])
        _fill_residuals(*arrays, chosen, steps.start, weighted, weight)

    spread_over(fill, len(weight))
    return weighted, weight


def measure_trust(
    weighted: NDArray[np.complex64], weight: NDArray[np.float32], earlier: Trust | None = None
) -> Trust:
    """That of the cells under the baselines' `earlier` one, and then that of the baselines."""
    if earlier is None:
        ones = Trust(np.ones(weight.shape[:2], np.float32), np.ones(weight.shape[2], np.float32))
        earlier = measure_trust(weighted, weight, ones)

    def sum_power(cells: NDArray, by_cell: bool) -> list[NDArray[np.float32]]:
        return spread_over(
            lambda at: _sum_power(weighted[at], weight[at], cells[at], earlier.baselines, by_cell),
            len(weight),
        )

    cells = _departures(*np.hstack(sum_power(earlier.cells, True)))[0]
    cells = np.minimum(cells, 1).reshape(earlier.cells.shape)
    baselines, usual = _departures(*np.sum(sum_power(cells, False), axis=0))
    return Trust(cells, baselines / np.float32(usual))


def weigh(
    sampling: Sampling,
    weighted: NDArray[np.complex64],
    weight: NDArray[np.float32],
    trust: Trust,
) -> Residuals:
    """Scale the results of `subtract`, in place."""
    by_band, by_baseline = (np.zeros((len(weight), n), np.float32) for n in weight.shape[1:])
    arrays = weighted, weight, trust.cells, by_band, by_baseline
    spread_over(lambda at: _scale(trust.baselines, *(each[at] for each in arrays)), len(weight))
    return Residuals(sampling, weighted, by_band, by_baseline, trust.cells)


def _departures(power: NDArray, count: NDArray) -> tuple[NDArray[np.float32], float]:
    """The median over each mean power where they clearly differ, else 1; and that median."""
    mean = power / np.maximum(count, 1)
    known = mean > 0
    median = float(np.median(mean[known])) if known.any() else 1.0
    ratio = median / np.where(known, mean, median)
    differs = np.abs(np.log(ratio)) * np.sqrt(count) > _BEYOND_CHANCE
    return np.where(differs, ratio, 1).astype(np.float32), median


@partial(kernel, fastmath=True)
def _fill_residuals(
    data: NDArray,
    weight: NDArray,
    model: NDArray,
    gains: NDArray,
    hands: NDArray,
    first_step: int,
    weighted: NDArray,
    total: NDArray,
) -> None:
    """Of the steps that the (step, hand, baseline) `gains` cover."""
    for row, band in np.ndindex(len(gains), data.shape[2]):
        step = first_step + row
        sums, totals = weighted[step, band], total[step, band]
        sums[:], totals[:] = 0, 0
        for hand in hands:
            values, weights = data[hand, step, band], weight[hand, step, band]
            sky, products = model[hand % len(model), step, band], gains[row, hand]
            for baseline in range(len(values)):
                gain, share = products[baseline], weights[baseline]
                rest = (values[baseline] - gain * sky[baseline]) * gain.conjugate()
                sums[baseline] += complex(share * rest.real, share * rest.imag)
                totals[baseline] += share * (gain.real**2 + gain.imag**2)


@partial(kernel, fastmath={"reassoc", "contract"})
def _scale(
    baseline_trust: NDArray,
    weighted: NDArray,
    weight: NDArray,
    trust: NDArray,
    by_band: NDArray,
    by_baseline: NDArray,
) -> None:
    for step, band in np.ndindex(trust.shape):
        values, weights, sums = weighted[step, band], weight[step, band], by_baseline[step]
        cell, total = trust[step, band], np.float32(0)
        for baseline in range(len(values)):
            factor, value = cell * baseline_trust[baseline], values[baseline]
            values[baseline] = complex(factor * value.real, factor * value.imag)
            share = weights[baseline] * factor
            weights[baseline] = share
            sums[baseline] += share
            total += share
        by_band[step, band] = total


@partial(kernel, fastmath={"reassoc", "contract"})
def _sum_power(
    weighted: NDArray, weight: NDArray, trust: NDArray, baseline_trust: NDArray, by_cell: bool
) -> NDArray[np.float32]:
    """(2, cell or baseline) sums of w |residual|^2 / 2 and their counts: for each (step, band)
    under the baselines' trust, or for each baseline under that of the cells."""
    n_steps, n_bands, n_baselines = weight.shape
    sums = np.zeros((2, n_steps * n_bands if by_cell else n_baselines), np.float32)
    power, count = sums[0], sums[1]
    row, present = np.empty(n_baselines, np.float32), np.empty(n_baselines, np.float32)
    for step, band in np.ndindex(n_steps, n_bands):
        values, weights, cell = weighted[step, band], weight[step, band], trust[step, band]
        for baseline in range(n_baselines):
            value, share = values[baseline], weights[baseline]
            present[baseline] = share > 0
            scale = np.float32(0.5) / share if share > 0 else np.float32(0)
            row[baseline] = value.real * scale * value.real + value.imag * scale * value.imag
        total = n_present = np.float32(0)
        if by_cell:
            for baseline in range(n_baselines):
                total += row[baseline] * baseline_trust[baseline]
                n_present += present[baseline]
            power[step * n_bands + band], count[step * n_bands + band] = total, n_present
        else:
            for baseline in range(n_baselines):
                power[baseline] += row[baseline] * cell
                count[baseline] += present[baseline]
    return sums
