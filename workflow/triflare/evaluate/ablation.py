"""What each mechanism and threshold of the image search is worth, on harsh skies.

Triggers are scored before they are labelled, so that the network makes up for nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from triflare.core.candidates import Candidate
from triflare.core.geometry import offset_to_radec_deg
from triflare.core.visibilities import Visibilities
from triflare.detect.image_triggers import ImageTrigger, find_image_triggers
from triflare.detect.settings import DetectSettings
from triflare.evaluate.depth.matching import Rows, match_pulses
from triflare.evaluate.depth.scenes import Pulse, Scene, draw_scene
from triflare.evaluate.depth.settings import EXTRA_NAMES, MODE_NAMES, DepthScene
from triflare.evaluate.depth.summary import fit_depth
from triflare.imaging.settings import ImagingSettings
from triflare.inject.kinds import draw_event
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline
from triflare.simulate.geometry import draw_offset
from triflare.sky.survey import Sky, survey_sky
from triflare.sky.tuning import Tuning

_OF_THE_MODEL = {
    "no gain following": Tuning(follows_gains=False),
    "no common scale": Tuning(follows_scale=False),
    "no wander": Tuning(max_flux_wander=0, max_shift_rad=0),
    "no flares": Tuning(max_flares=0),
    "no weights from scatter": Tuning(weighs_by_scatter=False),
    "source threshold halved": Tuning(source_sigmas=3),
    "source threshold doubled": Tuning(source_sigmas=12),
    "a quarter of the major cycles": Tuning(max_cycles=8),
}
_OF_THE_SEARCH = {  # these share one model
    "as shipped": Tuning(),
    "no fringe filter": Tuning(removes_fringes=False),
    "no tail factor": Tuning(measures_tails=False),
    "no antenna test": Tuning(tests_antennas=False),
    "flare threshold halved": Tuning(flare_sigmas=10),
    "flare threshold doubled": Tuning(flare_sigmas=40),
    "proposed peaks halved": Tuning(peaks_per_step=0.5),
    "proposed peaks doubled": Tuning(peaks_per_step=2),
}
VARIANTS = _OF_THE_SEARCH | _OF_THE_MODEL
_SCENE = DepthScene((1, 4, 12), 5, 6.0, 24.0, n_channels=12, n_steps=36)
_FALSE_ALARMS = 0.1


class _Skies(NamedTuple):
    """A kind of sky. Besides its faint pulses each has a bright one, and one of the faults."""

    scene: DepthScene
    n_antennas: tuple[int, ...]  # of each mode
    source_sigmas: float  # the least flux of the brightest source, over one visibility's noise
    bright_snr: tuple[float, float]
    faults: tuple[str, ...]
    variants: tuple[str, ...] = (*VARIANTS,)


_FAULTS = "sky_swell", "ground_transmitter", "calibration_steps", "hopping_bursts", "off_source"
SKIES = {
    "extended": _Skies(
        replace(_SCENE, extras=EXTRA_NAMES), (48, 30, 30, 27), 0, (30, 3e3), _FAULTS
    ),
    "bright": _Skies(
        _SCENE, (24, 14, 14, 16), 100, (1e4, 1e5), ("ground_transmitter", "sky_swell")
    ),
    # Only at full size do the steady sources have the S/N for their small changes to matter.
    "whole": _Skies(
        DepthScene((1, 4, 12), 8, 6.0, 24.0),
        (0, 0, 0, 0),
        0,
        (1e3, 1e4),
        ("sky_swell",),
        ("as shipped", "no tail factor", "no common scale", "no wander", "no flares"),
    ),
}


def ablate_sky(kind: str, number: int, seed: int, variants: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each pulse and each stray under each variant: by default, the sky's own."""
    scene, vis = _observe(SKIES[kind], number, seed)
    pipeline, rows = Pipeline(vis), []
    masked = pipeline.with_mask([pipeline.flag()]).source
    shared = survey_sky(masked)
    for name in variants or SKIES[kind].variants:
        tuning = VARIANTS[name]
        sky = survey_sky(masked, 0, tuning) if name in _OF_THE_MODEL else _retune(shared, tuning)
        with pipeline.imaged(DetectSettings(), ImagingSettings(), LocaliseSettings(), sky) as done:
            assert done.images
            triggers = find_image_triggers(done.images, ImagingSettings(), _FALSE_ALARMS)
        rows += [
            {"skies": kind, "variant": name, "sky": number} | row for row in _score(scene, triggers)
        ]
    return pd.DataFrame(rows)


def ablation_table(rows: pd.DataFrame) -> pd.DataFrame:
    """For each kind of sky and variant: the depth at each width, the pulses found, the strays."""
    table = []
    for (kind, name), group in rows.groupby(["skies", "variant"], sort=False):
        pulses = group[group.snr <= _SCENE.brightest].astype({"found": bool})
        row = {"skies": kind, "variant": name}
        for width, alike in pulses.groupby("width"):
            columns = (alike[column].to_numpy() for column in ("snr", "found", "sky"))
            row[f"depth_{width:.0f}"] = fit_depth(*columns)[0]
        counts = {"found": pulses.found.sum(), "pulses": len(pulses)}
        table.append(row | counts | {"strays": group.snr.isna().sum()})
    return pd.DataFrame(table)


def _observe(skies: _Skies, number: int, seed: int) -> tuple[Scene, Visibilities]:
    """The modes take turns, and a mode's second sky is raw."""
    turn, index = divmod(number, len(MODE_NAMES))
    settings = replace(skies.scene, n_antennas=skies.n_antennas[index])
    # The skies of `seed` itself are kept for measuring the depth.
    scene = draw_scene(settings, MODE_NAMES[index], turn, raw=bool(turn % 2), seed=seed + 1)
    truth, rng = scene.truth, np.random.default_rng([seed, number])
    flux_jy = max(truth.sky.components.flux_jy[0], skies.source_sigmas * truth.mode.noise_jy)
    truth = truth.with_brightest(flux_jy)
    steps = rng.integers(4, len(truth.setup.mjd) - 4, 2).tolist()
    snr = float(np.exp(rng.uniform(*np.log(skies.bright_snr))))
    bright = Pulse(1, snr, steps[0], draw_offset(rng, truth.mode.half_power_radius_deg))
    scene = replace(scene, pulses=(*scene.pulses, bright))
    kind = skies.faults[number % len(skies.faults)]
    fault = draw_event(rng, kind, truth.backdrop, step=steps[1], width=4, snr=200)
    pulses = [truth.pulse(p.snr, p.width, p.step, p.offset) for p in scene.pulses]
    return scene, truth.observe([*pulses, fault])


def _retune(sky: Sky, tuning: Tuning) -> Sky:
    (field,) = sky.fields
    plan = field.plan and replace(field.plan, sky=replace(field.plan.sky, tuning=tuning))
    return Sky((replace(field, plan=plan),))


def _score(scene: Scene, triggers: list[ImageTrigger]) -> Rows:
    """Strays have no `snr`. Triggers on steady sources are among them."""
    setup, candidates = scene.truth.setup, []
    for each in triggers:
        when = setup.mjd[each.steps].mean(), setup.step_s[each.steps].sum()
        place = offset_to_radec_deg(each.offset, setup.phase_centre_rad[0])
        chance = each.significance, each.false_alarms
        candidates.append(
            Candidate(*when, nan, nan, nan, *chance, "transient", 1, 0, 0, nan, *place)
        )
    pulses, strays = match_pulses(scene, candidates)
    return pulses + strays
