"""Measure the triggers of the image search."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import direction_of, offset_to_radec_deg
from triflare.core.tables import Table
from triflare.core.threads import spread
from triflare.core.visibilities import Setup
from triflare.detect.image_triggers import ImageTrigger
from triflare.detect.triggers import Trigger
from triflare.imaging.exact_sums import FilteredTrial
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import near
from triflare.imaging.product import StoredImages
from triflare.imaging.pulses import SAME_PLACE_RAD, measure_spectrum
from triflare.imaging.trials import Trial
from triflare.measure.bands import find_occupied_bands
from triflare.measure.brightness import measure_brightness
from triflare.measure.changes import Curves
from triflare.measure.closure_view import ClosureView, view_closure
from triflare.measure.cutouts import Cutout
from triflare.measure.drift import follow_drift
from triflare.measure.facts import Facts
from triflare.measure.fitting import RIVAL_LOG_ODDS
from triflare.measure.focus import judge_curvature, measure_focus
from triflare.measure.fringes import Fringes
from triflare.measure.image_fringes import phase_trial
from triflare.measure.light_curve import LightCurve, find_half_maximum
from triflare.measure.positions import IN_FIELD, Location
from triflare.measure.ridge import find_ridge
from triflare.measure.scale import measure_scale
from triflare.measure.settings import LocaliseSettings
from triflare.measure.steady_sky import SkyModels

_MARGIN_STEPS, _MARGIN_WIDTHS = 12, 3
_FAINT_SIGMAS = 15.0  # below this a light curve says less of the width than the best trial does


@dataclass(frozen=True)
class ImageMeasurement(Facts):
    trigger: ImageTrigger
    first_mjd: float  # of its wings, in any part of the band
    last_mjd: float
    dm: float
    beam_deg: float  # how far off another position may be, and still be the same source's


class Spectra(NamedTuple):
    """Dedispersed. Sigmas are above the steady level, and NaN where missing."""

    steps: range  # along the field
    fluxes: Curves  # one for each band
    sigmas: NDArray[np.float64]  # (band, step)
    light_curve: NDArray[np.float64]  # (step,) of the trigger's part of the band, in sigmas


def measure_image_triggers(
    images: StoredImages, sky: SkyModels, table: Table, settings: LocaliseSettings
) -> list[ImageMeasurement]:
    measured, triggers = [], table.rows(ImageTrigger)
    for index, group in groupby(sorted(triggers, key=lambda t: t.field), lambda t: t.field):
        measured += spread(partial(_measure, images, sky, images.field(index), settings), group)
    return sorted(measured, key=lambda each: -each.trigger.significance)


def _measure(
    images: StoredImages,
    sky: SkyModels,
    field: FieldImages,
    settings: LocaliseSettings,
    trigger: ImageTrigger,
) -> ImageMeasurement:
    setup, trial, offset = images.setup, trigger.trial, trigger.offset
    spectra, window = measure_spectra(field, trigger), field.band.subbands(trial.window)
    pulse, spectrum, bands = cut_trial(spectra, trial, window)
    if trigger.significance > _FAINT_SIGMAS:
        pulse = find_half_maximum(spectra.light_curve, pulse)
    curve = _make_light_curve(setup, field, spectra, pulse)
    first_step = int(field.steps[curve.pulse.start])
    axes = FilteredTrial(field, trial).axes(offset)
    phased = phase_trial(images, field, offset, trial)
    filled = _add_crossed(field, trigger, bands)
    ridge = find_ridge(spectra.fluxes, pulse, bands, filled)
    along_field = slice(curve.pulse.start, curve.pulse.stop)
    focus = measure_focus(phased, direction_of(offset))
    modelled = sky.modelled_flux(first_step, offset, ridge.bands)
    brightness = measure_brightness(ridge.light_curve(spectra.fluxes), ridge.pulse, modelled)
    location = _place(field, trigger, axes, setup.phase_centre_rad[first_step], settings)
    if settings.veto and not brightness.is_of_steady_source:
        location = judge_curvature(location, focus, phased.freq_hz.mean())
        location = follow_drift(images, field, trigger, location)
    drifts = trigger.crossed != trigger.parts
    return ImageMeasurement(
        bands=filled,
        curve=_span_extent(setup, field, trigger, curve) if drifts else curve,
        view=_view(images, trigger, phased, window, spectrum),
        location=location,
        focus=focus,
        brightness=brightness,
        others=sky.other_sources(first_step, len(curve.pulse), offset),
        scale=measure_scale(sky.as_read, field.steps, along_field, bands),
        trigger=trigger,
        first_mjd=float(setup.mjd[field.steps[trigger.extent[0]]]),
        last_mjd=float(setup.mjd[field.steps[trigger.extent[-1]]]),
        dm=float(field.band.dms[trigger.dm_index]) if len(field.band.dms) > 1 else nan,
        beam_deg=float(np.degrees(SAME_PLACE_RAD * np.linalg.norm(axes, axis=0).min())),
    )


def cut_trial(spectra: Spectra, trial: Trial, window: slice) -> tuple[slice, NDArray, range]:
    """Its steps in the spectra, its (band,) sigmas in its window, and the bands that show it."""
    pulse = slice(trial.start - spectra.steps.start, trial.stop - spectra.steps.start)
    spectrum = np.nansum(spectra.sigmas[window, pulse], axis=1) / np.sqrt(trial.width)
    return pulse, spectrum, find_occupied_bands(np.arange(window.start, window.stop), spectrum)


def _add_crossed(field: FieldImages, trigger: ImageTrigger, bands: range) -> range:
    """The sub-bands of a burst's best trial, and those beyond it that the burst drifts through."""
    own, crossed, edges = trigger.parts, trigger.crossed, field.band.edges
    return range(
        edges[crossed.start] if crossed.start < own.start else bands.start,
        edges[crossed.stop] if crossed.stop > own.stop else bands.stop,
    )


def _span_extent(
    setup: Setup, field: FieldImages, trigger: ImageTrigger, curve: LightCurve
) -> LightCurve:
    """With the time and the width of a whole burst that drifts, not of its best trial."""
    steps = field.steps[trigger.extent]
    return replace(curve, mjd=setup.mjd[steps].mean(), width_s=setup.step_s[steps].sum())


def _make_light_curve(
    setup: Setup, field: FieldImages, spectra: Spectra, pulse: slice
) -> LightCurve:
    own, heights = spectra.steps[pulse], np.fmax(spectra.light_curve[pulse], 0) + 1e-6
    centre, mjd = np.average([own, setup.mjd[field.steps[own]]], axis=1, weights=heights).tolist()
    flux, width_s = spectra.light_curve.astype(np.float32), setup.step_s[field.steps[own]].sum()
    return LightCurve(spectra.steps, flux, own, centre, mjd, float(width_s))


def _place(
    field: FieldImages,
    trigger: ImageTrigger,
    axes: NDArray[np.float64],
    centre_rad: NDArray[np.float64],
    settings: LocaliseSettings,
) -> Location:
    lobes = field.plan.side_lobes
    phase_error = np.hypot(1 / trigger.significance, np.radians(settings.phase_floor_deg))
    rivals = np.hypot(*lobes[:, 1:].T)[trigger.significance**2 * (1 - lobes[:, 0]) < RIVAL_LOG_ODDS]
    error_rad = max(np.linalg.norm(axes) * phase_error, rivals.max(initial=0) / 2)
    error_deg = float(np.degrees(np.hypot(error_rad, field.plan.frame_error_rad)))
    return Location(*offset_to_radec_deg(trigger.offset, centre_rad), error_deg, IN_FIELD, "field")


def _view(
    images: StoredImages, trigger: ImageTrigger, phased: Fringes, window: slice, spectrum: NDArray
) -> ClosureView:
    """As if closure had found the phased visibilities, with all their sub-bands added."""
    bands = np.zeros(len(images.setup.freq_hz), bool)
    bands[window] = True
    as_closure = Trigger(
        start=trigger.steps.start,
        width=len(trigger.steps),
        dm=0.0,
        level=len(bands).bit_length(),
        bands=bands,
        narrowband=not bands.all(),
        n_live_bands=len(bands),
        significance=trigger.significance,
        false_alarms=trigger.false_alarms,
        round=0,
    )
    values, variance = phased.values[:, None], phased.variance[:, None]
    present = (variance > 0).astype(np.float32)
    view, _ = view_closure(
        Cutout(as_closure, images, values, 0 * values, variance, present, present)
    )
    return replace(view, spectrum=spectrum)


def measure_spectra(field: FieldImages, trigger: ImageTrigger) -> Spectra:
    trial, margin = trigger.trial, max(_MARGIN_STEPS, _MARGIN_WIDTHS * len(trigger.steps))
    steps = field.clip(trigger.extent.start - margin, trigger.extent.stop + margin)
    spectrum = measure_spectrum(field, trigger.offset, steps, near(field, trigger.offset, trial))
    is_beside = ~np.isin(steps, trigger.extent)
    is_beside = is_beside if is_beside.sum() > 1 else ~np.isin(steps, trigger.steps)
    sums, weights = (each[is_beside].sum(axis=0) for each in (spectrum.weighted, spectrum.weight))
    delays = field.band.delays[trial.window.dm_index].repeat(np.diff(field.band.edges))
    later = np.arange(len(steps))[:, None] + delays
    weighted, weight, variance = (
        np.take_along_axis(each, np.minimum(later, len(steps) - 1), 0) * (later < len(steps))
        for each in (spectrum.weighted, spectrum.weight, spectrum.variance)
    )
    excess = weighted - sums / np.maximum(weights, 1e-300) * weight

    def in_sigmas(values: NDArray, variances: NDArray) -> NDArray[np.float64]:
        return values / np.sqrt(np.where(variances > 0, variances, np.nan))

    bands = field.band.subbands(trial.window)
    light_curve = in_sigmas(excess[:, bands].sum(axis=1), variance[:, bands].sum(axis=1))
    fluxes = Curves(weighted, weight, variance)
    return Spectra(steps, fluxes, in_sigmas(excess, variance).T, light_curve)
