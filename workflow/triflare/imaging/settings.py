"""Settings of the image search."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class ImagingSettings:
    enabled: bool = setting(
        True,
        "Phase each field, subtract its steady sky and search its images. If false, as with "
        "`--closure-only`, only the closure search runs.",
    )
    max_width_steps: int = setting(
        0, "The longest pulse looked for in images; 0 for half of the steps on a field.", minimum=0
    )
