"""Settings for extracting a position."""

from dataclasses import dataclass

from triflare.core.angles import read_position_deg
from triflare.core.settings import setting


@dataclass(frozen=True)
class ExtractSettings:
    at: str = setting(
        "",
        "The ICRS position to extract, as `128.836 -45.176` or `08:35:20.6 -45:10:35`. "
        "`triflare extract` takes `--at` instead.",
    )
    dm: float = setting(
        0.0, "The dispersion measure to take out, in pc/cm^3.", minimum=0, maximum=100_000
    )
    period_s: float = setting(
        0.0, "The period to fold at, at the barycentre. 0 folds nothing.", minimum=0
    )

    def __post_init__(self) -> None:
        if self.at:
            read_position_deg(str(self.at))
