"""Pulses from the sky."""

from dataclasses import dataclass

from triflare.core.antenna_uvw import antenna_uvw_m
from triflare.core.geometry import Offset, from_phase_centre
from triflare.core.visibilities import Visibilities
from triflare.inject.events import Emission
from triflare.simulate.predict import add_point_source


@dataclass(frozen=True, kw_only=True)
class Transient(Emission):
    """A point source, smeared by the width of each channel as a real one is."""

    kind: str = "transient"
    offset: Offset = (0.0, 0.0)

    def add_to(self, vis: Visibilities) -> None:
        steps, flux = self.dynamic_spectrum(vis.setup)
        path_m = antenna_uvw_m(vis.uvw_m[steps]) @ from_phase_centre(self.offset)
        bandwidth_hz = self.lit_bandwidth_hz(vis.setup)
        add_point_source(vis, flux, path_m, bandwidth_hz, first_step=steps.start)
