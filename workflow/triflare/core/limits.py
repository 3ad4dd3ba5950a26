"""What an empty search rules out."""

import math
from dataclasses import dataclass

# Pulses fall between steps, trials and pixels, and at the ends of scans. So injection finds half of
# them at this many times the flux that would just reach the threshold in the best trial.
MISMATCH = 1.3


@dataclass(frozen=True)
class Limit:
    """Of one field, for pulses of one width that fill the band."""

    step: int  # the field's first
    searched_by: str  # "image" or "closure"
    width_s: float
    flux_limit: float  # apparent, in the data's unit: half of such top-hats are found
    exposure_s: float
    area_deg2: float  # NaN if the primary beam is not known


def disc_area_deg2(radius_rad: float) -> float:
    return 2 * math.pi * (1 - math.cos(min(radius_rad, math.pi / 2))) * math.degrees(1) ** 2
