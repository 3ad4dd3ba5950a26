"""Settings of positions and of the veto."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class LocaliseSettings:
    field_radius_deg: float = setting(
        0.0,
        "How far from the phase centre to look. 0 takes twice the half-power radius of the "
        "primary beam, at the lowest frequency.",
        minimum=0,
        maximum=90,
    )
    max_chance: float = setting(
        1e-4,
        "Give a position, or veto, only if random antenna phases would fit as well this rarely.",
        exclusiveMinimum=0,
        maximum=1,
    )
    phase_floor_deg: float = setting(
        3.0,
        "The phase gradient that calibration may have left unseen, as an rms over the baselines. "
        "It sets the smallest position error.",
        minimum=0,
    )
    veto: bool = setting(
        True,
        "Look for origins other than the field: nearby, at the horizon, moving, or elsewhere in "
        "the sky.",
    )
