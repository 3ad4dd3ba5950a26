"""Settings of the sensitivity experiments."""

from dataclasses import dataclass

from triflare.core.settings import setting
from triflare.evaluate.public_data import VLA_BACKGROUND

EXPERIMENTS = (
    "faintest",
    "real_background",
    "false_alarms",
    "tail",
    "interference",
    "flares",
    "closure_skies",
    "closure_ablation",
)


@dataclass(frozen=True)
class SensitivitySettings:
    size: float = setting(
        1.0, "Scales the number of pulses and observations in each experiment.", exclusiveMinimum=0
    )
    imaging: bool = setting(
        False,
        "Whether these experiments also phase and image, which takes some 50 times as long. If "
        "not, they measure the closure search. The experiment `depth` always measures both.",
    )
    background: str = setting(
        VLA_BACKGROUND, "A quiet observation to put pulses into: a path, or `vla` for CASA's own."
    )
