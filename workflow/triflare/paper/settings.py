"""Settings of the paper's experiments. The defaults are a quick size; see config/paper.yaml."""

from dataclasses import dataclass

from triflare.core.settings import setting

TRANSIENT_FLUX = {7: 0.1, 4: 0.06}  # of the two data sets, by their signal-to-noise ratio
SIMULATED_BACKGROUND = "simulated"


@dataclass(frozen=True)
class PaperSkySettings:
    n_skies: int = setting(10, "Static skies that CASA simulates.", minimum=10)
    step_s: float = setting(1.0, "The dump time, in seconds.", exclusiveMinimum=0, maximum=60)
    max_flux: float = setting(
        0.1, "The brightest steady source; the others go down to a tenth of it.", minimum=0
    )


@dataclass(frozen=True)
class PaperEventSettings:
    samples_per_class: int = setting(500, "Samples of each class in a data set.", minimum=10)
    thermal_noise: float = setting(
        0.01, "The rms of a visibility's real part, and of its imaginary part.", exclusiveMinimum=0
    )
    measurement_error: float = setting(0.01, "More noise of the same kind.", minimum=0)
    pulse_shape: str = setting(
        "gaussian",
        "Of the transients, whose full width at half maximum is 1 to 10 steps.",
        enum=["gaussian", "top_hat", "exponential"],
    )
    rfi_flux: float = setting(
        0.1, "The rms modulus of the number that RFI adds to each baseline.", exclusiveMinimum=0
    )


@dataclass(frozen=True)
class MwaSettings:
    n_tiles: int = setting(32, "MWA tiles.", minimum=4, maximum=128)
    n_channels: int = setting(64, "Channels across 30.72 MHz, before averaging.", minimum=1)


@dataclass(frozen=True)
class SharkFinSettings:
    backgrounds: tuple[str, ...] = setting(
        (SIMULATED_BACKGROUND,),
        "What the flare is added to: `simulated` (the MWA), `vla` (the real 74 MHz observation in "
        "the casadata package) or the path of any observation. The first gives shark_fin.csv, the "
        "second shark_fin_2.csv, and so on.",
        minItems=1,
    )
    mwa: MwaSettings = setting(MwaSettings(), "The simulated background.")
    subbands: int = setting(32, "Sub-bands that the channels are averaged into.", minimum=1)
    n_positions: int = setting(6, "Positions, evenly spaced from the phase centre out.", minimum=2)
    max_offset_deg: float = setting(12.5, "The last position.", exclusiveMinimum=0, maximum=90)
    train_snr: int = setting(4, "The data set whose models classify the flare.", enum=[7, 4])
