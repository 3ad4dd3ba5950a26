"""Events in the sky: pulses, narrow and drifting bursts, flares and scintillation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.errors import InputError
from triflare.core.geometry import from_phase_centre
from triflare.core.visibilities import Setup, Visibilities
from triflare.inject.backdrop import Cue
from triflare.inject.events import Event
from triflare.inject.interference import log_uniform
from triflare.inject.transients import Transient
from triflare.simulate.geometry import draw_offset
from triflare.simulate.predict import add_point_source, polarisation_shares
from triflare.simulate.sky import Source
from triflare.simulate.wander import draw_wander


@dataclass(frozen=True, kw_only=True)
class DriftingBurst(Transient):
    """Its peak moves evenly through its band, and passes the middle of that at `mjd`."""

    drift_hz_s: float

    def _delays_s(self, setup: Setup) -> NDArray[np.float64]:
        across_hz = np.outer(setup.bandwidth_hz, (np.arange(8) - 3.5) / 8)
        middle_hz = (self.freq_lo_hz + self.freq_hi_hz) / 2
        return (setup.freq_hz[:, None] + across_hz - middle_hz) / self.drift_hz_s


@dataclass(frozen=True, kw_only=True)
class Scintillation(Event):
    """Each steady source varies by itself. It adds the difference from the steady flux."""

    sources: tuple[Source, ...]
    steps_mjd: NDArray[np.float64]  # (step,) of the whole observation
    brightness: NDArray[np.float64]  # (step, source) about 1

    def add_to(self, vis: Visibilities) -> None:
        setup, antennas_m = vis.setup, antenna_uvw_m(vis.uvw_m)
        changes = self.brightness[np.searchsorted(self.steps_mjd, setup.mjd)].T - 1
        for source, change in zip(self.sources, changes, strict=True):
            if not change.any():
                continue
            spectrum = source.flux * (setup.freq_hz / setup.freq_hz.mean()) ** source.spectral_index
            flux = np.outer(spectrum, polarisation_shares(setup))[..., None] * change
            path_m = antennas_m @ from_phase_centre(source.offset)
            add_point_source(vis, flux, path_m, setup.bandwidth_hz)


def draw_pulse(rng: np.random.Generator, cue: Cue) -> Transient:
    """Over the whole band, anywhere inside the half-power radius."""
    return cue.at_strength(Transient(**_draw_fields(rng, cue)))


def draw_narrow_burst(rng: np.random.Generator, cue: Cue) -> Transient:
    """In a sixteenth to a quarter of the band."""
    band = _draw_band(rng, cue.setup, log_uniform(rng, 1 / 16, 1 / 4))
    return cue.at_strength(Transient(**_draw_fields(rng, cue), **band))


def draw_drifting_burst(rng: np.random.Generator, cue: Cue) -> Transient:
    """It crosses a quarter or more of the band in 2 to 6 of its widths, mostly downwards."""
    band = _draw_band(rng, cue.setup, rng.uniform(0.25, 1))
    sweep_s = rng.uniform(2, 6) * cue.width * cue.step_s
    drift_hz_s = rng.choice([-1, -1, -1, 1]) * (band["freq_hi_hz"] - band["freq_lo_hz"]) / sweep_s
    return cue.at_strength(DriftingBurst(**_draw_fields(rng, cue), **band, drift_hz_s=drift_hz_s))


def draw_flare(rng: np.random.Generator, cue: Cue) -> Transient:
    """A steady source brightens by 20 to 80%. It is the one in the field for which that comes
    nearest to the cue's strength."""
    radius = np.sin(np.radians(cue.backdrop.radius_deg))
    sources = [each for each in cue.backdrop.sources if np.hypot(*each.offset) <= radius]
    if not sources:
        raise InputError("a flare needs a steady source in the field")
    pulse, share = draw_pulse(rng, cue), rng.uniform(0.2, 0.8)
    source = min(sources, key=lambda each: abs(np.log(share * each.flux / pulse.flux)))
    flux, index = share * source.flux, source.spectral_index
    return replace(pulse, offset=source.offset, flux=flux, spectral_index=index, polarised=0.0)


def draw_scintillation(rng: np.random.Generator, cue: Cue) -> Event:
    """By 3 to 25% rms, over 1 to 10 steps."""
    setup, sources = cue.setup, cue.backdrop.sources
    wander = draw_wander(rng, setup, cue.step_s * log_uniform(rng, 1, 10), (len(sources),))
    brightness = np.exp(log_uniform(rng, 0.03, 0.25) * wander)
    return Scintillation(
        **cue.throughout, sources=sources, steps_mjd=setup.mjd, brightness=brightness
    )


def _draw_fields(rng: np.random.Generator, cue: Cue) -> dict[str, Any]:
    shapes = ["top_hat", "gaussian", "exponential", "shark_fin"] if cue.width > 1 else ["top_hat"]
    return cue.when | {
        "flux": 1.0,
        "shape": str(rng.choice(shapes)),
        "offset": draw_offset(rng, cue.backdrop.radius_deg),
        "spectral_index": rng.uniform(-4, 2),
        "polarised": rng.choice([0, rng.uniform(-0.9, 0.9)]),
    }


def _draw_band(rng: np.random.Generator, setup: Setup, share: float) -> dict[str, Any]:
    n_channels = len(setup.freq_hz)
    n_lit = max(round(share * n_channels), 1)
    first = rng.integers(n_channels - n_lit + 1)
    low_hz, high_hz = setup.edges_hz[[0, 1], [first, first + n_lit - 1]]
    return {"freq_lo_hz": low_hz, "freq_hi_hz": high_hz}
