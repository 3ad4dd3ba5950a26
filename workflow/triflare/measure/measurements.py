"""The `measure` stage: one small record for every trigger, whatever it will be labelled."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from triflare.core.tables import Table
from triflare.core.visibilities import VisibilitySource
from triflare.detect.methods import METHODS, Method
from triflare.detect.triggers import Detections, Trigger
from triflare.measure.closure_view import ClosureView, bin_closure_products, view_closure
from triflare.measure.cutouts import Cutout, cut_out_triggers
from triflare.measure.fringes import Fringes
from triflare.measure.light_curve import LightCurve, measure_light_curve
from triflare.measure.locator import Locator, Origin
from triflare.measure.positions import Location
from triflare.measure.settings import LocaliseSettings
from triflare.measure.steady_sky import SteadyLikeness, compare_with_steady_sky

# Triggers that are located side by side, each knowing only of those in earlier rounds. It is
# fixed, so that no position depends on the number of threads.
_ROUND = 8


@dataclass(frozen=True)
class Measurement:
    trigger: Trigger
    curve: LightCurve
    view: ClosureView
    steady: SteadyLikeness
    mean_weight: float  # of its baselines; below 1 where the steady sky leaks through the filter
    closure_products: NDArray[np.complex64]  # (composite band, perimeter bin), if the method bins
    location: Location = Location()


@dataclass(frozen=True)
class Measurements:
    """The product of the stage."""

    detections: Detections
    table: Table  # a Measurement for each trigger, in their order
    in_images: Table = Table.of([])  # an ImageMeasurement for each of the image search's


def measure_triggers(
    source: VisibilitySource,
    detections: Detections,
    localise: LocaliseSettings | None,
    *,
    threads: int = 1,
) -> Measurements:
    """Without `localise`, no position or emitter is looked for."""
    triggers, settings = list(detections.table.rows(Trigger)), detections.settings
    locator = Locator(source.setup, localise) if localise else None
    measure = partial(_measure, source, METHODS[settings.method], locator)
    measured: dict[int, Measurement] = {}
    with ThreadPoolExecutor(threads) as pool:
        for cutouts in cut_out_triggers(source, triggers, settings, threads):
            indices = list(cutouts)
            for first in range(0, len(indices), _ROUND):
                chosen = indices[first : first + _ROUND]
                outcomes = list(pool.map(measure, map(cutouts.pop, chosen)))
                for index, (measurement, origin) in zip(chosen, outcomes, strict=True):
                    measured[index] = measurement
                    if locator and origin:
                        locator.remember(origin)
    return Measurements(detections, Table.of([measured[index] for index in sorted(measured)]))


def _measure(
    source: VisibilitySource, method: Method, locator: Locator | None, cutout: Cutout
) -> tuple[Measurement, Origin | None]:
    view, template = view_closure(cutout)
    curve = measure_light_curve(source, cutout, template)
    products = np.empty((0, 0), np.complex64)
    if method.bins_closure_products:
        products = bin_closure_products(source, cutout)
    mean_weight = cutout.variance.sum() / max(np.count_nonzero(cutout.variance), 1)
    steady = compare_with_steady_sky(cutout)
    measurement = Measurement(cutout.trigger, curve, view, steady, mean_weight, products)
    if locator is None:
        return measurement, None
    fringes, centre_rad = Fringes.of(source, cutout, curve.centre)
    location, origin = locator.locate(fringes, centre_rad, curve.width_s)
    return replace(measurement, location=location), origin
