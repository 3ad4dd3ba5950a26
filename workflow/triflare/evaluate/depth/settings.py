"""Settings of the measurement of depth."""

from dataclasses import dataclass

from triflare.core.settings import setting

MODE_NAMES = "mwa", "askap", "meerkat", "vla"
EXTRA_NAMES = "smearing", "bandpass", "flags", "extended", "side_lobes"


@dataclass(frozen=True)
class DepthScene:
    """What each sky holds. A result does not depend on how many other skies there are."""

    widths: tuple[int, ...] = setting(
        (1, 4, 12, 36),
        "The pulses' widths in steps. One above half of the observation is left out.",
        items={"type": "integer", "minimum": 1},
        minItems=1,
    )
    pulses: int = setting(8, "Pulses of each width in each sky.", minimum=1, maximum=16)
    faintest: float = setting(5.0, "The lowest thermal S/N of a pulse.", exclusiveMinimum=0)
    brightest: float = setting(30.0, "The highest thermal S/N of a pulse.", exclusiveMinimum=0)
    extras: tuple[str, ...] = setting(
        (), "What to add to the plain skies.", items={"type": "string", "enum": list(EXTRA_NAMES)}
    )
    n_antennas: int = setting(0, "Use the first so many antennas; 0 for the mode's.", minimum=0)
    n_channels: int = setting(0, "Channels, of the mode's width; 0 for the mode's.", minimum=0)
    n_steps: int = setting(0, "Time steps; 0 for the mode's.", minimum=0)


@dataclass(frozen=True)
class DepthSettings:
    modes: tuple[str, ...] = setting(
        MODE_NAMES,
        "The observing modes.",
        items={"type": "string", "enum": list(MODE_NAMES)},
        minItems=1,
    )
    skies: int = setting(10, "Skies with pulses in each mode, calibrated and raw.", minimum=1)
    quiet_skies: int = setting(5, "Skies without pulses, likewise.", minimum=0)
    label_skies: int = setting(
        4, "Skies with pulses, interference and faults, likewise, to count labels.", minimum=1
    )
    wsclean_skies: int = setting(
        1, "Calibrated skies of each mode that WSClean images, if it is on the `PATH`.", minimum=0
    )
    scene: DepthScene = setting(DepthScene(), "The skies and their pulses.")
