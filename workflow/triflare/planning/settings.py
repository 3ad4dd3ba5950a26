"""Settings that divide a search into jobs. They never change its candidates."""

from dataclasses import dataclass

from triflare.core.settings import setting


@dataclass(frozen=True)
class JobSettings:
    part_gb: float = setting(
        32.0,
        "An observation is split by time into one job for each this many GB of input.",
        exclusiveMinimum=0,
    )
    max_parts: int = setting(64, "The most jobs that one observation is split into.", minimum=1)
    max_threads: int = setting(8, "The most threads that one job asks for.", minimum=1)
