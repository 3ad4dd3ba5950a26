"""Pulses from the sky."""

from dataclasses import dataclass

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.geometry import Offset, from_phase_centre
from triflare.core.visibilities import Visibilities
from triflare.inject.events import Emission
from triflare.simulate.predict import add_point_source, sweep_of_step_m


@dataclass(frozen=True, kw_only=True)
class Transient(Emission):
    """A point source."""

    kind: str = "transient"
    offset: Offset = (0.0, 0.0)
    smeared_in_channel: bool = True
    smeared_in_step: bool = False

    def add_to(self, vis: Visibilities) -> None:
        steps, flux = self.dynamic_spectrum(vis.setup)
        antennas_m, towards = antenna_uvw_m(vis.uvw_m[steps]), from_phase_centre(self.offset)
        add_point_source(
            vis,
            flux,
            antennas_m @ towards,
            self.lit_bandwidth_hz(vis.setup) * self.smeared_in_channel,
            first_step=steps.start,
            sweep_m=sweep_of_step_m(antennas_m, vis.setup, steps) @ towards
            if self.smeared_in_step
            else None,
        )
