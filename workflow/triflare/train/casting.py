"""Choose the events of a training scene. How often each is drawn is the network's prior."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from triflare.core.errors import InputError
from triflare.core.visibilities import Setup
from triflare.inject.backdrop import Backdrop, Cue
from triflare.inject.emitters import Emitter
from triflare.inject.events import Event
from triflare.inject.instrument import draw_gusts
from triflare.inject.interference import EMITTER_KINDS, FAULT_KINDS, log_uniform
from triflare.inject.kinds import KINDS, draw_event
from triflare.inject.sky_events import Scintillation
from triflare.inject.transients import Transient

_STEPS_PER_EVENT = 12, 24, 48
_STEPS_PER_IMAGED_EVENT = 6, 8, 16  # such a scene is dear, so it is packed more closely
_COINCIDING = 0.25  # of the pulses in images, which fall at the very time of another event
_IMAGE_THRESHOLD = 6.0  # about the thermal S/N that a small image search needs
_FAULTS = (
    *FAULT_KINDS,
    "slewing",
    "off_source",
    "scale_jump",
    "scale_jump",
    "gain_swell",
    "dropout",
)
_INTERFERENCE = (*EMITTER_KINDS, "random_baselines", "garbage", "hopping_bursts", "dense_bursts")
# Only their phases tell these from a pulse, or a narrow burst in the sky from a transmitter:
_NEED_PHASES = ("satellite", "aircraft", "sun", "ground_transmitter", "broadband_even")
_NARROW = ("narrow_burst", "narrow_burst", "drifting_burst")


def threshold_flux(setup: Setup, width_steps: float, band_share: float = 1.0) -> float:
    """Roughly the faintest pulse that closure finds, over the rms of one visibility's real part."""
    n_bands, n_polarisations, _, _ = setup.shape
    per_baseline = 7 / setup.n_antennas + 1.7 / np.sqrt(setup.n_antennas)
    return per_baseline * np.sqrt(2 / (width_steps * n_bands * band_share)) / n_polarisations**0.25


def cast_events(
    rng: np.random.Generator, backdrop: Backdrop, *, phased: bool, imaged: bool
) -> list[Event]:
    """Brief events that keep clear of each other in time, but for narrow bursts during some pulses.
    Images tell pulses apart by their places, so there more of them fall at any time."""
    setup, events = backdrop.setup, []
    closure_snr = threshold_flux(setup, 1) * np.sqrt(np.prod(setup.shape) / len(setup.mjd))
    for step, width in _draw_slots(
        rng, setup, _STEPS_PER_IMAGED_EVENT if imaged else _STEPS_PER_EVENT
    ):
        if rng.random() < (0.15 if imaged else 0.45):
            kind, snr = _draw_sky_kind(rng, backdrop, phased), _draw_snr(rng, 0.8 * closure_snr)
            events += _draw(rng, kind, backdrop, step, width, snr)
            if kind == "pulse" and len(setup.freq_hz) >= 8 and rng.random() < 0.2:
                snr = _draw_snr(rng, closure_snr)
                events += _draw(rng, "narrowband_near", backdrop, step, width, snr)
        else:
            kind, snr = _draw_other_kind(rng, backdrop, phased), _draw_snr(rng, 1.3 * closure_snr)
            events += _draw(rng, kind, backdrop, step, width, snr)
    for _ in range(rng.integers(4, 18) if imaged else 0):
        width = max(log_uniform(rng, 0.6, len(setup.mjd) / 3), 1)
        step = rng.uniform(width / 2, len(setup.mjd) - width / 2) - 0.5
        if events and rng.random() < _COINCIDING:
            step = np.interp(
                events[rng.integers(len(events))].mjd, setup.mjd, range(len(setup.mjd))
            )
        snr = _IMAGE_THRESHOLD * log_uniform(rng, 0.8, rng.choice([1.6, 1.6, 5, 20]))
        kind = _draw_sky_kind(rng, backdrop, phased)
        events += _draw(rng, kind, backdrop, step, width, snr) if kind != "outside_burst" else []
    return events


def cast_on_calibrator(rng: np.random.Generator, backdrop: Backdrop) -> list[Event]:
    """With no other source to compare it with, only the noise tells a flare from a fault."""
    kinds = "scale_jump", "scale_jump", "scale_jump", "gain_swell", "flare", "flare", "pulse"
    return [
        event
        for step, width in _draw_slots(rng, backdrop.setup, (12, 16, 24))
        for event in _draw(rng, str(rng.choice(kinds)), backdrop, step, width, _draw_snr(rng, 6))
    ]


def cast_lasting(rng: np.random.Generator, backdrop: Backdrop, share: float) -> list[Event]:
    """For that share of the scenes, something that goes on throughout."""
    kind = str(rng.choice([name for name, kind in KINDS.items() if kind.lasts]))
    return [draw_event(rng, kind, backdrop, step=0)] if rng.random() < share else []


def draw_pulsar(rng: np.random.Generator, backdrop: Backdrop) -> Event:
    """The brightest source alone varies from step to step, by 3 to 70% rms."""
    setup = backdrop.setup
    brightness = np.ones((len(setup.mjd), len(backdrop.sources)))
    gusts = draw_gusts(rng, len(setup.mjd), 1)[:, 0].clip(-3, 3)
    brightness[:, 0] = np.exp(log_uniform(rng, 0.03, 0.7) * gusts)
    when = Cue("scintillation", backdrop, 0, 1, 0).throughout
    return Scintillation(
        **when, sources=backdrop.sources, steps_mjd=setup.mjd, brightness=brightness
    )


def _draw_slots(
    rng: np.random.Generator, setup: Setup, rooms: tuple[int, ...]
) -> Iterator[tuple[float, float]]:
    """The centre and the width of each event, in steps."""
    for scan in setup.scans:
        room = min(len(scan), rng.choice(rooms, p=[0.5, 0.3, 0.2]))
        for first in range(scan.start, scan.stop - room + 1, room):
            centre = first + rng.uniform(0.3, 0.7) * (room - 1)
            if first == scan.start and rng.random() < 0.1:  # at the very start, or the very end
                centre = first + rng.uniform(0, min(2, room - 1))
            elif first + 2 * room > scan.stop and rng.random() < 0.1:
                centre = scan[-1] - rng.uniform(0, min(2, room - 1))
            yield centre, max(log_uniform(rng, 0.6, max(room / 3.5, 1)), 1)


def _draw_snr(rng: np.random.Generator, faintest: float) -> float:
    return faintest * log_uniform(rng, 1, rng.choice([4, 30, 1e3, 1e5], p=[0.42, 0.4, 0.12, 0.06]))


def _draw_sky_kind(rng: np.random.Generator, backdrop: Backdrop, phased: bool) -> str:
    kinds = ["pulse"] * 7 + ["flare"] * bool(backdrop.sources) + ["outside_burst"] * phased
    return str(rng.choice([*kinds, *_NARROW * (phased and len(backdrop.setup.freq_hz) >= 4)]))


def _draw_other_kind(rng: np.random.Generator, backdrop: Backdrop, phased: bool) -> str:
    """A swell of a sky that is all one source is that source's flare, so it is not drawn."""
    powers = np.array([source.flux**2 for source in backdrop.sources])
    is_crowded = bool(powers.max(initial=0) <= 0.7 * powers.sum())
    like_a_flare = ["sky_swell"] * 2 if is_crowded else ["scale_jump"] * 4 * phased + ["gain_swell"]
    kinds = *_FAULTS, *_INTERFERENCE, *_NEED_PHASES * 2 * phased, *like_a_flare
    return str(rng.choice(kinds))


def _draw(
    rng: np.random.Generator, kind: str, backdrop: Backdrop, step: float, width: float, snr: float
) -> list[Event]:
    """Nothing, if the observation does not allow it, as with the Sun at night."""
    setup = backdrop.setup
    step = round(step) if width == 1 and rng.random() < 0.5 else step
    with suppress(InputError):
        width = max(width, 8) if kind.endswith("_bursts") else width
        if kind in ("dropout", "off_source") and rng.random() < 0.5:  # its edges are steps
            width = len(setup.mjd) * rng.uniform(0.15, 0.6)
        event = draw_event(rng, kind, backdrop, step=step, width=width, snr=snr)
        if isinstance(event, Emitter) and "narrowband" in kind and len(setup.freq_hz) >= 4:
            event = replace(event, response=event.response ** rng.random())  # down to an even one
        elif isinstance(event, Transient) and kind == "flare":
            event = replace(event, flux=event.flux * log_uniform(rng, 0.25, 4))
        elif kind == "pulse" and len(setup.freq_hz) >= 8 and rng.random() < 0.15:
            band_hz = np.ptp(setup.edges_hz) * rng.uniform(0.35, 1)
            low_hz = rng.uniform(setup.edges_hz.min(), setup.edges_hz.max() - band_hz)
            event = replace(event, freq_lo_hz=low_hz, freq_hi_hz=low_hz + band_hz)
        return [event]
    return []
