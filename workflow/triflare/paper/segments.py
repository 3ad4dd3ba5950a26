"""Labelled data segments: a static sky with noise, one transient and one burst of RFI."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from triflare.core.candidates import CLASSES
from triflare.core.visibilities import Visibilities
from triflare.ingest.observation import read_observation
from triflare.ingest.settings import IngestSettings
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.paper.dataset import Truth
from triflare.paper.settings import TRANSIENT_FLUX, PaperEventSettings
from triflare.paper.skies import FIELD_RADIUS_DEG, N_CHANNELS
from triflare.simulate.geometry import draw_offset
from triflare.simulate.schedule import mjd_at

_CHANNELS_KEPT = 3
_MAX_WIDTH_STEPS = 10
_CLEAR_STEPS = 16  # the noise and RFI samples are at least this far from the pulse's peak


def read_skies(folder: Path) -> list[Visibilities]:
    settings = IngestSettings(subbands=N_CHANNELS)
    return [read_observation([path], settings) for path in sorted(folder.glob("*.ms"))]


def make_segments(
    skies: Sequence[Visibilities],
    settings: PaperEventSettings,
    snr: int,
    seed: int,
    progress: bool = False,
) -> tuple[Visibilities, Truth]:
    """All the segments as the scans of one observation, whose clock restarts with each scan.

    Skies and segments are both split 80/10/10, so that the parts have neither in common.
    """
    rng = np.random.default_rng([seed, snr])
    skies = [_keep_channels(sky) for sky in skies]
    n_segments, n_steps = settings.samples_per_class, len(skies[0].setup.mjd)
    part_of_sky, part = _split(len(skies)), _split(n_segments)
    sky = np.array([rng.choice(np.flatnonzero(part_of_sky == each)) for each in part])
    noise = np.hypot(settings.thermal_noise, settings.measurement_error)
    segments, steps, widths = [], [], []
    for index in trange(n_segments, desc="segments", disable=not progress):
        segments.append(add_noise(rng, skies[sky[index]], noise))
        widths.append(rng.uniform(1, _MAX_WIDTH_STEPS))
        labelled = _add_events(rng, segments[-1], settings, TRANSIENT_FLUX[snr], widths[-1])
        steps += [index * n_steps + labelled[name] for name in CLASSES]
    truth = Truth(
        step=np.array(steps),
        label=np.tile(np.arange(len(CLASSES)), n_segments),
        part=part.repeat(len(CLASSES)),
        sky=sky.repeat(len(CLASSES)),
        width_steps=np.repeat(widths, len(CLASSES)),
    )
    return _join_as_scans(segments), truth


def _split(n: int) -> NDArray[np.int64]:
    """(n,) indices into dataset.PARTS."""
    return np.repeat([0, 1, 2], [n - 2 * (n // 10), n // 10, n // 10])


def _keep_channels(sky: Visibilities) -> Visibilities:
    """The first, the middle and the last."""
    setup = sky.setup
    kept = np.linspace(0, len(setup.freq_hz) - 1, _CHANNELS_KEPT).astype(int)
    setup = replace(setup, freq_hz=setup.freq_hz[kept], bandwidth_hz=setup.bandwidth_hz[kept])
    return Visibilities(setup, sky.data[kept], sky.weight[kept], sky.uvw_m)


def _add_events(
    rng: np.random.Generator,
    segment: Visibilities,
    settings: PaperEventSettings,
    flux: float,
    width_steps: float,
) -> dict[str, int]:
    """Change the segment in place, and return the step whose difference shows each class."""
    setup = segment.setup
    n_steps, step_s = len(setup.mjd), setup.step_s[0]
    peak = rng.uniform(n_steps / 4, 3 * n_steps / 4)
    transient = Transient(
        mjd=mjd_at(setup, peak),
        width_s=width_steps * step_s,
        shape=settings.pulse_shape,
        flux=flux,
        offset=draw_offset(rng, FIELD_RADIUS_DEG),
    )
    transient.add_to(segment)
    lit, envelope = transient.envelope(setup)
    steepest_rise = lit.start + np.diff(envelope[0], prepend=0).argmax()

    # Odd steps only: the first step has no difference, and RFI spoils the one after its own.
    clear = [step for step in range(1, n_steps, 2) if abs(step - peak) >= _CLEAR_STEPS]
    quiet, burst = map(int, rng.choice(clear, 2, replace=False))
    draw_interference(
        rng, "random_baselines", setup, mjd=setup.mjd[burst], width_s=step_s, flux=settings.rfi_flux
    ).add_to(segment)
    return {"noise": quiet, "transient": steepest_rise, "rfi": burst}


def _join_as_scans(segments: Sequence[Visibilities]) -> Visibilities:
    setups = [segment.setup for segment in segments]
    setup = replace(
        setups[0],
        mjd=np.concatenate([each.mjd for each in setups]),
        step_s=np.concatenate([each.step_s for each in setups]),
        scan=np.arange(len(setups)).repeat(len(setups[0].mjd)),
        phase_centre_rad=np.concatenate([each.phase_centre_rad for each in setups]),
    )
    return Visibilities(
        setup,
        np.concatenate([segment.data for segment in segments], axis=2),
        np.concatenate([segment.weight for segment in segments], axis=2),
        np.concatenate([segment.uvw_m for segment in segments]),
    )
