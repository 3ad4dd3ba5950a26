"""Gather what the picture and the position of a candidate need."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, Evidence
from triflare.core.visibilities import SECONDS_PER_DAY, VisibilitySource
from triflare.detect.plan import delay_steps
from triflare.measure.description import Description, bin_closure_products
from triflare.measure.light_curve import measure_light_curve


def with_its_evidence(
    source: VisibilitySource,
    candidate: Candidate,
    description: Description,
    posteriors: NDArray[np.float32],
) -> Candidate:
    setup, cutout = source.setup, description.cutout
    event = cutout.event
    curve = measure_light_curve(source, cutout, description.view.template, all_bands=True)
    filtered = np.zeros((len(event.bands), *cutout.filtered.shape[1:]), np.complex64)
    variance = np.zeros(filtered.shape, np.float32)
    filtered[event.bands], variance[event.bands] = cutout.filtered, cutout.variance

    # The trial weighs its steps by the pulse's flux in each, so its uvw is that of their centroid.
    centre = np.clip(curve.centre, event.start, event.start + event.width - 1)
    last = setup.scan_of(event.start)[-1]
    steps = np.minimum(centre + np.rint(delay_steps(setup, event.dm, event.start)), last)
    uvw_at = {step: _interpolate_uvw(source, step) for step in np.unique(steps)}
    evidence = Evidence(
        filtered=filtered,
        variance=variance,
        uvw_m=np.array([uvw_at[step] for step in steps]),
        phase_centre_rad=setup.phase_centre_rad[round(centre)],
        time_s=(setup.mjd[curve.steps] - candidate.mjd) * SECONDS_PER_DAY,
        light_curve=curve.flux,
        dynamic_spectrum=curve.dynamic_spectrum,
        closure_products=bin_closure_products(source, cutout),
        antenna_amplitudes=np.sqrt(description.view.illumination.clip(min=0), dtype=np.float32),
        posteriors=posteriors,
    )
    is_imaged = candidate.label == "transient"
    return replace(candidate, evidence=evidence if is_imaged else evidence.without_visibilities())


def _interpolate_uvw(source: VisibilitySource, step: float) -> NDArray[np.float64]:
    before, after = source.read_uvw(int(step)), source.read_uvw(int(np.ceil(step)))
    between = before + (after - before) * (step % 1)
    return np.where(np.isnan(between), np.fmax(before, after), between)
