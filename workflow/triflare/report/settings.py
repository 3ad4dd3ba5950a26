"""Settings of the report."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class ReportSettings:
    max_pictures: int = setting(
        200,
        "The most pictures in the report of a whole batch, transients first. Each adds about "
        "0.1 MB to the page.",
        minimum=0,
    )
