"""One sky with many pulses, whose strengths straddle the depth."""

from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from triflare.core.geometry import track_uvw_m
from triflare.core.visibilities import SPEED_OF_LIGHT_M_S, Visibilities
from triflare.evaluate.causes import beam_rad
from triflare.evaluate.depth.settings import DepthScene
from triflare.inject.real_sky import RealSky, plan_real_sky
from triflare.simulate.geometry import draw_offset
from triflare.simulate.modes import MODES, Mode

_PLACES_TRIED = 4  # for each pulse; that farthest from the others is taken


@dataclass(frozen=True)
class Pulse:
    width: int  # steps
    snr: float  # thermal
    step: float  # of the centre
    offset: tuple[float, float]


@dataclass(frozen=True)
class Scene:
    truth: RealSky
    raw: bool
    pulses: tuple[Pulse, ...]

    def observe(self) -> Visibilities:
        return self.truth.observe(
            self.truth.pulse(p.snr, p.width, p.step, p.offset) for p in self.pulses
        )

    @property
    def offsets(self) -> NDArray[np.float64]:
        """(pulse, 2)."""
        return np.reshape([pulse.offset for pulse in self.pulses], (-1, 2))

    @property
    def baselines(self) -> NDArray[np.float64]:
        """(baseline,) lengths on the sky, in wavelengths."""
        setup = self.truth.setup
        u_m, v_m, _ = track_uvw_m(setup.select_steps(slice(0, 1)))[0].T
        return np.hypot(u_m, v_m) * setup.freq_hz.mean() / SPEED_OF_LIGHT_M_S

    @property
    def beam_rad(self) -> float:
        return beam_rad(self.truth.setup)


def draw_scene(
    settings: DepthScene,
    mode_name: str,
    number: int,
    *,
    raw: bool,
    quiet: bool = False,
    seed: int = 0,
) -> Scene:
    """A sky and its pulses depend on the mode, the number and the seed, but not on `raw`."""
    mode = shrink_mode(settings, mode_name)
    rng = np.random.default_rng([seed, crc32(mode_name.encode()), number, quiet])
    truth = plan_real_sky(rng, mode, raw=raw, extras=settings.extras)
    pulses: list[Pulse] = []
    for width in settings.widths:
        for index in range(0 if quiet or width > mode.n_steps / 2 else settings.pulses):
            share = (index + rng.random()) / settings.pulses
            snr = settings.faintest * (settings.brightest / settings.faintest) ** share
            step = rng.uniform(width, mode.n_steps - width) - 0.5
            places = [draw_offset(rng, mode.half_power_radius_deg) for _ in range(_PLACES_TRIED)]
            offset = max(
                places, key=lambda place: _room_at(place, pulses, mode.half_power_radius_deg)
            )
            pulses.append(Pulse(width, snr, round(step) if width == 1 else step, offset))
    return Scene(truth, raw, tuple(pulses))


def shrink_mode(settings: DepthScene, mode_name: str) -> Mode:
    mode = MODES[mode_name]
    n_channels = settings.n_channels or mode.n_channels
    return replace(
        mode,
        n_antennas=settings.n_antennas or mode.n_antennas,
        n_steps=settings.n_steps or mode.n_steps,
        n_channels=n_channels,
        bandwidth_hz=mode.bandwidth_hz * n_channels / mode.n_channels,
    )


def _room_at(place: tuple[float, float], pulses: list[Pulse], radius_deg: float) -> float:
    """The distance to the nearest pulse, up to an eighth of the radius: more favours the rim."""
    distances = [float(np.hypot(*np.subtract(place, pulse.offset))) for pulse in pulses]
    return min([*distances, float(np.radians(radius_deg)) / 8])
