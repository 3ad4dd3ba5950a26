"""Settings of injection and recovery."""

from dataclasses import dataclass

from triflare.core.settings import setting
from triflare.detect.methods import METHODS

_POSITIVE = {"type": "number", "exclusiveMinimum": 0}


@dataclass(frozen=True)
class RecoverySettings:
    methods: tuple[str, ...] = setting(
        ("matched",),
        "The methods to measure.",
        items={"type": "string", "enum": list(METHODS)},
        minItems=1,
    )
    fluxes: tuple[float, ...] = setting(
        (4.0, 6.3, 10.0, 16.0, 25.0, 40.0, 63.0, 100.0, 160.0, 250.0, 400.0, 1000.0),
        "Peak fluxes, in units of the noise of a calibrated image of one step.",
        items=_POSITIVE,
        minItems=1,
    )
    widths: tuple[float, ...] = setting(
        (1.0, 2.0, 4.0, 8.0), "Widths (FWHM), in steps.", items=_POSITIVE, minItems=1
    )
    offsets: tuple[float, ...] = setting(
        (0.0, 0.5, 1.0),
        "Distances from the phase centre, in half-power radii of the primary beam.",
        items={"type": "number", "minimum": 0, "maximum": 3},
        minItems=1,
    )
    repeats: int = setting(4, "Pulses of each flux, width and offset.", minimum=1)
    shape: str = setting(
        "gaussian",
        "The pulses' shape.",
        enum=["top_hat", "gaussian", "shark_fin", "exponential"],
    )
    dm: float = setting(0.0, "The pulses' dispersion measure, in pc/cm^3.", minimum=0)
    calibrated: bool = setting(
        False,
        "Whether the data are calibrated. If not, the pulse gets the gains that the steady sky "
        "shows. Where it shows none, their phases are random, and each baseline and sub-band gets "
        "the pulse in proportion to its noise.",
    )
    max_fields: int = setting(
        3, "How many fields are measured, each by itself: those observed longest.", minimum=1
    )
    memory_gb: float = setting(
        1.0, "How much of a long observation is searched at a time.", exclusiveMinimum=0
    )
