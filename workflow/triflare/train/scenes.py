"""Observations with known transients and interference in them, to train and test a model on."""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.inject.emitters import Emitter
from triflare.inject.events import Emission, Event, add_events
from triflare.inject.faults import Fault
from triflare.inject.interference import EMITTER_KINDS, FAULT_KINDS, draw_interference, log_uniform
from triflare.inject.transients import Transient
from triflare.simulate.arrays import Array
from triflare.simulate.geometry import draw_offset
from triflare.simulate.schedule import mjd_at
from triflare.simulate.sky import Source, observe_sky
from triflare.train.backgrounds import (
    Background,
    draw_setup,
    draw_steady_sources,
    receive,
    scintillate,
)

_STEPS_PER_EVENT = 20
_LEVEL_STEP = "level_step"
_RFI_KINDS = (*EMITTER_KINDS, *EMITTER_KINDS, *FAULT_KINDS, "random_baselines", _LEVEL_STEP)
_LEAST_VARIATION = 0.06  # of a steady source; gains and the atmosphere make smaller ones
_MIN_TRANSIENT_SHARE = 0.3  # of the band; narrower emission counts as interference


@dataclass(frozen=True)
class Scene:
    visibilities: Visibilities
    events: list[Event]
    stray_kind: str  # of any other event that is found in it; empty if that is not known
    restless: Visibilities | None = None  # the scene without its events, if it has any of its own


def threshold_flux(setup: Setup, width_steps: float, band_share: float = 1.0) -> float:
    """Roughly the faintest pulse that is found, over the rms of one visibility's real part."""
    n_bands, n_polarisations, _, _ = setup.shape
    per_baseline = 7 / setup.n_antennas + 1.7 / np.sqrt(setup.n_antennas)
    return per_baseline * np.sqrt(2 / (width_steps * n_bands * band_share)) / n_polarisations**0.25


def simulate_scene(rng: np.random.Generator, array: Array) -> Scene:
    setup = draw_setup(rng, array)
    sources = draw_steady_sources(rng, setup)
    sky = observe_sky(setup, sources)
    if sources[0].offset == (0, 0) and rng.random() < 0.2:  # a pulsar: each peak is a transient
        pulsar = scintillate(rng, sky, 0, log_uniform(rng, _LEAST_VARIATION, 0.5))
        return Scene(receive(rng, pulsar), [], "transient")
    if scintillates := rng.random() < 0.4:
        sky = scintillate(rng, sky, log_uniform(rng, 0.002, 0.5), log_uniform(rng, 0.002, 0.02))
    events = [
        _flare(event, sources[0]) if isinstance(event, Transient) and rng.random() < 0.1 else event
        for event in _draw_events(rng, setup, 1.0)
    ]
    restless = receive(deepcopy(rng), sky) if scintillates else None  # with the very same noise
    received = receive(rng, add_events(sky, (e for e in events if isinstance(e, Emission))))
    return Scene(
        add_events(received, (e for e in events if isinstance(e, Fault))), events, "noise", restless
    )


def stage_scene(rng: np.random.Generator, background: Background) -> Scene:
    """Put events into a real observation."""
    events = _draw_events(rng, background.visibilities.setup, background.noise)
    return Scene(add_events(background.visibilities, events), events, "", background.visibilities)


def _draw_events(rng: np.random.Generator, setup: Setup, noise: float) -> list[Event]:
    """Events that keep clear of each other, but for narrow-band bursts during some transients."""
    events: list[Event] = []
    for scan in setup.scans:
        room = min(len(scan), _STEPS_PER_EVENT * rng.choice([1, 1, 2, 4]))
        for first in range(scan.start, scan.stop - room + 1, room):
            width = log_uniform(rng, 0.7, max(room / 3.5, 1))
            centre = first + rng.uniform(0.25, 0.75) * room
            if first == scan.start and rng.random() < 0.1:  # at the very start, or the very end
                centre = first + rng.uniform(0, 2)
            elif first + 2 * room > scan.stop and rng.random() < 0.1:
                centre = scan[-1] - rng.uniform(0, 2)
            events += _draw_event(rng, setup, noise, centre, width)
    return events


def _draw_event(
    rng: np.random.Generator, setup: Setup, noise: float, centre: float, width: float
) -> list[Event]:
    mjd, width_s = mjd_at(setup, centre), width * setup.step_s[int(centre)]

    def draw_flux(faintest: float, band_share: float = 1.0) -> float:
        brightest = rng.choice([4, 30, 3000], p=[0.4, 0.4, 0.2])
        return (
            noise * threshold_flux(setup, width, band_share) * log_uniform(rng, faintest, brightest)
        )

    def draw_rfi(kind: str) -> Event:
        if kind == _LEVEL_STEP:
            return _draw_level_step(rng, setup, mjd)
        flux = draw_flux(1, 1 / len(setup.freq_hz)) if "narrow" in kind else draw_flux(2)
        event = draw_interference(rng, kind, setup, mjd=mjd, width_s=width_s, flux=flux)
        if "narrow" in kind and len(setup.freq_hz) >= 4 and isinstance(event, Emitter):
            return replace(event, response=event.response ** rng.random())  # down to an even one
        return event

    if rng.random() < 0.5:
        return [draw_rfi(str(rng.choice(_RFI_KINDS)))]
    band_share = rng.uniform(_MIN_TRANSIENT_SHARE, 1) if rng.random() < 0.2 else 1.0
    band_share = band_share if len(setup.freq_hz) >= 8 else 1.0
    low_hz, high_hz = setup.freq_hz[[0, -1]] + setup.bandwidth_hz[[0, -1]] * (-0.5, 0.5)
    freq_lo_hz = low_hz + rng.uniform(0, 1 - band_share) * (high_hz - low_hz)
    transient = Transient(
        mjd=mjd,
        width_s=width_s,
        flux=draw_flux(0.8, band_share),
        shape=str(rng.choice(["top_hat", "gaussian", "exponential", "shark_fin"])),
        offset=draw_offset(rng, field_radius_deg(setup) * rng.choice([0.1, 1.0])),
        spectral_index=rng.uniform(-4, 2),
        polarised=rng.choice([0, rng.uniform(-1, 1)]),
        freq_lo_hz=freq_lo_hz,
        freq_hi_hz=freq_lo_hz + band_share * (high_hz - low_hz),
    )
    if len(setup.freq_hz) >= 8 and band_share == 1 and rng.random() < 0.25:
        return [transient, draw_rfi(str(rng.choice(["narrowband_near", "narrowband_horizon"])))]
    return [transient]


def _flare(transient: Transient, source: Source) -> Transient:
    """Move a transient onto a steady source."""
    flux = max(transient.flux, _LEAST_VARIATION * source.flux)
    return replace(transient, offset=source.offset, flux=flux)


def _draw_level_step(rng: np.random.Generator, setup: Setup, mjd: float) -> Fault:
    """All amplitudes low before or after a moment, as when antennas slew."""
    length_s = (np.ptp(setup.mjd) + 1) * SECONDS_PER_DAY
    factors: NDArray[np.complex128] = np.full(setup.shape[3], rng.uniform(0.1, 0.95), complex)
    centre = mjd + rng.choice([-0.5, 0.5]) * length_s / SECONDS_PER_DAY
    return Fault(kind=_LEVEL_STEP, mjd=centre, width_s=length_s, factors=factors)
