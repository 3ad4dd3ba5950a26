"""Trials of the `measure` stage: on single steps that hold one known event and noise, or after a
whole search."""

from dataclasses import dataclass

import erfa
import numpy as np

from triflare.core.geometry import Offset, ground_axes, offset_to_radec_deg
from triflare.core.visibilities import Setup, Visibilities
from triflare.detect.settings import DetectSettings
from triflare.evaluate.matching import distance_deg
from triflare.imaging.settings import ImagingSettings
from triflare.inject.events import Event, add_events
from triflare.inject.gains import Gains, apply_gains
from triflare.inject.interference import draw_interference
from triflare.inject.noise import add_noise
from triflare.inject.transients import Transient
from triflare.measure.facts import Facts
from triflare.measure.fringes import Fringes
from triflare.measure.in_images import ImageMeasurement
from triflare.measure.locator import Locator
from triflare.measure.measurements import Measurement
from triflare.measure.positions import Location
from triflare.measure.settings import LocaliseSettings
from triflare.pipeline import Pipeline
from triflare.simulate.arrays import Array, load_array
from triflare.simulate.schedule import blank_visibilities, plan_observation


@dataclass(frozen=True)
class Trial:
    """`significance` is what imaging would give an unsmeared source of the event's flux."""

    setup: Setup
    significance: float
    gains: Gains | None = None
    settings: LocaliseSettings = LocaliseSettings()

    def transient(self, rng: np.random.Generator, offset: Offset) -> tuple[Location, float]:
        """Where it is found, and that place's distance from the truth in degrees."""
        found = self.localise(rng, Transient(**self._pulse, offset=offset))
        truth_deg = offset_to_radec_deg(offset, self.setup.phase_centre_rad[0])
        return found, distance_deg(found, *truth_deg)

    def interference(self, rng: np.random.Generator, kind: str) -> Location:
        return self.localise(rng, draw_interference(rng, kind, self.setup, **self._pulse))

    def localise(self, rng: np.random.Generator, event: Event) -> Location:
        vis = add_noise(rng, add_events(blank_visibilities(self.setup), [event]))
        return locate_step(apply_gains(vis, self.gains) if self.gains else vis, self.settings)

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


def list_facts(
    vis: Visibilities, *, images: bool = True, max_false_alarms: float = 0.003
) -> list[Facts]:
    """The records of the closure search's triggers, and then those of the image search's."""
    detect, imaging, localise = (
        DetectSettings(),
        ImagingSettings(enabled=images),
        LocaliseSettings(),
    )
    with Pipeline(vis).imaged(detect, imaging, localise) as pipeline:
        measured = pipeline.measure(pipeline.detect(detect, max_false_alarms, imaging), localise)
    return [*measured.table.rows(Measurement), *measured.in_images.rows(ImageMeasurement)]


def fringes_of_step(vis: Visibilities, step: int = 0, sigma: float = 1.0) -> Fringes:
    """One step, whose real parts have the noise `sigma`, taken for a trigger."""
    bands = np.arange(len(vis.setup.freq_hz))
    values = vis.data[:, :, step] / np.float32(sigma * np.sqrt(2))
    variance = (vis.weight[:, :, step] > 0).astype(np.float32)
    uvw_m = np.repeat(vis.uvw_m[None, step], len(bands), axis=0)
    return Fringes.from_bands(vis.setup, bands, values, variance, uvw_m)


def locate_step(
    vis: Visibilities,
    settings: LocaliseSettings = LocaliseSettings(),
    step: int = 0,
    sigma: float = 1.0,
) -> Location:
    setup, fringes = vis.setup, fringes_of_step(vis, step, sigma)
    locator = Locator(setup, settings)
    return locator.locate(fringes, setup.phase_centre_rad[step], setup.step_s[step])[0]
