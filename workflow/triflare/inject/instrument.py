"""Faults of the whole instrument: its pointing, its gains, its calibration and its correlator."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from triflare.core.baselines import antenna_pairs
from triflare.core.visibilities import Setup, Visibilities
from triflare.inject.backdrop import Cue
from triflare.inject.emitters import Emitter
from triflare.inject.events import Event, Series
from triflare.inject.faults import Fault
from triflare.inject.interference import draw_interference, log_uniform


@dataclass(frozen=True, kw_only=True)
class GainChange(Event):
    """Multiplies baseline (i, j), noise included, by conj(gain[i]) gain[j]."""

    steps_mjd: NDArray[np.float64]  # (step,) of the whole observation
    gains: NDArray[np.complexfloating]  # (step, antenna)

    def add_to(self, vis: Visibilities) -> None:
        first, second = antenna_pairs(vis.setup.n_antennas)
        gains = self.gains[np.searchsorted(self.steps_mjd, vis.setup.mjd)].astype(np.complex64)
        steps = np.flatnonzero(np.any(gains != 1, axis=1))
        self._scale(vis, steps, gains[steps][:, first].conj() * gains[steps][:, second])

    def _scale(self, vis: Visibilities, steps: NDArray[np.intp], factors: NDArray) -> None:
        """`factors` are (step, baseline)."""
        vis.data[:, :, steps] *= factors


@dataclass(frozen=True, kw_only=True)
class ResponseChange(GainChange):
    """Scales the sky and not the noise. In data that have their noise already, what a factor below
    1 takes of it is put back; a factor above 1 raises it."""

    noise: float  # the rms of a real part; 0 for data that have none yet
    seed: int

    def _scale(self, vis: Visibilities, steps: NDArray[np.intp], factors: NDArray) -> None:
        super()._scale(vis, steps, factors)
        if self.noise:
            lost = self.noise * np.sqrt(np.maximum(1 - np.abs(factors) ** 2, 0))
            for step, level in zip(steps, lost, strict=True):
                vis.data[:, :, step] += level * _noise_of_step(vis, step, self.seed)


@dataclass(frozen=True, kw_only=True)
class BandpassChange(Event):
    """A `GainChange` for each channel."""

    channels: tuple[GainChange, ...]

    def add_to(self, vis: Visibilities) -> None:
        for channel, change in enumerate(self.channels):
            change.add_to(replace(vis, data=vis.data[channel : channel + 1]))


@dataclass(frozen=True, kw_only=True)
class Garbage(Event):
    """Random numbers in place of the data, which are not flagged."""

    loudest: float  # the rms of a real part, in the worst step
    seed: int

    def add_to(self, vis: Visibilities) -> None:
        steps, envelope = self.envelope(vis.setup)
        for step in steps.start + np.flatnonzero(envelope.max(axis=0) >= 0.5):
            level = self.loudest * 0.1 ** _step_rng(vis.setup, step, self.seed + 1).random()
            vis.data[:, :, step] = level * _noise_of_step(vis, step, self.seed)


def draw_slewing(rng: np.random.Generator, cue: Cue) -> Event:
    """A third or more of the antennas reach the source 1 to 5 steps after its scan has begun."""
    setup, n = cue.setup, cue.setup.n_antennas
    scan = setup.scan_of(int(cue.step))
    is_late = rng.permutation(n) < rng.uniform(0.3, 1) * n
    late = rng.integers(1, min(5, max(len(scan) // 4, 1)) + 1, n) * is_late
    steps_to_go = np.maximum(late - np.arange(len(scan))[:, None], 0)
    gains = np.ones((len(setup.mjd), n), complex)
    gains[scan] = np.exp(-((steps_to_go * log_uniform(rng, 0.5, 3)) ** 2))
    cue = replace(cue, step=scan.start + (late.max() - 1) / 2, width=late.max())
    return _change_response(rng, cue, gains)


def draw_off_source(rng: np.random.Generator, cue: Cue) -> Event:
    """From one antenna to all of them lose 30 to 100% of their voltage from the sky."""
    n = cue.setup.n_antennas
    loss = rng.uniform(0.3, 1, n) * (rng.permutation(n) < log_uniform(rng, 0.9, 1.5 * n))
    shape = str(rng.choice(["top_hat", "gaussian"]))
    return _change_response(rng, cue, 1 - np.outer(_profile(cue, shape), loss))


def draw_scale_jump(rng: np.random.Generator, cue: Cue) -> Event:
    """Sky and noise are 1.05 to 3 times as high, or in one case of four as low."""
    factor = (1 + log_uniform(rng, 0.05, 2)) ** rng.choice([1, 1, 1, -1])
    return Fault(**cue.when, factors=np.full(cue.setup.shape[3], factor, complex))


def draw_calibration_steps(rng: np.random.Generator, cue: Cue) -> Event:
    """A new solution every 2 to 12 steps, off by 1 to 10 degrees and a third as much in size."""
    setup = cue.setup
    solution = np.arange(len(setup.mjd)) // rng.integers(2, 13)
    errors = rng.normal(0, 1, (solution[-1] + 1, setup.n_antennas, 2)) @ (1 / 3, 1j)
    errors += rng.normal(0, 0.2, (len(errors), 1))  # the flux scale
    gains = np.exp(np.radians(log_uniform(rng, 1, 10)) * errors[solution])
    return GainChange(**cue.throughout, steps_mjd=setup.mjd, gains=gains)


def draw_garbage(rng: np.random.Generator, cue: Cue) -> Event:
    """Up to 30 to 1,000 times the noise."""
    loudest = cue.backdrop.noise * log_uniform(rng, 30, 1000)
    return Garbage(**cue.when, loudest=loudest, seed=int(rng.integers(2**31)))


def draw_swell(rng: np.random.Generator, cue: Cue) -> Event:
    """The sky alone, or sky and noise, rise by 2 to 40% and fall again, over four steps or more."""
    cue = replace(cue, width=max(cue.width, 4))
    level = np.sqrt(1 + log_uniform(rng, 0.02, 0.4) * _profile(cue, "gaussian"))
    gains = np.outer(level, np.ones(cue.setup.n_antennas, complex))
    if cue.kind == "sky_swell":
        return _change_response(rng, cue, gains)
    return GainChange(**cue.when, steps_mjd=cue.setup.mjd, gains=gains)


def draw_restless_gains(rng: np.random.Generator, cue: Cue) -> Event:
    """From step to step and in gusts, each antenna's phase moves by 0.3 to 20 degrees rms, its
    amplitude by 0.2 to 3%, and all amplitudes together by 0.1 to 1%."""
    n = cue.setup.n_antennas
    wander = draw_gusts(rng, len(cue.setup.mjd), 2 * n + 1)
    exponent = 1j * np.radians(log_uniform(rng, 0.3, 20)) * wander[:, :n]
    exponent += log_uniform(rng, 0.002, 0.03) * wander[:, n:-1]
    exponent += log_uniform(rng, 0.001, 0.01) * wander[:, -1:]
    return GainChange(**cue.throughout, steps_mjd=cue.setup.mjd, gains=np.exp(exponent))


def draw_restless_bandpass(rng: np.random.Generator, cue: Cue) -> Event:
    """Gains that change by 0.03 to 1% in gusts, partly alike for all antennas, and in ripples
    across the band, as the temperature of receivers and cables makes them."""
    setup, n = cue.setup, cue.setup.n_antennas
    wander = draw_gusts(rng, len(setup.mjd), 3 * (2 * n + 1)).reshape(-1, 3, 2 * n + 1)
    wander = gaussian_filter1d(wander, log_uniform(rng, 0.3, 2), axis=0)
    changes = wander[..., :n] + 1j * wander[..., n:-1] + log_uniform(rng, 0.3, 5) * wander[..., -1:]
    changes *= log_uniform(rng, 3e-4, 0.01) / changes.std()
    turns = np.outer(np.linspace(0, 1, len(setup.freq_hz)), rng.uniform(0, (0.3, 2, 6)))
    ripples = np.cos(2 * np.pi * (turns + rng.random(3)))  # (channel, 3)
    channels = tuple(
        GainChange(**cue.throughout, steps_mjd=setup.mjd, gains=np.exp(ripple @ changes))
        for ripple in ripples
    )
    return BandpassChange(**cue.throughout, channels=channels)


def draw_burst_series(rng: np.random.Generator, cue: Cue) -> Event:
    """One transmitter's narrow bursts of one step, each about as strong as the cue says. Hopping
    ones change channel in every second step; dense ones keep it, in 20 to 60% of the steps."""
    setup, hops = cue.setup, cue.kind == "hopping_bursts"
    place = str(rng.choice(["narrowband_near", "narrowband_horizon"]))
    burst = draw_interference(rng, place, setup, mjd=0, width_s=cue.step_s, flux=1)
    assert isinstance(burst, Emitter)
    steps = np.flatnonzero(np.abs(np.arange(len(setup.mjd)) - cue.step) <= max(cue.width / 2, 0.5))
    is_on = rng.random(len(steps)) < rng.uniform(0.2, 0.6)
    parts = []
    for step in steps[::2] if hops else steps[is_on | (steps == steps[0])]:
        if hops:
            low_hz, high_hz = setup.edges_hz[:, rng.integers(len(setup.freq_hz))]
            burst = replace(burst, freq_lo_hz=low_hz, freq_hi_hz=high_hz)
        part = cue.at_strength(replace(burst, mjd=setup.mjd[step], shape="top_hat"))
        parts.append(replace(part, flux=part.flux * rng.lognormal(0, 0.5)))
    return Series(**cue.when, parts=tuple(parts))


def draw_gusts(rng: np.random.Generator, n_steps: int, n_series: int) -> NDArray[np.float64]:
    """(step, series) of rms about 1, with a memory of up to ten steps and heavy tails."""
    memory = rng.uniform(0, 0.9)
    kicks = rng.normal(0, np.sqrt(1 - memory**2), (n_steps, n_series))
    return lfilter([1], [1, -memory], kicks * rng.lognormal(0, 0.4, (n_steps, 1)), axis=0)


def _change_response(rng: np.random.Generator, cue: Cue, gains: NDArray) -> ResponseChange:
    noise, seed = cue.backdrop.noise, int(rng.integers(2**31))
    return ResponseChange(**cue.when, steps_mjd=cue.setup.mjd, gains=gains, noise=noise, seed=seed)


def _profile(cue: Cue, shape: str) -> NDArray[np.float64]:
    """(step,) with a peak of 1."""
    steps, envelope = Series(**cue.when, shape=shape, parts=()).envelope(cue.setup)
    profile = np.zeros(len(cue.setup.mjd))
    profile[steps] = envelope[0].clip(max=1)
    return profile


def _step_rng(setup: Setup, step: int, seed: int) -> np.random.Generator:
    """Seeded by the step's time, so that it is the same in any block."""
    return np.random.default_rng([seed, int(setup.mjd[step].view(np.uint64))])


def _noise_of_step(vis: Visibilities, step: int, seed: int) -> NDArray[np.complex64]:
    """(channel, polarisation, baseline) with an rms of 1 in each part, and 0 where missing."""
    present = vis.weight[:, :, step] > 0
    parts = _step_rng(vis.setup, step, seed).standard_normal((*present.shape, 2), np.float32)
    return parts.view(np.complex64)[..., 0] * present
