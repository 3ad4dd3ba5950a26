"""Settings of the search proper."""

from dataclasses import dataclass

from triflare.core.settings import setting
from triflare.detect.methods import METHODS


@dataclass(frozen=True)
class DetectSettings:
    method: str = setting(
        "matched",
        "`matched` searches every width and level of sub-band averaging. `paper` takes one "
        "difference, sums the triangles of the finest sub-bands and uses the paper's network.",
        enum=list(METHODS),
    )
    max_width_steps: int = setting(
        32,
        "The widest time filter. Widths double from one step, up to a sixth of each scan.",
        minimum=1,
        maximum=256,
    )
    dm_max: float = setting(
        0.0, "The highest dispersion measure tried, in pc/cm^3.", minimum=0, maximum=100_000
    )
    device: str = setting(
        "auto",
        "Where closure statistics are computed. `auto` takes a GPU, if there is one, for arrays "
        "of 512 antennas or more. A GPU needs the `torch` extra.",
        enum=["auto", "cpu", "cuda"],
    )
