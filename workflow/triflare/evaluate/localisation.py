"""Trials of `localise` alone, on single steps that hold one known event and noise."""

from dataclasses import dataclass
from math import nan

import erfa
import numpy as np

from triflare.core.candidates import Candidate, Evidence, SearchResult
from triflare.core.geometry import Offset, ground_axes, offset_to_radec_deg
from triflare.core.visibilities import Setup, Visibilities
from triflare.inject.events import Event, add_events
from triflare.inject.gains import Gains, apply_gains
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.measure.positions import localise_candidates
from triflare.measure.settings import LocaliseSettings
from triflare.simulate.arrays import Array, load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation


@dataclass(frozen=True)
class Trial:
    """`significance` is what imaging would give an unsmeared source of the event's flux."""

    setup: Setup
    significance: float
    gains: Gains | None = None
    settings: LocaliseSettings = LocaliseSettings()

    def transient(self, rng: np.random.Generator, offset: Offset) -> tuple[Candidate, float]:
        """The localised candidate, and its distance from the truth in degrees."""
        found = self.localise(rng, Transient(**self._pulse, offset=offset))
        truth_deg = offset_to_radec_deg(offset, self.setup.phase_centre_rad[0])
        return found, distance_deg(found, *truth_deg)

    def interference(self, rng: np.random.Generator, kind: str) -> Candidate:
        return self.localise(rng, draw_interference(rng, kind, self.setup, **self._pulse))

    def localise(self, rng: np.random.Generator, event: Event) -> Candidate:
        vis = add_noise(rng, add_events(blank_visibilities(self.setup), [event]))
        result = as_result(apply_gains(vis, self.gains) if self.gains else vis)
        return localise_candidates(result, self.settings).candidates[0]

    @property
    def _pulse(self) -> dict:
        n_channels, n_polarisations, _, n_baselines = self.setup.shape
        flux = self.significance / np.sqrt(n_channels * n_polarisations * n_baselines)
        return {"mjd": self.setup.mjd[0], "width_s": 100 * self.setup.step_s[0], "flux": flux}


def draw_step(
    rng: np.random.Generator, array: Array, centre_hz: float, bandwidth_hz: float, n_channels: int
) -> Setup:
    """One step, up to 2 hours and 20 degrees of declination from the zenith."""
    latitude = erfa.gc2gd(erfa.WGS84, array.antenna_xyz_m[0])[1]
    return plan_observation(
        array,
        n_steps=1,
        step_s=1e-3,  # a simulated step is one instant of the Earth's rotation
        n_channels=n_channels,
        centre_hz=centre_hz,
        bandwidth_hz=bandwidth_hz,
        dec_deg=np.degrees(latitude) + rng.uniform(-20, 20),
        hour_angle_h=rng.uniform(-2, 2),
    )


def grid_array(side: int, spacing_m: float) -> Array:
    """Dishes that touch, on a square grid: a fully redundant array."""
    array = load_array("mwa").select(side**2)
    ground_m = np.array([(east, north, 0) for east, north in np.ndindex(side, side)]) * spacing_m
    xyz_m = array.antenna_xyz_m.mean(axis=0) + ground_m @ ground_axes(array.antenna_xyz_m)
    return Array("grid", array.antenna_names, xyz_m, spacing_m)


def as_result(vis: Visibilities, step: int = 0, sigma: float = 1.0) -> SearchResult:
    """A search that took one step, whose real parts have noise `sigma`, for a transient."""
    setup, nothing = vis.setup, np.zeros((0, 0), np.float32)
    evidence = Evidence(
        filtered=vis.data[:, :, step] / np.float32(sigma * np.sqrt(2)),
        variance=(vis.weight[:, :, step] > 0).astype(np.float32),
        uvw_m=np.repeat(vis.uvw_m[None, step], len(setup.freq_hz), axis=0),
        phase_centre_rad=setup.phase_centre_rad[step],
        time_s=np.zeros(0),
        light_curve=nothing.ravel(),
        dynamic_spectrum=nothing,
        closure_products=nothing.astype(np.complex64),
        antenna_amplitudes=nothing.ravel(),
        posteriors=nothing,
    )
    candidate = Candidate(
        *(setup.mjd[step], setup.step_s[step], nan, nan, nan, nan, nan),
        *("transient", 0.7, 0.2, 0.1, 0.05),
        evidence=evidence,
    )
    return SearchResult(setup, "matched", 1, nan, nothing.ravel(), (candidate,))


def distance_deg(candidate: Candidate, ra_deg: float, dec_deg: float) -> float:
    """NaN if the candidate has no position."""
    if np.isnan(candidate.ra_deg):
        return nan
    angles_rad = np.radians([candidate.ra_deg, candidate.dec_deg, ra_deg, dec_deg])
    return float(np.degrees(erfa.seps(*angles_rad)))
