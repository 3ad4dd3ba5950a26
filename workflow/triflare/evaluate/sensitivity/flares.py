"""Flares across the MWA's field, and dispersed pulses, through the whole search."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from triflare.core.candidates import Candidate
from triflare.core.dispersion import dispersion_delay_s
from triflare.core.geometry import offset_to_radec_deg
from triflare.core.visibilities import Setup
from triflare.detect.settings import DetectSettings
from triflare.evaluate.matching import distance_deg, labels_at
from triflare.evaluate.sensitivity.common import Row, Run
from triflare.inject.events import add_events
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.pipeline import search
from triflare.simulate.arrays import load_array
from triflare.simulate.geometry import offset_at
from triflare.simulate.schedule import mjd_at, plan_observation
from triflare.simulate.sky import draw_sources, observe_sky
from triflare.train.casting import threshold_flux

_FIELD_RADIUS_DEG = 12.0
_SHARK_FIN_POSITIONS = 26


def measure_flares(run: Run) -> Iterator[Row]:
    mwa = plan_observation(
        load_array("mwa").select(101),
        n_steps=24,
        step_s=2,
        n_channels=128,
        centre_hz=154e6,
        bandwidth_hz=30e6,
    )
    for offset_deg in np.linspace(0, _FIELD_RADIUS_DEG, 4):
        case = f"2-step flare of 0.12, {offset_deg:g} degrees off centre"
        errors = run.repeat(case, 4, partial(_place_faint_flare, run, mwa, offset_deg))
        yield Row(case, "share found and placed", np.mean(np.isfinite(errors)), len(errors))
        yield Row(case, "largest position error, arcminutes", max(errors), len(errors))

    alone = run.repeat("shark fin", _SHARK_FIN_POSITIONS, partial(_find_shark_fin, run, mwa))
    yield Row("Shark-Fin", "share with one row, a transient", np.mean(alone), len(alone))

    vla = plan_observation(load_array("vla"), n_channels=64, bandwidth_hz=256e6, step_s=0.01)
    errors = run.repeat("dispersed", 30, partial(_find_dispersed_pulse, run, vla))
    case = "pulse swept over 12 steps"
    yield Row(case, "share with one row, a transient", np.mean(np.isfinite(errors)), len(errors))
    yield Row(case, "largest relative error of the DM", max(errors), len(errors))


def _place_faint_flare(
    run: Run, setup: Setup, offset_deg: float, rng: np.random.Generator, _: int
) -> float:
    """The error of its position in arcminutes; infinite if it has none."""
    flare = Transient(
        mjd=mjd_at(setup, rng.integers(5, 18) + 0.5),
        width_s=2 * setup.step_s[0],
        flux=0.12,
        offset=offset_at(offset_deg, rng.uniform(0, 360)),
    )
    found = _only_transient(run, rng, setup, flare, _FIELD_RADIUS_DEG)
    if found is None or np.isnan(found.ra_deg):
        return np.inf
    truth_deg = offset_to_radec_deg(flare.offset, setup.phase_centre_rad[0])
    return distance_deg(found, *truth_deg) * 60


def _find_shark_fin(run: Run, setup: Setup, rng: np.random.Generator, position: int) -> bool:
    """The paper's flare rises by 8, 4, 2 and 1 from the fourth step on, and falls by the same."""
    offset_deg = _FIELD_RADIUS_DEG * (position % _SHARK_FIN_POSITIONS) / (_SHARK_FIN_POSITIONS - 1)
    flare = Transient(
        mjd=mjd_at(setup, 4.5),
        width_s=4 * setup.step_s[0],
        flux=15 / np.sqrt(len(setup.freq_hz)),  # in sigmas of one baseline over the whole band
        shape="shark_fin",
        offset=offset_at(offset_deg, rng.uniform(0, 360)),
    )
    return _only_transient(run, rng, setup, flare, _FIELD_RADIUS_DEG) is not None


def _find_dispersed_pulse(run: Run, setup: Setup, rng: np.random.Generator, _: int) -> float:
    """The relative error of its DM; infinite if it is not found once."""
    dm = 12 * setup.step_s[0] / dispersion_delay_s(setup, 1)[0]
    pulse = Transient(
        mjd=mjd_at(setup, rng.uniform(10, 70)),
        width_s=setup.step_s[0],
        flux=threshold_flux(setup, 1) * 3 * 30 ** rng.random(),
        dm=dm,
    )
    found = _only_transient(run, rng, setup, pulse, 0.1, DetectSettings(dm_max=2 * dm))
    return abs(found.dm / dm - 1) if found else np.inf


def _only_transient(
    run: Run,
    rng: np.random.Generator,
    setup: Setup,
    pulse: Transient,
    radius_deg: float,
    detect: DetectSettings = DetectSettings(),
) -> Candidate | None:
    """The pulse's row, if it is a transient and the only row beyond chance."""
    sky = observe_sky(setup, draw_sources(rng, 3, radius_deg, 1.0))
    vis = add_noise(rng, add_events(sky, [pulse]))
    candidates = search(vis, detect=detect, imaging=run.imaging).candidates
    sure = [each for each in candidates if each.false_alarms < 0.001]
    return sure[0] if len(sure) == 1 and labels_at(setup, sure, pulse) == ["transient"] else None
