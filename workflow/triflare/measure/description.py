"""Measure every event of a search, reading each block of the observation once."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from triflare.classify.features import feature_vector
from triflare.closure import paper_features
from triflare.core.visibilities import VisibilitySource
from triflare.detect.events import Event
from triflare.detect.plan import Block
from triflare.detect.settings import DetectSettings
from triflare.measure.closure_view import ClosureView, view_closure
from triflare.measure.cutouts import Cutout, batch_events, cut_out
from triflare.measure.light_curve import LightCurve, measure_light_curve


@dataclass(frozen=True)
class Description:
    cutout: Cutout
    view: ClosureView
    curve: LightCurve
    features: NDArray[np.float32]  # (input,) for the network of the search's method


def describe_events(
    source: VisibilitySource, events: Sequence[Event], settings: DetectSettings, threads: int = 1
) -> Iterator[Description]:
    """In no fixed order. Only a batch a thread is held in memory at a time."""

    def describe(batch: tuple[Block, list[Event]]) -> list[Description]:
        return [_describe(source, cutout, settings) for cutout in cut_out(source, *batch, settings)]

    batches = batch_events(source.setup, events, settings)
    with ThreadPoolExecutor(threads) as pool:
        while next_batches := list(islice(batches, threads)):
            for descriptions in pool.map(describe, next_batches):
                yield from descriptions


def bin_closure_products(source: VisibilitySource, cutout: Cutout) -> NDArray[np.complex64]:
    """The paper's (composite band, perimeter bin) closure products, at the event's level."""
    typical = cutout.sum_nodes(cutout.variance).max(axis=-1, keepdims=True).clip(min=1e-30)
    whitened = cutout.sum_nodes(cutout.filtered) / np.sqrt(typical)
    return paper_features.composite_closure_products(whitened, source.read_uvw(cutout.event.start))


def _describe(source: VisibilitySource, cutout: Cutout, settings: DetectSettings) -> Description:
    view = view_closure(cutout)
    curve = measure_light_curve(source, cutout, view.template, all_bands=False)
    if settings.method == "paper":
        features = paper_features.feature_vector(bin_closure_products(source, cutout))
    else:
        features = feature_vector(source.setup, cutout, view, curve)
    return Description(cutout, view, curve, features)
