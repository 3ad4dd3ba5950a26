"""Settings of what is added to the simulated sky."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class InjectSettings:
    format: str = setting("uvh5", "The file to write.", enum=["ms", "uvfits", "uvh5"])
    noise: float = setting(1.0, "The rms of one visibility's real part.", minimum=0)
    calibrated: bool = setting(True, "If false, each antenna has a random, drifting gain.")
    flagged: float = setting(0.01, "The share of samples flagged at random.", minimum=0, maximum=1)
    transient_widths: tuple[float, ...] = setting(
        (1.0, 4.0, 10.0),
        "One transient of each width (FWHM), in steps.",
        items={"type": "number", "exclusiveMinimum": 0},
    )
    transient_flux: float = setting(0.2, "The peak flux of each transient.", minimum=0)
    transient_shape: str = setting(
        "gaussian",
        "The shape of each transient.",
        enum=["top_hat", "gaussian", "shark_fin", "exponential"],
    )
    dm: float = setting(0.0, "The transients' dispersion measure, in pc/cm^3.", minimum=0)
    interference: tuple[str, ...] = setting(
        ("narrowband_horizon", "broadband_near", "narrowband_moving"),
        "One burst of each kind. The kinds are listed in the page on simulation.",
    )
    interference_flux: float = setting(3.0, "A burst's rms amplitude on a baseline.", minimum=0)
