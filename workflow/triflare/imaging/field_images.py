"""All that the image search keeps of one field, chunk by chunk, in memory or on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.imaging.snapshots import Snapshots
from triflare.imaging.trials import Band
from triflare.sky.point_sources import PointSources
from triflare.sky.residuals import Residuals
from triflare.sky.survey import ImagingPlan

N_BRIGHTEST = 12  # steady sources, which bear witness to what a field's sources do
_STEPS_AT_ONCE = 32


@dataclass(frozen=True)
class FlareSpectrum:
    offset: NDArray[np.float64]  # (2,) direction cosines
    flux: NDArray[np.float32]  # (step, band) Stokes I, above the model of the steady sky
    shift: NDArray[np.float64]  # (step, 2) added to the offset


@dataclass(frozen=True)
class ImagedChunk:
    """Its flares are in neither the residuals nor the snapshots. Large arrays may be datasets."""

    steps: NDArray[np.int64]  # (step,) of the observation
    residuals: Residuals  # time-filtered
    variance: NDArray[np.float32]  # (step, band) of the residuals' sum over the baselines
    flares: tuple[FlareSpectrum, ...]
    brightest: PointSources  # of the steady sources that are no flares, with their wander
    whole: Snapshots  # of the whole band
    parts: Snapshots | None = None  # of its parts, on a coarser grid; None with one sub-band


class FieldImages:
    """Steps are counted along the field, from 0."""

    def __init__(self, chunks: Sequence[ImagedChunk], plan: ImagingPlan, band: Band) -> None:
        self.chunks, self.plan, self.band, self.tuning = chunks, plan, band, plan.sky.tuning
        self.steps = np.concatenate([chunk.steps for chunk in chunks])
        self.starts = np.cumsum([0, *(len(chunk.steps) for chunk in chunks)])
        self.weight = np.vstack([chunk.residuals.band_weight for chunk in chunks])  # (step, band)
        self.n_baselines = chunks[0].residuals.weighted.shape[2]
        self.variance = np.vstack([chunk.variance for chunk in chunks])

    def __len__(self) -> int:
        return len(self.steps)

    def clip(self, start: int, stop: int) -> range:
        return range(max(start, 0), min(stop, len(self)))

    def overlaps(self, steps: range) -> Iterator[tuple[ImagedChunk, slice, slice]]:
        """Each chunk that holds some of the steps, with where they are in it and in `steps`."""
        for index in range(
            np.searchsorted(self.starts, steps.start, "right") - 1, len(self.chunks)
        ):
            origin = self.starts[index]
            start, stop = max(steps.start, origin), min(steps.stop, self.starts[index + 1])
            if start >= stop:
                return
            own, asked = (slice(start - zero, stop - zero) for zero in (origin, steps.start))
            yield self.chunks[index], own, asked

    def read(self, steps: range, bands: slice = slice(None)) -> Iterator[tuple[Residuals, slice]]:
        """The residuals a few steps at a time, and which of the steps each piece is."""
        for chunk, own, asked in self.overlaps(steps):
            for skip in range(0, own.stop - own.start, _STEPS_AT_ONCE):
                length = min(_STEPS_AT_ONCE, own.stop - own.start - skip)
                piece = chunk.residuals.select(
                    slice(own.start + skip, own.start + skip + length), bands
                )
                yield piece, slice(asked.start + skip, asked.start + skip + length)

    def with_residuals(self, residuals: Residuals) -> "FieldImages":
        """Of a single chunk: the same snapshots, with other visibilities behind them."""
        (chunk,) = self.chunks
        chunks = [replace(chunk, residuals=residuals, variance=sum_variance(residuals))]
        return FieldImages(chunks, self.plan, self.band)


def sum_variance(residuals: Residuals) -> NDArray[np.float32]:
    """(step, band) of the residuals' real sum in any direction, if they are independent.

    Where data have dropped out they show next to no noise, but are no surer for that.
    """
    parts = residuals.weighted.view(np.float32)
    thermal = residuals.band_weight * residuals.trust
    return np.maximum(np.einsum("tsb,tsb->ts", parts, parts), thermal) / 2
