"""The `classify` stage: from the measurements of the triggers to labelled candidates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from math import nan
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from triflare.classify.feature_sets import FEATURE_SETS
from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import CLASSES, Candidate, SearchResult
from triflare.core.errors import InputError
from triflare.core.places import order_for_pictures
from triflare.core.products import load
from triflare.core.tables import Table
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, VisibilitySource
from triflare.detect.methods import METHODS
from triflare.measure.evidence import Subject, add_evidence
from triflare.measure.measurements import Measurement, Measurements

if TYPE_CHECKING:  # a search without images loads none of their code
    from triflare.imaging.product import StoredImages
    from triflare.measure.in_images import ImageMeasurement

_GAIN_CHANGE_REMARK = "the steady sky, brighter by no more than gains can make it"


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
    labelled: list[Subject] = []
    for measurement in measurements.table.rows(Measurement):
        features = feature_set.vector(setup, measurement)[None]
        posteriors = predict(model, features, passes=settings.dropout_passes, seed=seed)[0]
        candidate = _tabulate(setup, measurement, posteriors, detections.dispersion_searched)
        if candidate.label == "transient" and feature_set.is_gain_change(features):
            candidate = candidate.overruled("noise", _GAIN_CHANGE_REMARK)
        labelled.append((candidate, measurement, posteriors))

    labelled.sort(key=lambda subject: (-subject[0].significance, subject[0].mjd))
    is_repeat = _find_repeats([candidate for candidate, _, _ in labelled])
    kept = [subject for subject, repeat in zip(labelled, is_repeat, strict=True) if not repeat]
    rows = _join_searches(setup, kept, measurements.in_images)
    rows.sort(key=lambda row: (-row[0].significance, row[0].mjd))

    candidates = [candidate for candidate, _ in rows]
    by_closure: dict[int, Subject] = {}
    for row in order_for_pictures(candidates)[: settings.max_pictures]:
        candidate, basis = rows[row]
        if isinstance(basis, tuple):
            by_closure[row] = candidate, *basis[1:]
        elif images:
            from triflare.measure.in_images import add_image_evidence

            candidates[row] = add_image_evidence(images, candidate, basis)
    with_evidence = add_evidence(source, list(by_closure.values()), detections, threads, images)
    for row, candidate in zip(by_closure, with_evidence, strict=True):
        candidates[row] = candidate
    searched = detections.n_trials, detections.threshold, detections.peak_significance
    return SearchResult(setup, method, *searched, tuple(candidates))


def load_model(path: str, method: str) -> Model:
    """The model at `path`, or with no path the one shipped for the method."""
    model = load(path or str(files("triflare") / "models" / f"{method}.h5"), Model)
    if model.features != METHODS[method].features:
        raise InputError(f"{path}: a model for the method {model.features}, not for {method}")
    return model


def _join_searches(
    setup: Setup, by_closure: list[Subject], in_images: Table
) -> list[tuple[Candidate, Subject | ImageMeasurement]]:
    """One row an event, each with what it rests on."""
    if not in_images.names:
        return [(_apply_veto(*subject[:2]), subject) for subject in by_closure]
    from triflare.classify.in_images import find_counterparts, is_wander, label_image_trigger
    from triflare.measure.in_images import ImageMeasurement

    imaged = list(in_images.rows(ImageMeasurement))
    closure_rows = [(candidate, each.location.vetoed) for candidate, each, _ in by_closure]
    counterparts = find_counterparts(setup, closure_rows, imaged)
    rows: list[tuple[Candidate, Subject | ImageMeasurement]] = [
        (_apply_veto(*subject[:2]), subject)
        for subject, counterpart in zip(by_closure, counterparts, strict=True)
        if counterpart is None
    ]
    in_both = set(counterparts)
    for index, each in enumerate(imaged):
        if not is_wander(each):
            candidate = label_image_trigger(setup, each)
            rows.append(
                (replace(candidate, found_by="both") if index in in_both else candidate, each)
            )
    return rows


def _tabulate(
    setup: Setup, measurement: Measurement, posteriors: NDArray[np.float32], has_dm: bool
) -> Candidate:
    trigger, curve, location = measurement.trigger, measurement.curve, measurement.location
    bands = measurement.bands
    p_noise, p_transient, p_rfi = mean = posteriors.mean(axis=0, dtype=float).tolist()
    return Candidate(
        mjd=curve.mjd,
        width_s=curve.width_s,
        freq_lo_mhz=float(setup.edges_hz[0, bands].min() / 1e6),
        freq_hi_mhz=float(setup.edges_hz[1, bands].max() / 1e6),
        dm=trigger.dm if has_dm else nan,
        significance=trigger.significance,
        false_alarms=trigger.false_alarms,
        label=CLASSES[np.argmax(mean)],
        p_transient=p_transient,
        p_rfi=p_rfi,
        p_noise=p_noise,
        p_transient_std=float(posteriors[:, CLASSES.index("transient")].std()),
        ra_deg=location.ra_deg,
        dec_deg=location.dec_deg,
        position_error_deg=location.error_deg,
        remark=location.remark,
    )


def _apply_veto(candidate: Candidate, measurement: Measurement) -> Candidate:
    if candidate.label == "transient" and measurement.location.vetoed:
        return candidate.overruled("rfi", candidate.remark)
    return candidate


def _find_repeats(ranked: Sequence[Candidate]) -> NDArray[np.bool_]:
    """Which candidates a stronger one of their label overlaps in time and frequency, as the two
    edges of a long pulse do once their extents are measured."""
    table = [(c.mjd * SECONDS_PER_DAY, c.width_s, c.freq_lo_mhz, c.freq_hi_mhz) for c in ranked]
    time_s, width_s, low, high = np.reshape(table, (-1, 4)).T
    label = np.array([candidate.label for candidate in ranked])
    by_time, widest_s = np.argsort(time_s), width_s.max(initial=0)
    firsts, stops = np.searchsorted(time_s[by_time], [time_s - widest_s, time_s + widest_s])
    kept = np.zeros(len(ranked), bool)
    for row in range(len(ranked)):
        near = by_time[firsts[row] : stops[row]]
        at_once = np.abs(time_s[near] - time_s[row]) < (width_s[near] + width_s[row]) / 2
        in_band = (low[near] <= high[row]) & (high[near] >= low[row])
        kept[row] = not np.any(kept[near] & at_once & in_band & (label[near] == label[row]))
    return ~kept
