"""Observing modes of real telescopes, on which the depth of a search is measured."""

from dataclasses import dataclass

import erfa
import numpy as np

from triflare.core.visibilities import Setup
from triflare.simulate.arrays import Array, load_array
from triflare.simulate.schedule import plan_observation

DAY_RA_DEG = 320.0  # a field there is observed while the Sun is up
_FROM_ZENITH_DEG = 30.0  # in declination
_FROM_MERIDIAN_H = 2.0


@dataclass(frozen=True)
class Mode:
    """An array, a band and a schedule. `dataclasses.replace` shrinks or changes one."""

    array: str | Array  # or its name, as `load_array` takes it
    centre_hz: float
    bandwidth_hz: float
    n_channels: int
    n_steps: int  # over all the scans
    step_s: float
    sefd_jy: float
    beam_fwhm_deg: float  # at the centre of the band
    n_antennas: int = 0  # the first so many; 0 for all
    n_scans: int = 1
    gap_s: float = 60.0
    ra_deg: float = 150.0  # seen by night
    dec_deg: float | None = None  # None draws one for each sky
    hour_angle_h: float | None = None  # at the start; None draws one for each sky
    n_sources: int = 300  # the brightest so many, as the beam shows them

    @property
    def noise_jy(self) -> float:
        """The rms of a visibility's real part: SEFD / sqrt(2 x channel width x step)."""
        return self.sefd_jy / (2 * self.bandwidth_hz / self.n_channels * self.step_s) ** 0.5

    @property
    def half_power_radius_deg(self) -> float:
        return self.beam_fwhm_deg / 2


MODES = {
    "mwa": Mode("mwa", 154e6, 30.72e6, 48, 28, 4.0, 50_000.0, 25.0, n_antennas=101),
    "askap": Mode("askap", 888e6, 288e6, 96, 90, 10.0, 1800.0, 1.7),
    "meerkat": Mode("meerkat", 1284e6, 428e6, 96, 112, 8.0, 430.0, 1.1),
    "vla": Mode("vla", 1500e6, 256e6, 96, 200, 3.0, 420.0, 0.5),
}


def plan_mode(rng: np.random.Generator, mode: Mode) -> Setup:
    """Point the array at a field, which starts over 45 degrees up unless the mode says where."""
    array = mode.array if isinstance(mode.array, Array) else load_array(mode.array)
    array = array.select(mode.n_antennas) if mode.n_antennas else array
    latitude_deg = np.degrees(erfa.gc2gd(erfa.WGS84, array.antenna_xyz_m.mean(axis=0))[1])
    dec_deg = np.clip(latitude_deg + _FROM_ZENITH_DEG * rng.uniform(-1, 1), -89, 89)
    hour_angle_h = _FROM_MERIDIAN_H * rng.uniform(-1, 1)
    return plan_observation(
        array,
        n_steps=mode.n_steps,
        step_s=mode.step_s,
        n_channels=mode.n_channels,
        centre_hz=mode.centre_hz,
        bandwidth_hz=mode.bandwidth_hz,
        n_scans=mode.n_scans,
        gap_s=mode.gap_s,
        ra_deg=mode.ra_deg,
        dec_deg=dec_deg if mode.dec_deg is None else mode.dec_deg,
        hour_angle_h=hour_angle_h if mode.hour_angle_h is None else mode.hour_angle_h,
    )
