"""What must be known of an observation to draw events for it."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from triflare.core.geometry import field_radius_deg
from triflare.core.visibilities import SECONDS_PER_DAY, Setup
from triflare.inject.events import Emission
from triflare.simulate.schedule import mjd_at
from triflare.simulate.sky import Source

E = TypeVar("E", bound=Emission)


@dataclass(frozen=True)
class Backdrop:
    setup: Setup
    noise: float  # the rms of one visibility's real part
    sources: tuple[Source, ...] = ()  # the steady ones, as far as they are known
    half_power_radius_deg: float = 0.0  # 0 for that of the setup's dishes

    @property
    def radius_deg(self) -> float:
        return self.half_power_radius_deg or field_radius_deg(self.setup)


@dataclass(frozen=True)
class Cue:
    """Where in a backdrop an event is wanted, and how strong. A kind uses what applies to it."""

    kind: str
    backdrop: Backdrop
    step: float  # of the centre
    width: float  # steps
    snr: float  # thermal

    @property
    def setup(self) -> Setup:
        return self.backdrop.setup

    @property
    def step_s(self) -> float:
        return float(self.setup.step_s[int(self.step)])

    @property
    def when(self) -> dict[str, Any]:
        """The fields that every `Event` has."""
        mjd = mjd_at(self.setup, self.step)
        return {"kind": self.kind, "mjd": mjd, "width_s": self.width * self.step_s}

    @property
    def throughout(self) -> dict[str, Any]:
        """The same, of an event that fills the observation."""
        mjd = self.setup.mjd
        width_s = float(np.ptp(mjd)) * SECONDS_PER_DAY + self.step_s
        return {"kind": self.kind, "mjd": float(mjd[0] + mjd[-1]) / 2, "width_s": width_s}

    def at_strength(self, event: E) -> E:
        snr = thermal_snr(self.setup, self.backdrop.noise, event)
        return replace(event, flux=event.flux * self.snr / snr if snr else 0.0)


def thermal_snr(setup: Setup, noise: float, event: Emission) -> float:
    """sqrt(sum of flux^2 over all samples) / noise: what an ideal image would see."""
    _, flux = event.dynamic_spectrum(setup)
    return float(np.sqrt(setup.shape[3] * np.sum(flux**2)) / noise)
