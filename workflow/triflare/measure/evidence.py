"""Go back to the visibilities for what the pictures of a few candidates show."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, Evidence
from triflare.core.geometry import radec_deg_to_direction
from triflare.core.visibilities import SECONDS_PER_DAY, VisibilitySource
from triflare.detect.triggers import Detections, Trigger
from triflare.measure.beamforming import form_beam
from triflare.measure.closure_view import bin_closure_products, view_closure
from triflare.measure.cutouts import Cutout, cut_out_triggers
from triflare.measure.flux_pictures import in_flux
from triflare.measure.fringes import Fringes
from triflare.measure.light_curve import measure_dynamic_spectrum
from triflare.measure.measurements import Measurement, sky_models
from triflare.measure.positions import image_source
from triflare.measure.steady_image import add_steady_sky
from triflare.measure.steady_sky import SkyModels

if TYPE_CHECKING:
    from triflare.imaging.product import StoredImages

Subject = tuple[Candidate, Measurement, NDArray[np.float32]]  # with its (pass, class) posteriors


def add_evidence(
    source: VisibilitySource,
    subjects: Sequence[Subject],
    detections: Detections,
    threads: int,
    images: "StoredImages | None" = None,
) -> list[Candidate]:
    """The candidates with their `evidence` and `image`, and otherwise as they were."""
    triggers = [_choose_trial(measurement) for _, measurement, _ in subjects]
    sky = sky_models(source, images)
    done: dict[int, Candidate] = {}
    with ThreadPoolExecutor(threads) as pool:
        for cutouts in cut_out_triggers(source, triggers, detections, threads):
            gathered = pool.map(
                lambda index, cutout: _gather(source, sky, cutout, *subjects[index]),
                cutouts,
                cutouts.values(),
            )
            done.update(zip(cutouts, gathered, strict=True))
    return [done[index] for index in range(len(subjects))]


def _choose_trial(measurement: Measurement) -> Trigger:
    """The trigger's, but over the whole band if it has a flux, for its dynamic spectrum."""
    trigger, has_flux = measurement.trigger, np.isfinite(measurement.brightness.flux)
    return replace(trigger, bands=trigger.bands | has_flux)


def _narrow(cutout: Cutout, trigger: Trigger) -> Cutout:
    """To the trigger's own bands."""
    names, own = ("filtered", "steady", "variance", "inverse_rms", "noise"), trigger.bands
    arrays = {name: getattr(cutout, name)[own[cutout.trigger.bands]] for name in names}
    return replace(cutout, trigger=trigger, **arrays)


def _gather(
    source: VisibilitySource,
    sky: SkyModels,
    wide: Cutout,
    candidate: Candidate,
    measurement: Measurement,
    posteriors: NDArray[np.float32],
) -> Candidate:
    curve, location = measurement.curve, measurement.location
    cutout = _narrow(wide, measurement.trigger)
    fringes, centre_rad = Fringes.of(source, cutout, sky.gains(cutout), curve.centre)
    evidence = Evidence(
        phase_centre_rad=centre_rad,
        time_s=(source.setup.mjd[curve.steps] - candidate.mjd) * SECONDS_PER_DAY,
        light_curve=curve.flux,
        dynamic_spectrum=measure_dynamic_spectrum(cutout.source, cutout, view_closure(cutout)[1]),
        closure_products=bin_closure_products(source, cutout),
        antenna_amplitudes=np.sqrt(measurement.view.illumination.clip(min=0), dtype=np.float32),
        posteriors=posteriors,
    )
    if np.isfinite(measurement.brightness.flux):
        direction = radec_deg_to_direction(location.ra_deg, location.dec_deg, centre_rad)
        bands = range(len(source.setup.freq_hz))
        fluxes, _ = form_beam(wide.source, wide, sky.gains(wide), direction, curve.steps, bands)
        evidence = in_flux(evidence, source.setup, candidate, fluxes, curve, measurement.bands)
    candidate = replace(candidate, evidence=evidence)
    if location.origin != "field":
        return candidate
    candidate = replace(candidate, image=image_source(fringes, centre_rad, location))
    return add_steady_sky(source, sky, candidate, curve.steps)
