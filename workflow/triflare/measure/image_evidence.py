"""Go back to an imaged field for what the picture of one of its candidates shows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.closure.paper_features import composite_closure_products
from triflare.core.baselines import to_matrix
from triflare.core.candidates import Candidate, Evidence
from triflare.core.visibilities import SECONDS_PER_DAY
from triflare.imaging.product import StoredImages
from triflare.imaging.pulses import SAME_PLACE_RAD
from triflare.measure.closure_view import relative
from triflare.measure.flux_pictures import in_flux
from triflare.measure.image_fringes import phase_trial
from triflare.measure.in_images import ImageMeasurement, cut_trial, measure_spectra
from triflare.measure.positions import close_up
from triflare.measure.steady_image import add_steady_sky
from triflare.measure.steady_sky import SkyModels


def add_image_evidence(
    images: StoredImages,
    sky: SkyModels,
    candidate: Candidate,
    measurement: ImageMeasurement,
    posteriors: NDArray[np.float32],
) -> Candidate:
    trigger, setup = measurement.trigger, images.setup
    field = images.field(trigger.field)
    spectra = measure_spectra(field, trigger)
    phased = phase_trial(images, field, trigger.offset, trigger.trial)
    step = field.steps[trigger.steps[len(trigger.steps) // 2]]
    uvw_m, centre_rad = np.nan_to_num(images.read_uvw(step)), setup.phase_centre_rad[step]
    values, variance = phased.values.sum(axis=0), phased.variance.sum(axis=0)
    power = relative(*(to_matrix(each).real.sum(axis=1) for each in (values, variance)))
    evidence = Evidence(
        phase_centre_rad=centre_rad,
        time_s=(setup.mjd[field.steps[spectra.steps]] - candidate.mjd) * SECONDS_PER_DAY,
        light_curve=spectra.light_curve.astype(np.float32),
        dynamic_spectrum=spectra.sigmas.astype(np.float32),
        closure_products=composite_closure_products(values[None, None], uvw_m),
        antenna_amplitudes=power.clip(min=0).astype(np.float32),
        posteriors=posteriors,
    )
    if np.isfinite(measurement.brightness.flux):
        *_, bands = cut_trial(spectra, trigger.trial, field.band.subbands(trigger.trial.window))
        evidence = in_flux(evidence, setup, candidate, spectra.fluxes, measurement.curve, bands)
    finest_rad = np.radians(measurement.beam_deg) / SAME_PLACE_RAD
    image = close_up(phased, centre_rad, measurement.location, 1 / finest_rad)
    candidate = replace(candidate, evidence=evidence, image=image)
    return add_steady_sky(images, sky, candidate, field.steps[spectra.steps].tolist())
