"""Interference that adds power: transmitters, and the paper's random numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.geometry import ground_positions_m
from triflare.core.visibilities import SECONDS_PER_DAY, Setup, Visibilities
from triflare.inject.events import Emission
from triflare.simulate.predict import add_point_source, sweep_of_step_m


@dataclass(frozen=True, kw_only=True)
class Emitter(Emission):
    """A spherical wave, seen by a correlator that stops the phase centre's fringes."""

    position_m: NDArray[np.float64]  # (3,) east, north and up of the array's middle, at `mjd`
    velocity_m_s: NDArray[np.float64]  # (3,)
    response: NDArray[np.complex128]  # (antenna,) voltage received; 1 lights them evenly
    smeared: bool = False  # whether its delay decorrelates it across a channel
    swept: bool = False  # whether its motion against the sky decorrelates it within a step

    def add_to(self, vis: Visibilities) -> None:
        setup = vis.setup
        steps, flux = self.dynamic_spectrum(setup)
        time_s = (setup.mjd[steps] - self.mjd) * SECONDS_PER_DAY
        antennas_m = antenna_uvw_m(vis.uvw_m[steps])
        path_m, sweep_m = -self._distance_m(setup, time_s) - antennas_m[..., 2], None
        if self.swept:
            lit_s = np.minimum(setup.step_s[steps], self.width_s)
            sweep_m = self._distance_m(setup, time_s - lit_s / 2)
            sweep_m -= self._distance_m(setup, time_s + lit_s / 2)
            turn_m = sweep_of_step_m(antennas_m, setup, steps)[..., 2]
            sweep_m -= turn_m * (lit_s / setup.step_s[steps])[:, None]
        bandwidth_hz = self.lit_bandwidth_hz(setup) * self.smeared
        add_point_source(vis, flux, path_m, bandwidth_hz, self.response, steps.start, sweep_m)

    def _distance_m(self, setup: Setup, time_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """(time, antenna)."""
        track_m = self.position_m + np.outer(time_s, self.velocity_m_s)
        return np.linalg.norm(track_m[:, None] - ground_positions_m(setup.antenna_xyz_m), axis=-1)


@dataclass(frozen=True, kw_only=True)
class RandomBaselines(Emission):
    """A complex number of its own on each baseline, so that no triangle closes."""

    values: NDArray[np.complexfloating]  # (baseline,) with an rms amplitude of 1

    def add_to(self, vis: Visibilities) -> None:
        steps, flux = self.dynamic_spectrum(vis.setup)
        vis.data[:, :, steps] += flux[..., None] * self.values * (vis.weight[:, :, steps] > 0)
