"""Measure the triggers of the image search, and gather what their pictures show."""

from dataclasses import dataclass, replace
from itertools import groupby
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import composite_closure_products
from triflare.core.baselines import to_matrix
from triflare.core.candidates import Candidate, Evidence
from triflare.core.geometry import offset_to_radec_deg
from triflare.core.tables import Table
from triflare.core.visibilities import SECONDS_PER_DAY, SPEED_OF_LIGHT_M_S
from triflare.detect.image_triggers import ImageTrigger
from triflare.imaging.exact_sums import FilteredTrial
from triflare.imaging.field_images import FieldImages
from triflare.imaging.field_search import near, phase_pulse
from triflare.imaging.product import StoredImages
from triflare.imaging.pulses import SAME_PLACE_RAD, measure_spectrum
from triflare.measure.fringes import Fringes
from triflare.measure.light_curve import find_half_maximum, find_occupied_bands
from triflare.measure.positions import Location, close_up
from triflare.measure.settings import LocaliseSettings

_MARGIN_STEPS, _MARGIN_WIDTHS = 12, 3
_RIVAL_LOG_ODDS = 7.0  # a side lobe that is less unlikely than this widens the error
_USUAL_QUANTILE = 0.35  # of a light curve; no pulse fills more than half of a field's time
_FAINT_SIGMAS = 15.0  # below this a light curve says less of the width than the best trial does


@dataclass(frozen=True)
class ImageMeasurement:
    trigger: ImageTrigger
    mjd: float
    width_s: float
    first_mjd: float  # of its wings, in any part of the band
    last_mjd: float
    bands: range  # the sub-bands that show it
    dm: float
    location: Location
    beam_deg: float  # how far off another position may be, and still be the same source's
    flux: float  # above the steady level, in the data's unit
    steady_flux: float  # at its place
    nearby_flux: float  # of the steady sources, each under the envelope of its side lobes


class _Curves(NamedTuple):
    """Dedispersed, above the steady level, and NaN where missing."""

    steps: range  # along the field
    dynamic_spectrum: NDArray[np.float64]  # (band, step) in sigmas
    light_curve: NDArray[np.float64]  # (step,) of the trigger's part of the band, in sigmas
    level: float  # the flux beside the pulse, above the model's
    dip: float  # by which that was raised, where the steps beside it are below the usual flux


def measure_image_triggers(
    images: StoredImages, table: Table, settings: LocaliseSettings
) -> list[ImageMeasurement]:
    measured, triggers = [], table.rows(ImageTrigger)
    for index, group in groupby(sorted(triggers, key=lambda t: t.field), lambda t: t.field):
        field = images.field(index)
        measured += [_measure(images, field, trigger, settings) for trigger in group]
    return sorted(measured, key=lambda each: -each.trigger.significance)


def add_image_evidence(
    images: StoredImages, candidate: Candidate, measurement: ImageMeasurement
) -> Candidate:
    trigger, setup = measurement.trigger, images.setup
    field = images.field(trigger.field)
    curves, (sums, _) = (
        _measure_curves(field, trigger),
        phase_pulse(field, trigger.offset, trigger.trial),
    )
    step = field.steps[trigger.steps[len(trigger.steps) // 2]]
    uvw_m, centre_rad = np.nan_to_num(images.read_uvw(step)), setup.phase_centre_rad[step]
    noise = np.sqrt(2 * sums.variance.sum(axis=0).max())
    received, expected = (
        to_matrix(x.sum(axis=0)).real.sum(axis=1) for x in (sums.values, sums.response)
    )
    power = received / np.where(expected > 0, expected, np.nan) / sums.flux
    whitened = (sums.values.sum(axis=0) / noise).astype(np.complex64)[None, None]
    evidence = Evidence(
        phase_centre_rad=centre_rad,
        time_s=(setup.mjd[field.steps[curves.steps]] - candidate.mjd) * SECONDS_PER_DAY,
        light_curve=curves.light_curve.astype(np.float32),
        dynamic_spectrum=curves.dynamic_spectrum.astype(np.float32),
        closure_products=composite_closure_products(whitened, uvw_m),
        antenna_amplitudes=power.clip(min=0).astype(np.float32),
        posteriors=np.array([[candidate.p_noise, candidate.p_transient, candidate.p_rfi]], "f4"),
    )
    bands = field.band.subbands(trigger.trial.window)
    phased = Fringes(
        (sums.values / noise).astype(np.complex64),
        (2 * sums.variance / noise**2).astype(np.float32),
        uvw_m * (setup.freq_hz[bands] / SPEED_OF_LIGHT_M_S)[:, None, None],
        setup.freq_hz[bands],
        setup.bandwidth_hz[bands],
    )
    finest_rad = np.radians(measurement.beam_deg) / SAME_PLACE_RAD
    image = close_up(phased, centre_rad, measurement.location, 1 / finest_rad)
    return replace(candidate, evidence=evidence, image=image)


def _measure(
    images: StoredImages, field: FieldImages, trigger: ImageTrigger, settings: LocaliseSettings
) -> ImageMeasurement:
    setup, trial, plan = images.setup, trigger.trial, images.sky.fields[trigger.field].plan
    assert plan
    curves, bands = _measure_curves(field, trigger), field.band.subbands(trial.window)
    pulse = slice(trial.start - curves.steps.start, trial.stop - curves.steps.start)
    spectrum = np.nansum(curves.dynamic_spectrum[bands, pulse], axis=1) / np.sqrt(trial.width)
    occupied = np.arange(bands.start, bands.stop)[spectrum != 0][
        find_occupied_bands(spectrum[spectrum != 0])
    ]
    if trigger.significance > _FAINT_SIGMAS:
        pulse = find_half_maximum(curves.light_curve, pulse)
    steps = field.steps[curves.steps[pulse]]
    mjd = np.average(setup.mjd[steps], weights=np.fmax(curves.light_curve[pulse], 0) + 1e-6)

    axes = FilteredTrial(field, trial).axes(trigger.offset)
    phase_error = np.hypot(1 / trigger.significance, np.radians(settings.phase_floor_deg))
    height, distance = plan.side_lobes[:, 0], np.hypot(*plan.side_lobes[:, 1:].T)
    rivals = distance[trigger.significance**2 * (1 - height) < _RIVAL_LOG_ODDS]
    error_rad = max(np.linalg.norm(axes) * phase_error, rivals.max(initial=0) / 2)
    error_deg = np.degrees(np.hypot(error_rad, plan.frame_error_rad))
    place = offset_to_radec_deg(trigger.offset, setup.phase_centre_rad[steps[0]])
    apart_rad = np.linalg.norm((plan.sky.offset - trigger.offset) @ np.linalg.inv(axes).T, axis=1)
    fluxes = plan.sky.spectrum[:, bands].mean(axis=1)
    return ImageMeasurement(
        trigger=trigger,
        mjd=float(mjd),
        width_s=float(setup.step_s[steps].sum()),
        first_mjd=float(setup.mjd[field.steps[trigger.extent[0]]]),
        last_mjd=float(setup.mjd[field.steps[trigger.extent[-1]]]),
        bands=range(occupied[0], occupied[-1] + 1),
        dm=float(field.band.dms[trigger.dm_index]) if len(field.band.dms) > 1 else nan,
        location=Location(*place, float(error_deg)),
        beam_deg=float(np.degrees(SAME_PLACE_RAD * np.linalg.norm(axes, axis=0).min())),
        flux=phase_pulse(field, trigger.offset, trial)[0].flux - curves.dip,
        steady_flux=float(curves.level + fluxes @ np.exp(-(apart_rad**2) / 2)),
        nearby_flux=float(curves.level + np.abs(fluxes) @ (1 / (1 + apart_rad**2 / 4))),
    )


def _measure_curves(field: FieldImages, trigger: ImageTrigger) -> _Curves:
    trial, margin = trigger.trial, max(_MARGIN_STEPS, _MARGIN_WIDTHS * len(trigger.steps))
    steps = field.clip(trigger.extent.start - margin, trigger.extent.stop + margin)
    spectrum = measure_spectrum(field, trigger.offset, steps, near(field, trigger.offset, trial))
    is_beside = ~np.isin(steps, trigger.extent)
    is_beside = is_beside if is_beside.sum() > 1 else ~np.isin(steps, trigger.steps)
    sums, weights = (each[is_beside].sum(axis=0) for each in (spectrum.weighted, spectrum.weight))
    excess = spectrum.weighted - sums / np.maximum(weights, 1e-300) * spectrum.weight
    delays = field.band.delays[trial.window.dm_index].repeat(np.diff(field.band.edges))
    later = np.arange(len(steps))[:, None] + delays
    excess, variance = (
        np.take_along_axis(each, np.minimum(later, len(steps) - 1), 0) * (later < len(steps))
        for each in (excess, spectrum.variance)
    )

    def in_sigmas(values: NDArray, variances: NDArray) -> NDArray[np.float64]:
        return values / np.sqrt(np.where(variances > 0, variances, np.nan))

    bands = field.band.subbands(trial.window)
    light_curve = in_sigmas(excess[:, bands].sum(axis=1), variance[:, bands].sum(axis=1))
    level = sums[bands].sum() / max(weights[bands].sum(), 1e-300)
    weighted, weight = (each[:, bands].sum(axis=1) for each in (spectrum.weighted, spectrum.weight))
    usual = np.quantile(weighted[weight > 0] / weight[weight > 0], _USUAL_QUANTILE)
    dip = max(usual - level, 0)
    return _Curves(
        steps, in_sigmas(excess, variance).T, light_curve, float(level + dip), float(dip)
    )
