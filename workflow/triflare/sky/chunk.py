"""Some steps of one field, in memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import baseline_gains
from triflare.core.threads import spread
from triflare.core.visibilities import VisibilitySource
from triflare.filters.noise import measure_inverse_rms
from triflare.sky.sampling import Sampling


@dataclass(frozen=True)
class Chunk:
    """A missing sample has weight 0."""

    steps: NDArray[np.int64]  # (step,) of the observation
    sampling: Sampling
    data: NDArray[np.complex64]  # (hand, step, band, baseline)
    weight: NDArray[np.float32]  # as data: one over the variance of the real part


def read_chunk(
    source: VisibilitySource, steps: NDArray[np.int64], bandpass: NDArray[np.complex64]
) -> Chunk:
    """Read ascending steps, divide out the (band, hand, antenna) gains and measure the noise."""
    n_bands, n_hands, _, n_baselines = source.setup.shape
    sampling = Sampling.of(source, steps)
    data = np.empty((n_hands, len(steps), n_bands, n_baselines), np.complex64)
    weight = np.empty(data.shape, np.float32)
    runs = np.split(steps, np.flatnonzero(np.diff(steps) != 1) + 1)
    has_uvw, gains = sampling.uvw_m.any(axis=2), baseline_gains(bandpass)

    def read(cell: tuple[int, ...]) -> None:
        band, hand = cell
        parts = [source.read(band, hand, run[0], run[-1] + 1) for run in runs]
        values, relative = (np.concatenate(each) for each in zip(*parts, strict=True))
        inverse_rms = measure_inverse_rms(values, relative).ravel()[:n_baselines]
        relative *= has_uvw * (2 * inverse_rms**2)
        _divide(values, relative, gains[cell])
        data[hand, :, band], weight[hand, :, band] = values, relative

    spread(read, np.ndindex(n_bands, n_hands))
    return Chunk(steps, sampling, data, weight)


def divide_out(chunk: Chunk, bandpass: NDArray[np.complex64]) -> None:
    """Correct a chunk in place for (band, hand, antenna) gains. A gain of 0 flags its antenna."""
    _divide(chunk.data, chunk.weight, baseline_gains(bandpass).swapaxes(0, 1)[:, None])


def _divide(data: NDArray, weight: NDArray, gains: NDArray[np.complex64]) -> None:
    data *= 1 / np.where(gains == 0, np.inf, gains)
    weight *= np.abs(gains) ** 2
