"""Settings of the binned closure products."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class ClosureSettings:
    n_bins: int = setting(20, "Bins of equally many triangles, in order of perimeter.", minimum=1)
    n_bands: int = setting(3, "Composite bands of equally many sub-bands.", minimum=1)
