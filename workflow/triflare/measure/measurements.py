"""The `measure` stage: one small record for every trigger, whatever it will be labelled."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import radec_deg_to_direction
from triflare.core.tables import Table
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.methods import METHODS, Method
from triflare.detect.triggers import Detections, Trigger
from triflare.measure.bands import find_occupied_bands
from triflare.measure.beamforming import form_beam
from triflare.measure.bodies import name_body
from triflare.measure.brightness import Brightness, measure_brightness
from triflare.measure.closure_view import bin_closure_products, view_closure
from triflare.measure.cutouts import Cutout, cut_out_triggers
from triflare.measure.facts import Facts
from triflare.measure.focus import Focus, judge_curvature, measure_focus
from triflare.measure.fringes import Fringes
from triflare.measure.light_curve import LightCurve, measure_light_curve
from triflare.measure.locator import Locator, Precedent
from triflare.measure.motion import find_motion
from triflare.measure.positions import Location
from triflare.measure.ridge import find_ridge
from triflare.measure.scale import measure_scale
from triflare.measure.settings import LocaliseSettings
from triflare.measure.steady_sky import SkyModels, SteadyLikeness, compare_with_steady_sky
from triflare.measure.trails import mark_trails

if TYPE_CHECKING:  # a search without images loads none of their code
    from triflare.imaging.product import StoredImages

# Triggers that are located side by side, each knowing only of those in earlier rounds. It is
# fixed, so that no position depends on the number of threads.
_ROUND = 8
_FOCUSED = 0.5  # the share of its power that a point outside the field must hold, to have a flux


@dataclass(frozen=True)
class Measurement(Facts):
    """Of a trigger of the closure search."""

    trigger: Trigger
    steady: SteadyLikeness
    mean_weight: float  # of its baselines; below 1 where the steady sky leaks through the filter
    closure_products: NDArray[np.complex64]  # (composite band, perimeter bin), if the method bins


class _Placed(NamedTuple):
    location: Location = Location()
    focus: Focus = Focus()
    brightness: Brightness = Brightness()
    offset: NDArray[np.float64] = np.full(2, np.nan)  # direction cosines, if it is in the field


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
    images: "StoredImages | None" = None,
) -> Measurements:
    """Without `localise`, no position or emitter is looked for, and images are passed over."""
    triggers, settings = list(detections.table.rows(Trigger)), detections.settings
    locator, sky = Locator(source.setup, localise) if localise else None, sky_models(source, images)
    measure = partial(_measure, source, sky, METHODS[settings.method], locator)
    measured: dict[int, Measurement] = {}
    with ThreadPoolExecutor(threads) as pool:
        for cutouts in cut_out_triggers(source, triggers, detections, threads):
            indices = list(cutouts)
            for first in range(0, len(indices), _ROUND):
                chosen = indices[first : first + _ROUND]
                outcomes = list(pool.map(measure, map(cutouts.pop, chosen)))
                for index, (measurement, precedent) in zip(chosen, outcomes, strict=True):
                    measured[index] = measurement
                    if locator and precedent:
                        locator.remember(precedent)
    records: list[Facts] = [measured[index] for index in sorted(measured)]
    if images and localise:
        from triflare.measure.in_images import measure_image_triggers

        records += measure_image_triggers(images, sky, detections.in_images, localise)
    if localise:
        records = _identify(source.setup, sky, records, localise)
    n_closure = len(measured)
    return Measurements(detections, Table.of(records[:n_closure]), Table.of(records[n_closure:]))


def _identify(
    setup: Setup, sky: SkyModels, records: list[Facts], localise: LocaliseSettings
) -> list[Facts]:
    """With the trails marked, and the Sun, the Moon and Jupiter named."""
    if localise.veto:
        steps = np.searchsorted(setup.mjd[:-1], [each.curve.mjd - 1e-9 for each in records])
        records = mark_trails(records, [sky.frame_error_rad(step) for step in steps])
    return [
        replace(each, location=name_body(each.location, each.curve.mjd, setup.antenna_xyz_m))
        for each in records
    ]


def sky_models(source: VisibilitySource, images: "StoredImages | None") -> SkyModels:
    if images is None:
        return SkyModels(source)
    from triflare.measure.imaged_sky import ImagedSky

    return ImagedSky(images)


def _measure(
    source: VisibilitySource,
    sky: SkyModels,
    method: Method,
    locator: Locator | None,
    cutout: Cutout,
) -> tuple[Measurement, Precedent | None]:
    trigger, scan = cutout.trigger, source.setup.scan_of(cutout.trigger.start)
    view, template = view_closure(cutout)
    curve = measure_light_curve(cutout.source, cutout, template)
    bands = find_occupied_bands(np.flatnonzero(trigger.bands), view.spectrum)
    placed, precedent = _Placed(), None
    if locator:
        placed, precedent = _place(source, sky, locator, cutout, curve, bands)
    products = np.empty((0, 0), np.complex64)
    if method.bins_closure_products:
        products = bin_closure_products(source, cutout)
    measurement = Measurement(
        bands=bands,
        curve=curve,
        view=view,
        location=placed.location,
        focus=placed.focus,
        brightness=placed.brightness,
        others=sky.other_sources(curve.pulse.start, len(curve.pulse), placed.offset),
        scale=measure_scale(
            sky.as_read, np.arange(scan.start, scan.stop), _within(curve.pulse, scan), bands
        ),
        trigger=trigger,
        steady=compare_with_steady_sky(cutout, sky.steady_pattern(cutout)),
        mean_weight=cutout.variance.sum() / max(np.count_nonzero(cutout.variance), 1),
        closure_products=products,
    )
    return measurement, precedent


def _place(
    source: VisibilitySource,
    sky: SkyModels,
    locator: Locator,
    cutout: Cutout,
    curve: LightCurve,
    bands: range,
) -> tuple[_Placed, Precedent | None]:
    step, gains = cutout.trigger.start, sky.gains(cutout)
    fringes, centre_rad = Fringes.of(source, cutout, gains, curve.centre)
    location, precedent = locator.locate(fringes, centre_rad, curve.width_s)
    direction = radec_deg_to_direction(location.ra_deg, location.dec_deg, centre_rad)
    error_deg = np.hypot(location.error_deg, np.degrees(sky.frame_error_rad(step)))
    location, placed = replace(location, error_deg=float(error_deg)), _Placed()
    if np.isfinite(direction).all():
        focus = measure_focus(fringes.along(direction), direction)
        is_inside = location.origin == "field"
        if is_inside or focus.explained > _FOCUSED:  # else only its delays have placed it
            offset = direction[:2] if is_inside else placed.offset
            fluxes, confusion = form_beam(
                cutout.source, cutout, gains, direction, curve.steps, bands
            )
            modelled = sky.modelled_flux(step, offset, bands) if is_inside else (0.0, 0.0)
            ridge = find_ridge(fluxes, _within(curve.pulse, curve.steps), bands, bands)
            along = ridge.light_curve(fluxes)
            brightness = measure_brightness(along, ridge.pulse, modelled, confusion)
            placed = _Placed(location, focus, brightness, offset)
    is_fixed = location.vetoed and locator.knows(precedent)
    if locator.settings.veto and not (is_fixed or placed.brightness.is_of_steady_source):
        location = judge_curvature(location, placed.focus, source.setup.freq_hz[bands].mean())
        centre, max_chance = round(curve.centre), locator.settings.max_chance
        location = find_motion(source, cutout, centre, direction, location, max_chance)
    return placed._replace(location=location), precedent


def _within(part: range, whole: range) -> slice:
    return slice(part.start - whole.start, part.stop - whole.start)
