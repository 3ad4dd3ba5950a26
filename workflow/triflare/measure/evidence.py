"""Go back to the visibilities for what the pictures of a few candidates show."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.core.candidates import Candidate, Evidence
from triflare.core.visibilities import SECONDS_PER_DAY, VisibilitySource
from triflare.detect.triggers import Detections
from triflare.measure.closure_view import bin_closure_products, view_closure
from triflare.measure.cutouts import Cutout, cut_out_triggers
from triflare.measure.fringes import Fringes
from triflare.measure.light_curve import measure_dynamic_spectrum
from triflare.measure.measurements import Measurement, sky_models
from triflare.measure.positions import image_source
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
    triggers = [measurement.trigger for _, measurement, _ in subjects]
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


def _gather(
    source: VisibilitySource,
    sky: SkyModels,
    cutout: Cutout,
    candidate: Candidate,
    measurement: Measurement,
    posteriors: NDArray[np.float32],
) -> Candidate:
    curve, location = measurement.curve, measurement.location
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
    image = image_source(fringes, centre_rad, location) if location.origin == "field" else None
    return replace(candidate, evidence=evidence, image=image)
