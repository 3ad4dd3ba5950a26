"""Settings of the simulated observation."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class SimulateSettings:
    array: str = setting(
        "vla",
        "`askap`, `atca`, `meerkat`, `mwa`, `vla`, a CASA layout (`.cfg`), or an observation.",
    )
    n_antennas: int = setting(0, "Use the array's first so many antennas; 0 for all.", minimum=0)
    n_steps: int = setting(240, "Time steps, over all the scans.", minimum=2)
    step_s: float = setting(1.0, "The length of a step, in seconds.", exclusiveMinimum=0)
    n_scans: int = setting(2, "Scans of equal length.", minimum=1)
    gap_s: float = setting(30.0, "The pause between scans, in seconds.", minimum=0)
    n_channels: int = setting(32, "Channels.", minimum=1)
    centre_mhz: float = setting(1400.0, "The middle of the band.", exclusiveMinimum=0)
    bandwidth_mhz: float = setting(32.0, "The width of the whole band.", exclusiveMinimum=0)
    polarisations: str = setting(
        "RR LL",
        "The correlations. Cross hands hold only noise.",
        enum=["I", "XX", "RR", "XX YY", "RR LL", "XX XY YX YY", "RR RL LR LL"],
    )
    ra_deg: float = setting(150.0, "The phase centre's right ascension.", minimum=0, maximum=360)
    dec_deg: float = setting(10.0, "The phase centre's declination.", minimum=-90, maximum=90)
    hour_angle_h: float = setting(0.0, "The hour angle at the start.", minimum=-12, maximum=12)
    field_radius_deg: float = setting(
        0.15, "Steady sources and transients lie within this radius.", minimum=0, maximum=90
    )
    n_sources: int = setting(5, "Steady point sources.", minimum=0)
    max_flux: float = setting(1.0, "The flux of the brightest steady source.", minimum=0)
