"""Observe a real sky through noise and wandering gains, with pulses of a known strength."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from triflare.core.baselines import antenna_pairs
from triflare.core.errors import InputError
from triflare.core.geometry import Offset
from triflare.core.visibilities import Setup, Visibilities
from triflare.inject.backdrop import Backdrop, thermal_snr
from triflare.inject.events import Event
from triflare.inject.gains import draw_gains, multiply_by_gains
from triflare.inject.instrument import ResponseChange
from triflare.inject.sky_events import Scintillation
from triflare.inject.transients import Transient
from triflare.simulate.modes import Mode, plan_mode
from triflare.simulate.population import draw_extended, draw_population, draw_side_lobes
from triflare.simulate.real_sky import WanderingSky, predict_sky, set_wandering
from triflare.simulate.schedule import mjd_at
from triflare.simulate.sky import Source
from triflare.simulate.wander import draw_wander

EXTRAS = ("smearing", "bandpass", "flags", "extended", "side_lobes")
_PHASE_WANDER_RAD, _AMPLITUDE_WANDER, _WANDER_S = np.radians(2), 0.003, 120.0
_RAW_AMPLITUDES, _RAW_DELAY_S = (0.7, 1.4), 5e-9
_RAW_RIPPLE, _CALIBRATED_RIPPLE = 0.15, 0.01  # rms of the log amplitude, and of the phase


@dataclass(frozen=True)
class RealSky:
    """The truth behind an observation. Baseline (i, j) is multiplied by conj(gain[i]) gain[j]."""

    mode: Mode
    setup: Setup
    sky: WanderingSky
    bandpass: NDArray[np.complex64]  # (channel, polarisation, antenna) the gains' steady part
    gain_wander: NDArray[np.complex64]  # (step, antenna) their changing part
    extras: frozenset[str]
    noise_seed: int

    def pulse(self, snr: float, width: float, step: float, offset: Offset) -> Transient:
        return pulse_of_snr(self.setup, self.mode.noise_jy, snr, width, step, offset)

    @property
    def backdrop(self) -> Backdrop:
        parts = self.sky.components
        columns = parts.flux_jy.tolist(), map(tuple, parts.offset), parts.spectral_index.tolist()
        sources = tuple(map(Source, *columns))
        return Backdrop(self.setup, self.mode.noise_jy, sources, self.mode.half_power_radius_deg)

    def with_brightest(self, flux_jy: float) -> "RealSky":
        """The same sky, in which the brightest source has that apparent flux."""
        parts = self.sky.components
        parts = replace(parts, flux_jy=np.append(flux_jy, parts.flux_jy[1:]))
        return replace(self, sky=replace(self.sky, components=parts))

    def observe(self, events: Iterable[Event] = ()) -> Visibilities:
        """Visibilities in Jy. Each call has the same noise and flags."""
        rng, smear = np.random.default_rng(self.noise_seed), "smearing" in self.extras
        events, sky = list(events), self.sky
        for event in events:
            if isinstance(event, Scintillation):
                sky = replace(sky, brightness=sky.brightness * event.brightness)
        vis = predict_sky(self.setup, sky, smear=smear)
        for event in events:
            if isinstance(event, ResponseChange):
                replace(event, noise=0.0).add_to(vis)
        for channel in vis.data.view(np.float32):
            channel += self.mode.noise_jy * rng.standard_normal(channel.shape, np.float32)
        for event in events:
            if isinstance(event, Transient):
                event = replace(event, smeared_in_channel=smear, smeared_in_step=smear)
            if not isinstance(event, Scintillation | ResponseChange):
                event.add_to(vis)
        wander = np.repeat(self.gain_wander[:, None], len(self.setup.polarisations), axis=1)
        multiply_by_gains(vis.data, self.bandpass, wander, vis.data)
        if "flags" in self.extras:
            _flag(rng, vis)
        return vis


def plan_real_sky(
    rng: np.random.Generator, mode: Mode, *, raw: bool = False, extras: Collection[str] = ()
) -> RealSky:
    """Draw a pointing, a sky and gains. One seed gives one sky, whether it is raw or not."""
    if unknown := set(extras) - set(EXTRAS):
        raise InputError(f"unknown extras {sorted(unknown)}: give any of {', '.join(EXTRAS)}")
    for_sky, for_gains, for_extras = rng.spawn(3)
    setup = plan_mode(for_sky, mode)
    components = draw_population(for_sky, mode)
    brightest_jy = components.flux_jy.max(initial=0)
    if "extended" in extras:
        components += draw_extended(for_extras, mode, brightest_jy)
    if "side_lobes" in extras:
        components += draw_side_lobes(for_extras, mode, brightest_jy)
    amplitude, phase = draw_wander(for_gains, setup, _WANDER_S, (2, setup.n_antennas)).swapaxes(
        0, 1
    )
    wander = np.exp(_AMPLITUDE_WANDER * amplitude + 1j * _PHASE_WANDER_RAD * phase)
    return RealSky(
        mode,
        setup,
        set_wandering(for_sky, setup, components),
        _draw_bandpass(for_gains, setup, raw, "bandpass" in extras),
        wander.astype(np.complex64),
        frozenset(extras),
        int(rng.integers(2**63)),
    )


def observe_real_sky(
    rng: np.random.Generator,
    mode: Mode,
    *,
    raw: bool = False,
    events: Iterable[Event | Callable[[RealSky], Event]] = (),
    extras: Collection[str] = (),
) -> Visibilities:
    """Plan and observe in one call. An event may be a function of the plan."""
    plan = plan_real_sky(rng, mode, raw=raw, extras=extras)
    return plan.observe(event if isinstance(event, Event) else event(plan) for event in events)


def pulse_of_snr(
    setup: Setup, noise: float, snr: float, width: float, step: float, offset: Offset
) -> Transient:
    """A top-hat if `width` is 1 step, else a Gaussian of that FWHM, of a given thermal S/N."""
    pulse = Transient(
        mjd=mjd_at(setup, step),
        width_s=width * float(setup.step_s[int(step)]),
        shape="top_hat" if width == 1 else "gaussian",
        flux=1.0,
        offset=offset,
    )
    return replace(pulse, flux=snr / thermal_snr(setup, noise, pulse))


def _draw_bandpass(
    rng: np.random.Generator, setup: Setup, raw: bool, rippled: bool
) -> NDArray[np.complex64]:
    bandpass = np.ones((*setup.shape[:2], setup.n_antennas), np.complex64)
    if raw:
        bandpass *= draw_gains(rng, setup, delay_s=_RAW_DELAY_S).bandpass
        bandpass *= rng.uniform(*_RAW_AMPLITUDES, bandpass.shape[1:])
    if rippled:
        ripple = _RAW_RIPPLE if raw else _CALIBRATED_RIPPLE
        for part in 1, 1j:
            bandpass *= draw_gains(rng, setup, phase_rad=0, ripple=ripple).bandpass ** part
    return bandpass


def _flag(rng: np.random.Generator, vis: Visibilities) -> None:
    """Lose a tenth of the band, one antenna, another for a quarter of the time, 2% at random."""
    n_channels, _, n_steps, _ = vis.setup.shape
    first, second = antenna_pairs(vis.setup.n_antennas)
    dead, resting = rng.choice(vis.setup.n_antennas, 2, replace=False)
    channel, step = rng.integers(n_channels), rng.integers(n_steps)
    vis.weight[channel : channel + n_channels // 10] = 0
    vis.weight[..., (first == dead) | (second == dead)] = 0
    vis.weight[:, :, step : step + n_steps // 4, (first == resting) | (second == resting)] = 0
    for data, weight in zip(vis.data, vis.weight, strict=True):
        weight *= rng.random(weight.shape, np.float32) >= 0.02
        data *= weight > 0
