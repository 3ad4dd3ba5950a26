"""What each safeguard of the closure search is worth. Triggers count, whatever their label."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import Visibilities
from triflare.detect.scoring import score_trials
from triflare.detect.settings import DetectSettings
from triflare.detect.triggers import Trigger, find_triggers
from triflare.detect.tuning import ClosureTuning
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.inject.backdrop import Backdrop
from triflare.inject.events import add_events
from triflare.inject.kinds import draw_event
from triflare.inject.noise import add_noise
from triflare.simulate.arrays import load_array
from triflare.simulate.schedule import plan_observation
from triflare.simulate.sky import draw_sources, observe_sky

VARIANTS = {
    "as shipped": ClosureTuning(),
    "no floor": ClosureTuning(removes_floor=False),
    "no scatter about the floor": ClosureTuning(max_scatter_rise=1),
    "no allowance for leakage": ClosureTuning(leakage_error=0),
    "no test against dips": ClosureTuning(discounts_by_dips=False),
    "no measured tails": ClosureTuning(measures_tails=False),
    "nothing taken out": ClosureTuning(max_rounds=1),
}
_STEPS, _MIDDLE = 160, 80
_OBSERVATIONS, _FALSE_ALARMS = 60, 0.1
Scene = Callable[[np.random.Generator, int], Visibilities]


def measure_closure_ablation(run: Run) -> Iterator[Row]:
    """On 6, 14 and 27 antennas of the VLA in turn, under steady sources of up to 5 sigma."""
    scenes: dict[str, tuple[Scene, Callable[[list[Trigger]], int]]] = {
        "false alarms, fast fringes": (partial(_observe, step_s=8), len),
        "false alarms, restless gains": (partial(_observe, step_s=0.5, gusts=0.04), len),
        "share of faint pulses found": (partial(_observe, pulses=[(0, 4, 14)]), _has_middle),
        "the same beside a bright one": (
            partial(_observe, pulses=[(0, 1, 30), (4, 1, 3000)]),
            _has_middle,
        ),
    }
    for quantity, (scene, count) in scenes.items():
        counts = run.repeat(quantity, _OBSERVATIONS, partial(_count, scene, count))
        for name, mean in zip(VARIANTS, np.mean(counts, axis=0), strict=True):
            yield Row(name, quantity, mean, len(counts))


def _count(
    scene: Scene, count: Callable[[list[Trigger]], int], rng: np.random.Generator, number: int
) -> list[int]:
    vis = scene(rng, number)
    errors = {each.leakage_error: each for each in VARIANTS.values()}
    scores = {key: score_trials(vis, DetectSettings(), tuning=each) for key, each in errors.items()}
    found = (
        find_triggers(vis, scores[each.leakage_error], _FALSE_ALARMS, tuning=each)
        for each in VARIANTS.values()
    )
    return [count(list(each.table.rows(Trigger))) for each in found]


def _has_middle(triggers: list[Trigger]) -> int:
    return any(abs(each.start + (each.width - 1) / 2 - _MIDDLE) <= 2 for each in triggers)


def _observe(
    rng: np.random.Generator,
    number: int,
    *,
    step_s: float = 2,
    pulses: list[tuple[int, int, float]] | None = None,
    gusts: float = 0.0,
) -> Visibilities:
    """A pulse is its steps from the middle, its width and its thermal S/N."""
    array = load_array("vla").select(np.arange(0, 27, (5, 2, 1)[number % 3]))
    setup = plan_observation(
        array,
        n_steps=_STEPS,
        n_channels=4,
        bandwidth_hz=1e6,
        step_s=step_s,
        hour_angle_h=rng.uniform(-2, 2),
    )
    sky = observe_sky(setup, draw_sources(rng, 5, field_radius_deg(setup), 5))
    scale = 1 + gusts * rng.standard_t(5, (_STEPS, 1))
    sky = replace(sky, data=sky.data * scale.astype(np.float32))
    events = [
        draw_event(rng, "pulse", Backdrop(setup, 1), step=_MIDDLE + later, width=width, snr=snr)
        for later, width, snr in pulses or ()
    ]
    return add_noise(rng, add_events(sky, events))
