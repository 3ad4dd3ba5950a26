"""Observations with known events in them, to train and test a model on."""

from dataclasses import dataclass, replace

import numpy as np

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import Visibilities
from triflare.inject.backdrop import Backdrop
from triflare.inject.events import Emission, Event, Series, add_events
from triflare.inject.instrument import ResponseChange
from triflare.inject.interference import log_uniform
from triflare.inject.kinds import draw_event
from triflare.inject.sky_events import Scintillation
from triflare.simulate.arrays import Array
from triflare.simulate.sky import observe_sky
from triflare.train.backgrounds import Background, draw_setup, draw_steady_sources, receive
from triflare.train.casting import cast_events, cast_lasting, cast_on_calibrator, draw_pulsar
from triflare.train.telescopes import draw_calibrator, draw_drift_scan, draw_real_sky, draw_vlbi

_PULSARS = 0.15  # of the real skies, and half as many of the other scenes
_FEWEST_PHASED = 10  # antennas; with fewer, positions and the veto seldom work


@dataclass(frozen=True)
class Scene:
    visibilities: Visibilities
    backdrop: Backdrop
    events: list[Event]
    imaged: bool = False  # whether it is to be searched with images too
    located: bool = True  # whether to look for positions; random phases fit none, and that is dear
    raw: bool = False  # whether solved phases may shift its positions
    bare: Visibilities | None = None  # a real observation without the events, which has its own


def real_sky_scene(rng: np.random.Generator) -> Scene:
    raw = bool(rng.random() < 0.3)
    truth = draw_real_sky(rng, raw, imaged=True)
    if has_pulsar := rng.random() < _PULSARS:
        flux = max(truth.backdrop.sources[0].flux, truth.mode.noise_jy * log_uniform(rng, 1, 30))
        truth = truth.with_brightest(flux)
    backdrop = truth.backdrop
    can_be_phased = not raw or bool(backdrop.sources[0].flux > 0.5 * backdrop.noise)
    events = [draw_pulsar(rng, backdrop)] if has_pulsar else cast_lasting(rng, backdrop, 0.3)
    events += cast_events(rng, backdrop, phased=can_be_phased, imaged=can_be_phased)
    return Scene(truth.observe(events), backdrop, events, imaged=True, raw=raw)


def unimaged_sky_scene(rng: np.random.Generator) -> Scene:
    """A raw, crowded field as `--closure-only` sees it, with nothing subtracted."""
    truth = draw_real_sky(rng, raw=True, imaged=False)
    events = cast_lasting(rng, truth.backdrop, 0.2)
    events += cast_events(rng, truth.backdrop, phased=False, imaged=False)
    return Scene(truth.observe(events), truth.backdrop, events, located=False)


def closure_scene(rng: np.random.Generator, array: Array) -> Scene:
    setup = draw_setup(rng, array)
    calibrated = setup.n_antennas >= _FEWEST_PHASED and bool(rng.random() < 0.25)
    backdrop = Backdrop(setup, 1.0, draw_steady_sources(rng, setup))
    has_pulsar = rng.random() < _PULSARS / 2
    lasting = [draw_pulsar(rng, backdrop)] if has_pulsar else cast_lasting(rng, backdrop, 0.3)
    brief = cast_events(rng, backdrop, phased=calibrated, imaged=False)
    return _observe(rng, backdrop, lasting + brief, calibrated)


def calibrator_scene(rng: np.random.Generator) -> Scene:
    backdrop = draw_calibrator(rng)
    scene = _observe(rng, backdrop, cast_on_calibrator(rng, backdrop), calibrated=True)
    return replace(scene, imaged=True)


def drift_scene(rng: np.random.Generator) -> Scene:
    """Its bandpass is never quite still, and in half of them nothing else happens."""
    backdrop = draw_drift_scan(rng)
    restless = [draw_event(rng, "restless_bandpass", backdrop, step=0)]
    brief = cast_events(rng, backdrop, phased=False, imaged=False) if rng.random() < 0.5 else []
    return _observe(rng, backdrop, restless + brief, calibrated=False)


def vlbi_scene(rng: np.random.Generator) -> Scene:
    """Its gains are always restless, and each station misses some of the scans."""
    backdrop = draw_vlbi(rng)
    restless = [draw_event(rng, "restless_gains", backdrop, step=0)]
    brief = cast_events(rng, backdrop, phased=False, imaged=False) if rng.random() < 0.5 else []
    scene = _observe(rng, backdrop, restless + brief, calibrated=False)
    vis, (first, second) = scene.visibilities, antenna_pairs(backdrop.setup.n_antennas)
    observes = rng.random((vis.setup.scan[-1] + 1, vis.setup.n_antennas)) > 0.2
    observes[:, :4] = True
    kept = (observes[:, first] & observes[:, second])[vis.setup.scan]
    return replace(scene, visibilities=replace(vis, data=vis.data * kept, weight=vis.weight * kept))


def staged_scene(rng: np.random.Generator, background: Background) -> Scene:
    """Events in a real observation, whose phases are not known to be good."""
    vis = background.visibilities
    backdrop = Backdrop(vis.setup, background.noise)
    events = cast_events(rng, backdrop, phased=False, imaged=False)
    return Scene(add_events(vis, events), backdrop, events, located=False, bare=vis)


def _observe(
    rng: np.random.Generator, backdrop: Backdrop, events: list[Event], calibrated: bool
) -> Scene:
    from_outside = Emission | Series | Scintillation
    sky = observe_sky(backdrop.setup, backdrop.sources)
    for event in events:
        if isinstance(event, ResponseChange):
            replace(event, noise=0.0).add_to(sky)
        elif isinstance(event, from_outside):
            event.add_to(sky)
    faults = [event for event in events if not isinstance(event, from_outside | ResponseChange)]
    vis = add_events(receive(rng, sky, calibrated=calibrated), faults)
    return Scene(vis, backdrop, events, located=calibrated)
