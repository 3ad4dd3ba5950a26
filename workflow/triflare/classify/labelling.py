"""The `classify` stage: from the measurements of the triggers to labelled candidates."""

from __future__ import annotations

from dataclasses import replace
from importlib.resources import files
from math import nan
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.classify.feature_sets import FEATURE_SETS, FeatureSet
from triflare.classify.findings import Finding, join_triggers
from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.classify.reasons import give_reason
from triflare.classify.settings import ClassifySettings
from triflare.classify.steady_sources import is_shared, measure_rise
from triflare.core.candidates import CLASSES, Candidate, SearchResult
from triflare.core.errors import InputError
from triflare.core.places import order_for_pictures
from triflare.core.products import load
from triflare.core.threads import spread
from triflare.core.visibilities import Setup, VisibilitySource
from triflare.detect.methods import METHODS
from triflare.measure.evidence import Subject, add_evidence
from triflare.measure.measurements import Measurement, Measurements, sky_models

if TYPE_CHECKING:  # a search without images loads none of their code
    from triflare.imaging.product import StoredImages


def classify_triggers(
    source: VisibilitySource,
    measurements: Measurements,
    settings: ClassifySettings,
    *,
    seed: int = 0,
    threads: int = 1,
    images: StoredImages | None = None,
) -> SearchResult:
    """Labels rest on the measurements alone. Visibilities are read only for the pictures."""
    setup, detections = source.setup, measurements.detections
    method = detections.settings.method
    model = load_model(settings.model, method)
    feature_set = FEATURE_SETS[model.features]
    findings = list_findings(setup, measurements)
    vectors = np.reshape(
        [feature_set.vector(setup, f) for f in findings], (-1, len(model.input_mean))
    )
    posteriors = predict(model, vectors, passes=settings.dropout_passes, seed=seed)
    candidates = [
        _label(setup, finding, passes, feature_set, detections.dispersion_searched)
        for finding, passes in zip(findings, posteriors, strict=True)
    ]

    sky = sky_models(source, images)
    by_closure: dict[int, Subject] = {}
    by_image = {}
    for row in order_for_pictures(candidates)[: settings.max_pictures]:
        if isinstance(basis := findings[row].basis, Measurement):
            by_closure[row] = candidates[row], basis, posteriors[row]
        else:
            by_image[row] = candidates[row], basis, posteriors[row]
    with_evidence = add_evidence(source, list(by_closure.values()), detections, threads, images)
    if images:
        from triflare.measure.image_evidence import add_image_evidence

        with_evidence += spread(
            lambda each: add_image_evidence(images, sky, *each), by_image.values()
        )
    for row, candidate in zip([*by_closure, *by_image], with_evidence, strict=True):
        candidates[row] = candidate
    searched = detections.n_trials, detections.threshold, detections.peak_significance
    return SearchResult(setup, method, *searched, tuple(candidates))


def load_model(path: str, method: str) -> Model:
    """The model at `path`, or with no path the one shipped for the method."""
    model = load(path or str(files("triflare") / "models" / f"{method}.h5"), Model)
    suits = [name for name, each in METHODS.items() if each.features == model.features]
    if not suits:
        raise InputError(
            f"{path}: this model was trained on the inputs of another release. Make a new one "
            "with `triflare retrain --out DIR`, or leave classify.model empty"
        )
    if method not in suits:
        raise InputError(f"{path}: a model for the method {suits[0]}, not for {method}")
    return model


def list_findings(setup: Setup, measurements: Measurements) -> list[Finding]:
    """The events that get a row, most significant first."""
    return [each for each in join_triggers(setup, measurements) if not is_shared(each.basis)]


def tabulate(setup: Setup, finding: Finding, has_dm: bool = False) -> Candidate:
    """A finding's row, with no label yet."""
    basis = finding.basis
    location, brightness = basis.location, basis.brightness
    pieces = [each.bands for each in finding.members if type(each) is type(basis)]
    dm = basis.trigger.dm if isinstance(basis, Measurement) else basis.dm
    return Candidate(
        mjd=basis.curve.mjd,
        width_s=basis.curve.width_s,
        freq_lo_mhz=float(setup.edges_hz[0, min(bands[0] for bands in pieces)] / 1e6),
        freq_hi_mhz=float(setup.edges_hz[1, max(bands[-1] for bands in pieces)] / 1e6),
        dm=dm if has_dm else nan,
        significance=basis.trigger.significance,
        false_alarms=basis.trigger.false_alarms,
        label="",
        p_transient=nan,
        p_rfi=nan,
        p_noise=nan,
        p_transient_std=nan,
        ra_deg=location.ra_deg,
        dec_deg=location.dec_deg,
        position_error_deg=location.error_deg,
        found_by=finding.found_by,
        flux=brightness.flux,
        flux_error=brightness.flux_error,
        steady_flux=brightness.steady_flux,
    )


def _label(
    setup: Setup,
    finding: Finding,
    posteriors: NDArray[np.float32],
    feature_set: FeatureSet,
    has_dm: bool,
) -> Candidate:
    """The likeliest class of (pass, class) posteriors."""
    p_noise, p_transient, p_rfi = mean = posteriors.mean(axis=0, dtype=float).tolist()
    label = CLASSES[np.argmax(mean)]
    if (
        label == "transient"
        and feature_set.knows_steady_sources
        and measure_rise(finding.basis) < 1
    ):
        label = "variable"
    return replace(
        tabulate(setup, finding, has_dm),
        label=label,
        p_transient=p_transient,
        p_rfi=p_rfi,
        p_noise=p_noise,
        p_transient_std=float(posteriors[:, CLASSES.index("transient")].std()),
        remark=give_reason(setup, finding, label),
    )
