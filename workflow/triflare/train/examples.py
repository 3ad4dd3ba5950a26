"""Labelled examples: what the search itself finds in scenes whose truth is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.classify.features import Features, describe
from triflare.classify.findings import Finding
from triflare.classify.labelling import list_findings, tabulate
from triflare.core.candidates import CLASSES, SKY_LABELS, Candidate
from triflare.detect.settings import DetectSettings
from triflare.evaluate.causes import find_causes
from triflare.evaluate.matching import matches
from triflare.imaging.settings import ImagingSettings
from triflare.inject.events import Event
from triflare.inject.kinds import KINDS
from triflare.inject.transients import Transient
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline
from triflare.simulate.arrays import Array
from triflare.train import scenes
from triflare.train.backgrounds import Background, draw_array
from triflare.train.samples import LabelledFeatures

NOISE, ARTEFACT = "noise", "artefact"  # kinds of row that are none of the injected events
_FALSE_ALARMS = 2.0  # a loose cut, so that the scenes also give examples of noise
_BEYOND_CHANCE = 0.002  # false alarms; a row below this is never called noise
_WITHIN_CHANCE = 0.05  # and one above it is not blamed on a fault that merely shares its time
_SHARES = {  # of the scenes
    "real sky": 0.1,
    "unimaged sky": 0.12,
    "calibrator": 0.02,
    "drift": 0.22,
    "vlbi": 0.09,
    "closure": 0.45,
}
_OWN_SHARE = 0.5  # of the scenes, when the user gives an array or a background


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.float32]  # (example, input)
    names: tuple[str, ...]  # of the inputs
    kinds: tuple[str, ...]  # NOISE, ARTEFACT or a key of KINDS
    scene: NDArray[np.int64]  # (example,) so that no scene is on both sides of a split

    def select(self, chosen: NDArray[np.bool_]) -> "Examples":
        kinds = tuple(kind for kind, kept in zip(self.kinds, chosen, strict=True) if kept)
        return Examples(self.features[chosen], self.names, kinds, self.scene[chosen])

    def column(self, name: str) -> NDArray[np.float32]:
        return self.features[:, self.names.index(name)]

    @property
    def labelled(self) -> LabelledFeatures:
        labels = [CLASSES.index(class_of(kind)) for kind in self.kinds]
        return LabelledFeatures(self.features, np.array(labels, np.int64))


def class_of(kind: str) -> str:
    if kind in KINDS and KINDS[kind].label in SKY_LABELS:
        return "transient"
    return "noise" if kind == NOISE else "rfi"


def make_examples(
    numbers: range, seed: int, own: Array | Background | None = None, progress: bool = False
) -> Examples:
    """Scene n is the same in any range. Arrays are random, but for half of them given `own`."""
    found = [
        (features, kind, number)
        for number in tqdm(numbers, "scenes", disable=not progress)
        for features, kind in harvest(draw_scene(np.random.default_rng([seed, number]), own))
    ]
    names = tuple(found[0][0]) if found else ()
    return Examples(
        np.array([list(row[0].values()) for row in found], np.float32),
        names,
        tuple(row[1] for row in found),
        np.array([row[2] for row in found], np.int64),
    )


def join_examples(parts: Sequence[Examples]) -> Examples:
    parts = [part for part in parts if part.kinds]
    return Examples(
        np.concatenate([part.features for part in parts]),
        parts[0].names,
        tuple(kind for part in parts for kind in part.kinds),
        np.concatenate([part.scene for part in parts]),
    )


def draw_scene(rng: np.random.Generator, own: Array | Background | None = None) -> scenes.Scene:
    if own and rng.random() < _OWN_SHARE:
        if isinstance(own, Background):
            return scenes.staged_scene(rng, own)
        return scenes.closure_scene(rng, own)
    sort = rng.choice(list(_SHARES), p=list(_SHARES.values()))
    makers: dict[str, Callable[[np.random.Generator], scenes.Scene]] = {
        "real sky": scenes.real_sky_scene,
        "unimaged sky": scenes.unimaged_sky_scene,
        "calibrator": scenes.calibrator_scene,
        "drift": scenes.drift_scene,
        "vlbi": scenes.vlbi_scene,
        "closure": lambda rng: scenes.closure_scene(rng, draw_array(rng)),
    }
    return makers[sort](rng)


def harvest(scene: scenes.Scene) -> list[tuple[Features, str]]:
    """The features and the kind of each row whose cause is known."""
    setup, findings = scene.backdrop.setup, search_scene(scene)
    kinds = name_kinds(scene, [tabulate(setup, finding) for finding in findings])
    return [(describe(setup, f), kind) for f, kind in zip(findings, kinds, strict=True) if kind]


def search_scene(scene: scenes.Scene) -> list[Finding]:
    """Of channels that are sub-bands already."""
    detect, imaging, localise = DetectSettings(), ImagingSettings(scene.imaged), LocaliseSettings()
    with Pipeline(scene.visibilities).imaged(detect, imaging, localise) as pipeline:
        detections = pipeline.detect(detect, _FALSE_ALARMS, imaging)
        measurements = pipeline.measure(detections, localise if scene.located else None)
        return list_findings(scene.backdrop.setup, measurements)


def name_kinds(scene: scenes.Scene, rows: Sequence[Candidate]) -> list[str]:
    """Of rows that come most significant first. Empty where the truth is not known."""
    backdrop, setup = scene.backdrop, scene.backdrop.setup
    causes = find_causes(backdrop, scene.events, rows, raw=scene.raw)
    at_its_time = find_causes(backdrop, scene.events, [replace(row, ra_deg=nan) for row in rows])
    bare = search_scene(replace(scene, visibilities=scene.bare)) if scene.bare else []
    own = [tabulate(setup, finding) for finding in bare]
    placed = {
        id(cause) for row, cause in zip(rows, causes, strict=True) if row.found_by != "closure"
    }

    def name(row: Candidate, cause: Event | None, coincident: Event | None) -> str:
        by_closure = row.found_by == "closure"
        if any(matches(setup, row, o) and row.significance < 1.5 * o.significance for o in own):
            return ""
        if by_closure and isinstance(cause, Transient) and id(cause) in placed:
            cause = coincident = None  # an echo of a pulse that has its row
        if cause is None:
            if scene.bare or by_closure and coincident:  # the latter is misplaced
                return ""
            return NOISE if row.false_alarms > _BEYOND_CHANCE else ARTEFACT
        lasts, is_fault = KINDS[cause.kind].lasts, class_of(cause.kind) == "rfi"
        merely_coincides = is_fault and (lasts or not by_closure) or lasts and np.isnan(row.ra_deg)
        return NOISE if merely_coincides and row.false_alarms > _WITHIN_CHANCE else cause.kind

    return list(map(name, rows, causes, at_its_time))
