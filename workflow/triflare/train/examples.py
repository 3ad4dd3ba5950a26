"""Labelled examples: what the search itself finds in scenes whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.classify.features import N_FEATURES, feature_vector, is_gain_change
from triflare.core.candidates import CLASSES
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.detect.settings import DetectSettings
from triflare.detect.triggers import Detections, Trigger
from triflare.evaluate.matching import matches
from triflare.inject.events import Event
from triflare.inject.faults import Fault
from triflare.measure.measurements import Measurement
from triflare.pipeline import Pipeline
from triflare.simulate.arrays import Array
from triflare.train.backgrounds import Background, draw_array
from triflare.train.samples import LabelledFeatures
from triflare.train.scenes import Scene, simulate_scene, stage_scene

_FALSE_ALARMS = 1.0  # a loose cut, so that each scene also gives examples of noise
# Marginal examples of noise and interference are thinned to a share, which sets the prior: an event
# that passes the default cut, and shows no sign of being anything else, is a transient.
_BEYOND_CHANCE = 0.003  # false alarms
_MARGINAL_SHARE = 0.2
_LEAST_BAND_SHARE = 0.25
_OWN_SHARE = 0.5  # of the scenes, when the user gives an array or a background


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.float32]  # (example, input)
    kinds: tuple[str, ...]  # "noise", "transient" or a kind of interference
    scene: NDArray[np.int64]  # (example,) so that no scene is on both sides of a split

    def select(self, chosen: NDArray[np.bool_]) -> LabelledFeatures:
        """A transient that nothing could tell from a change of gain counts as noise."""
        labels = np.array(
            [CLASSES.index(kind if kind in CLASSES else "rfi") for kind in self.kinds]
        )
        hidden = (labels == CLASSES.index("transient")) & is_gain_change(self.features)
        return LabelledFeatures(
            self.features[chosen], np.where(hidden, CLASSES.index("noise"), labels)[chosen]
        )


def make_examples(
    scenes: range,
    seed: int,
    own: Array | Background | None = None,
    progress: bool = False,
) -> Examples:
    """Scene n is the same in any range. Arrays are random, but for half of them given `own`."""

    def harvest(number: int) -> list[tuple[NDArray[np.float32], str, int]]:
        rng = np.random.default_rng([seed, number])
        basis = own if own and rng.random() < _OWN_SHARE else draw_array(rng)
        scene = (
            stage_scene(rng, basis) if isinstance(basis, Background) else simulate_scene(rng, basis)
        )
        return [(*row, number) for row in _harvest(rng, scene)]

    found = [
        row for number in tqdm(scenes, "scenes", disable=not progress) for row in harvest(number)
    ]
    features, kinds, numbers = ([row[column] for row in found] for column in range(3))
    return Examples(
        np.array(features, np.float32).reshape(len(found), N_FEATURES),
        tuple(map(str, kinds)),
        np.array(numbers, np.int64),
    )


def join_examples(parts: Sequence[Examples]) -> Examples:
    return Examples(
        np.concatenate([part.features for part in parts]),
        tuple(kind for part in parts for kind in part.kinds),
        np.concatenate([part.scene for part in parts]),
    )


def _harvest(rng: np.random.Generator, scene: Scene) -> list[tuple[NDArray[np.float32], str]]:
    setup, found = scene.visibilities.setup, []
    own_triggers = list(_detect(scene.restless).table.rows(Trigger)) if scene.restless else []
    # No feature depends on a position, so none is looked for.
    measurements = Pipeline(scene.visibilities).measure(_detect(scene.visibilities), localise=None)
    for measurement in measurements.table.rows(Measurement):
        trigger = measurement.trigger
        is_new = not any(_repeats(trigger, own) for own in own_triggers)
        kind = (is_new and _find_cause(setup, measurement, scene.events)) or scene.stray_kind
        marginal = kind != "transient" and trigger.false_alarms > _BEYOND_CHANCE
        if kind == "transient" and trigger.bands.sum() < _LEAST_BAND_SHARE * trigger.n_live_bands:
            continue  # a fragment of one, which must not teach that narrow bursts are transients
        if kind and (not marginal or rng.random() < _MARGINAL_SHARE):
            found.append((feature_vector(setup, measurement), kind))
    return found


def _detect(vis: Visibilities) -> Detections:
    return Pipeline(vis).detect(DetectSettings(), _FALSE_ALARMS)


def _repeats(trigger: Trigger, own: Trigger) -> bool:
    """Whether the scene had much the same trigger before anything was put into it."""
    overlap = own.start <= trigger.start + trigger.width and trigger.start <= own.start + own.width
    return overlap and trigger.significance < 1.5 * own.significance


def _find_cause(setup: Setup, measurement: Measurement, injected: list[Event]) -> str:
    """The kind of the injected event that a trigger lies on; empty if there is none."""
    trigger = measurement.trigger
    step_s = setup.step_s[trigger.start]
    mjd = setup.mjd[trigger.start] + (trigger.width - 1) / 2 * step_s / SECONDS_PER_DAY
    near: list[tuple[float, Event]] = []
    for cause in injected:
        if isinstance(cause, Fault):  # its ringing counts, and a lasting one shows at its edge
            from_edge_s = abs(mjd - cause.mjd) * SECONDS_PER_DAY - cause.width_s / 2
            slack_s = (1 + trigger.width) * step_s
            if abs(from_edge_s) < 3 * slack_s or from_edge_s < 0 and cause.width_s < 30 * step_s:
                near.append((abs(from_edge_s) + slack_s, cause))
        elif matches(setup, measurement.curve, cause):
            near.append((0.0, cause))
    # Of a transient and a burst at the same time, the burst is the narrow-band one.
    near.sort(key=lambda pair: (pair[0], ("narrow" in pair[1].kind) != trigger.narrowband))
    return near[0][1].kind if near else ""
