"""What is left of the visibilities once the gains and a model are taken out, and its weights."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.jit import kernel
from triflare.sky.chunk import Chunk, baseline_gains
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
    weighted = np.zeros(chunk.data.shape[1:], np.complex64)
    weight = np.zeros(weighted.shape, np.float32)
    for hand in range(len(chunk.data))[hands]:
        arrays = chunk.data[hand], chunk.weight[hand], model[hand % len(model)]
        _add_residuals(*arrays, baseline_gains(gains[:, hand]), weighted, weight)
    return weighted, weight


def measure_trust(weighted: NDArray[np.complex64], weight: NDArray[np.float32]) -> Trust:
    trust = np.ones(weight.shape[:2], np.float32)
    baseline_trust = np.ones(weight.shape[2], np.float32)
    for _ in range(2):
        power, count = _sum_power(weighted, weight, trust, baseline_trust, True)
        trust = np.minimum(_departures(power, count)[0], 1).reshape(trust.shape)
        power, count = _sum_power(weighted, weight, trust, baseline_trust, False)
        baseline_trust = np.divide(*_departures(power, count), dtype=np.float32)
    return Trust(trust, baseline_trust)


def weigh(
    sampling: Sampling,
    weighted: NDArray[np.complex64],
    weight: NDArray[np.float32],
    trust: Trust,
) -> Residuals:
    """Scale the results of `subtract`, in place."""
    for step, band_trust in enumerate(trust.cells):
        factor = np.outer(band_trust, trust.baselines)
        weighted[step] *= factor
        weight[step] *= factor
    return Residuals(sampling, weighted, weight.sum(axis=2), weight.sum(axis=1), trust.cells)


def _departures(power: NDArray, count: NDArray) -> tuple[NDArray[np.float32], float]:
    """The median over each mean power where they clearly differ, else 1; and that median."""
    mean = power / np.maximum(count, 1)
    known = mean > 0
    median = float(np.median(mean[known])) if known.any() else 1.0
    ratio = median / np.where(known, mean, median)
    differs = np.abs(np.log(ratio)) * np.sqrt(count) > _BEYOND_CHANCE
    return np.where(differs, ratio, 1).astype(np.float32), median


@partial(kernel, fastmath=True)
def _add_residuals(
    data: NDArray,
    weight: NDArray,
    model: NDArray,
    gains: NDArray,
    weighted: NDArray,
    total: NDArray,
) -> None:
    for step, band in np.ndindex(data.shape[:2]):
        values, weights, sky = data[step, band], weight[step, band], model[step, band]
        sums, totals, products = weighted[step, band], total[step, band], gains[step]
        for baseline in range(len(values)):
            gain, share = products[baseline], weights[baseline]
            rest = (values[baseline] - gain * sky[baseline]) * gain.conjugate()
            sums[baseline] += complex(share * rest.real, share * rest.imag)
            totals[baseline] += share * (gain.real**2 + gain.imag**2)


@partial(kernel, fastmath={"reassoc", "contract"})
def _sum_power(
    weighted: NDArray, weight: NDArray, trust: NDArray, baseline_trust: NDArray, by_step: bool
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Sums of w |residual|^2 / 2 and their counts: for each (step, band) under the baselines'
    trust, or for each baseline under that of the steps."""
    n_steps, n_bands, n_baselines = weight.shape
    power, count = np.zeros((2, n_steps * n_bands if by_step else n_baselines), np.float32)
    row, present = np.empty((2, n_baselines), np.float32)
    for step, band in np.ndindex(n_steps, n_bands):
        values, weights = weighted[step, band], weight[step, band]
        for baseline in range(n_baselines):
            value, share = values[baseline], weights[baseline]
            present[baseline] = share > 0
            scale = np.float32(0.5) / share if share > 0 else np.float32(0)
            row[baseline] = value.real * scale * value.real + value.imag * scale * value.imag
        if by_step:
            power[step * n_bands + band] = np.sum(row * baseline_trust)
            count[step * n_bands + band] = present.sum()
        else:
            power += row * trust[step, band]
            count += present
    return power, count
