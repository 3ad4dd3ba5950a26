"""The `classify` stage: from the scores of a search to its labelled candidates."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from math import nan

import numpy as np
from numpy.typing import NDArray

from triflare.classify.evidence import with_its_evidence
from triflare.classify.features import is_gain_change
from triflare.classify.model import Model
from triflare.classify.network import predict
from triflare.classify.settings import ClassifySettings
from triflare.core.candidates import CLASSES, Candidate, SearchResult
from triflare.core.errors import InputError
from triflare.core.products import load
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, VisibilitySource
from triflare.detect.events import find_events
from triflare.detect.scores import Scores
from triflare.measure.description import Description, describe_events
from triflare.measure.light_curve import find_lit_bands

_GAIN_CHANGE_REMARK = "the steady sky, brighter by no more than gains can make it"


def classify_events(
    source: VisibilitySource,
    scores: Scores,
    settings: ClassifySettings,
    *,
    seed: int = 0,
    threads: int = 1,
) -> SearchResult:
    setup, method = source.setup, scores.settings.method
    model = load_model(settings.model, method)
    detections = find_events(setup, scores, settings.max_false_alarms)
    candidates: list[Candidate] = []
    pictured: list[tuple[Candidate, Description, NDArray[np.float32]]] = []
    for description in describe_events(source, detections.events, scores.settings, threads):
        features = description.features[None]
        posteriors = predict(model, features, passes=settings.dropout_passes, seed=seed)[0]
        candidate = _tabulate(setup, description, posteriors, detections.dispersion_searched)
        if candidate.label == "transient" and method == "matched" and is_gain_change(features):
            candidate = candidate.overruled("noise", _GAIN_CHANGE_REMARK)
        candidates.append(candidate)
        pictured.append((candidate, description, posteriors))
        pictured.sort(key=lambda entry: (entry[0].label != "transient", -entry[0].significance))
        del pictured[settings.max_pictures :]

    with ThreadPoolExecutor(threads) as pool:
        gathered = pool.map(lambda entry: with_its_evidence(source, *entry), pictured)
        with_evidence = dict(zip((id(entry[0]) for entry in pictured), gathered, strict=True))
    candidates = [with_evidence.get(id(each), each) for each in _drop_repeats(candidates)]
    searched = detections.n_trials, detections.threshold, detections.peak_significance
    return SearchResult(setup, method, *searched, tuple(candidates))


def load_model(path: str, method: str) -> Model:
    """The model at `path`, or with no path the one shipped for the method."""
    model = load(path or str(files("triflare") / "models" / f"{method}.h5"), Model)
    if model.features != method:
        raise InputError(f"{path}: a model for the method {model.features}, not for {method}")
    return model


def _tabulate(
    setup: Setup, description: Description, posteriors: NDArray[np.float32], has_dm: bool
) -> Candidate:
    event, curve = description.cutout.event, description.curve
    spectrum = description.view.spectrum
    has_data = (spectrum != 0) | (not spectrum.any())
    bands = np.flatnonzero(event.bands)[has_data][find_lit_bands(spectrum[has_data])]
    p_noise, p_transient, p_rfi = mean = posteriors.mean(axis=0, dtype=float).tolist()
    return Candidate(
        mjd=float(np.interp(curve.centre, curve.steps, setup.mjd[curve.steps])),
        width_s=float(setup.step_s[curve.pulse].sum()),
        freq_lo_mhz=float(setup.edges_hz[0, bands].min() / 1e6),
        freq_hi_mhz=float(setup.edges_hz[1, bands].max() / 1e6),
        dm=event.dm if has_dm else nan,
        significance=event.significance,
        false_alarms=event.false_alarms,
        label=CLASSES[np.argmax(mean)],
        p_transient=p_transient,
        p_rfi=p_rfi,
        p_noise=p_noise,
        p_transient_std=float(posteriors[:, CLASSES.index("transient")].std()),
    )


def _drop_repeats(candidates: list[Candidate]) -> list[Candidate]:
    """Most significant first, without those that a stronger one of their label overlaps in time
    and frequency, as the two edges of a long pulse do once their extents are measured."""
    ranked = sorted(candidates, key=lambda candidate: (-candidate.significance, candidate.mjd))
    table = [(c.mjd * SECONDS_PER_DAY, c.width_s, c.freq_lo_mhz, c.freq_hi_mhz) for c in ranked]
    time_s, width_s, low, high = np.reshape(table, (-1, 4)).T
    label = np.array([candidate.label for candidate in ranked])
    kept = np.zeros(len(ranked), bool)
    for row in range(len(ranked)):
        at_once = np.abs(time_s - time_s[row]) < (width_s + width_s[row]) / 2
        in_band = (low <= high[row]) & (high >= low[row])
        kept[row] = not np.any(kept & at_once & in_band & (label == label[row]))
    return [candidate for candidate, keep in zip(ranked, kept, strict=True) if keep]
