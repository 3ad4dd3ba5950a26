"""One of the paper's data sets, as the network sees it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import ClosureProducts, feature_vector
from triflare.core.products import load
from triflare.core.visibilities import Visibilities
from triflare.train.samples import LabelledFeatures

PARTS = ("training", "validation", "test")


@dataclass(frozen=True)
class Truth:
    """What was injected. Every array is (sample,)."""

    step: NDArray[np.int64]  # of the joined segments
    label: NDArray[np.int64]  # into CLASSES
    part: NDArray[np.int64]  # into PARTS
    sky: NDArray[np.int64]
    width_steps: NDArray[np.float64]  # of the segment's transient


@dataclass(frozen=True)
class Dataset:
    products: NDArray[np.complex64]  # (sample, band, bin)
    truth: Truth

    def rows(self, part: str) -> NDArray[np.intp]:
        return np.flatnonzero(self.truth.part == PARTS.index(part))

    def samples(self, part: str) -> LabelledFeatures:
        rows = self.rows(part)
        return LabelledFeatures(feature_vector(self.products[rows]), self.truth.label[rows])


def labelled_steps(vis: Visibilities, truth: Truth) -> Visibilities:
    """One step a sample."""
    data, weight = vis.data.take(truth.step, axis=2), vis.weight.take(truth.step, axis=2)
    return Visibilities(vis.setup.select_steps(truth.step), data, weight, vis.uvw_m[truth.step])


def load_dataset(closure: str | Path, truth: str | Path) -> Dataset:
    return Dataset(load(closure, ClosureProducts).products, load(truth, Truth))
