"""Labelled examples: what the search itself finds in scenes whose truth is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from triflare.classify.backgrounds import Background, draw_array
from triflare.classify.description import describe_events
from triflare.classify.scenes import Scene, simulate_scene, stage_scene
from triflare.core.candidates import CLASSES
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.detect.events import Event, find_events
from triflare.detect.scoring import score_trials
from triflare.detect.settings import DetectSettings
from triflare.inject.events import Event as InjectedEvent
from triflare.inject.faults import Fault
from triflare.simulate.arrays import Array
from triflare.train.model import Samples

_FALSE_ALARMS = 1.0  # a loose cut, so that each scene also gives examples of noise
# Chance events are thinned to this share, which sets the prior: an event that passes the default
# cut and looks like the sky is more likely a transient than noise.
_NOISE_SHARE = 0.2
_BEYOND_CHANCE = 0.01  # false alarms
_OWN_SHARE = 0.5  # of the scenes, when the user gives an array or a background


@dataclass(frozen=True)
class Examples:
    features: NDArray[np.float32]  # (example, input)
    kinds: tuple[str, ...]  # "noise", "transient" or a kind of interference
    scene: NDArray[np.int64]  # (example,) so that no scene is on both sides of a split

    def select(self, chosen: NDArray[np.bool_]) -> Samples:
        labels = [CLASSES.index(kind if kind in CLASSES else "rfi") for kind in self.kinds]
        return Samples(self.features[chosen], np.array(labels)[chosen])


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
    features, kinds, numbers = zip(*found, strict=True)
    return Examples(np.array(features), kinds, np.array(numbers))


def join_examples(parts: Sequence[Examples]) -> Examples:
    return Examples(
        np.concatenate([part.features for part in parts]),
        tuple(kind for part in parts for kind in part.kinds),
        np.concatenate([part.scene for part in parts]),
    )


def _harvest(rng: np.random.Generator, scene: Scene) -> list[tuple[NDArray[np.float32], str]]:
    vis, settings = scene.visibilities, DetectSettings()
    found = []
    events = find_events(vis.setup, score_trials(vis, settings), _FALSE_ALARMS).events
    for description in describe_events(vis, events, settings):
        event = description.cutout.event
        kind = _find_cause(vis.setup, event, scene.events)
        by_chance = not kind and event.false_alarms > _BEYOND_CHANCE
        if by_chance and scene.stray_kind and rng.random() < _NOISE_SHARE:
            found.append((description.features, "noise"))
        elif not by_chance and (kind or scene.stray_kind):
            found.append((description.features, kind or scene.stray_kind))
    return found


def _find_cause(setup: Setup, event: Event, injected: list[InjectedEvent]) -> str:
    """The kind of the injected event that a detection lies on; empty if there is none."""
    step_s = setup.step_s[event.start]
    mjd = setup.mjd[event.start] + (event.width - 1) / 2 * step_s / SECONDS_PER_DAY
    near: list[tuple[float, InjectedEvent]] = []
    for cause in injected:
        from_edge_s = abs(mjd - cause.mjd) * SECONDS_PER_DAY - cause.width_s / 2
        slack_s = (1 + event.width) * step_s
        if isinstance(cause, Fault):  # its side lobes count, and a lasting one shows at its edge
            if abs(from_edge_s) < 3 * slack_s or from_edge_s < 0 and cause.width_s < 30 * step_s:
                near.append((abs(from_edge_s) + slack_s, cause))
        elif from_edge_s < slack_s + cause.width_s / 2:
            near.append((0.0, cause))
    # Of a transient and a burst at the same time, the burst is the narrow-band one.
    near.sort(key=lambda pair: (pair[0], ("narrow" in pair[1].kind) != event.narrowband))
    return near[0][1].kind if near else ""
