"""Settings for reading an observation."""

import re
from dataclasses import dataclass

from triflare.core.errors import InputError
from triflare.core.settings import setting

AUTOMATIC_COLUMN = "auto"


@dataclass(frozen=True)
class IngestSettings:
    data_column: str = setting(
        AUTOMATIC_COLUMN,
        "The column of a Measurement Set to search, such as `DATA`. `auto` takes `CORRECTED_DATA` "
        "where that exists and is filled, and otherwise `DATA`. "
        "Other formats hold one set of visibilities and ignore it.",
    )
    subbands: int = setting(
        0,
        "How many sub-bands the channels are averaged into: the finest level searched. "
        "0 chooses from the baselines and the field of view.",
        minimum=0,
        maximum=4096,
    )
    field_of_view_deg: float = setting(
        0.0,
        "The diameter of the field that automatic sub-bands must not smear. "
        "0 takes the primary beam's half-power width, "
        "or the whole sky if the dish size is unknown.",
        minimum=0,
        maximum=180,
    )
    field: str = setting(
        "",
        "Search only this field, by its name or its number in the file, or several with commas "
        "between them. Empty takes all.",
    )
    scans: str = setting(
        "",
        "Search only these scans, as in `3,5-9`: by the file's numbers or, if it has none, "
        "counted from 1. Empty takes all.",
    )
    mhz: tuple[float, ...] = setting(
        (), "Search only the channels whose centres lie in `[LO, HI]`, in MHz. Empty takes all."
    )

    def __post_init__(self) -> None:
        if self.scans and not (self.scan_runs and all(a <= b for a, b in self.scan_runs)):
            raise InputError(
                f"ingest.scans is {self.scans!r}; give numbers and rising ranges, as in '3,5-9'"
            )
        ends = self.mhz if isinstance(self.mhz, tuple | list) else [self.mhz]
        are_numbers = all(isinstance(end, int | float) for end in ends)
        if ends and not (are_numbers and len(ends) == 2 and 0 <= ends[0] < ends[1]):
            raise InputError(
                f"ingest.mhz is {self.mhz!r}; give the lower and then the upper frequency in MHz"
            )

    @property
    def scan_runs(self) -> list[tuple[int, int]]:
        """The first and last of each run of scans; none if the text cannot be read."""
        parts = re.sub(r"\s*([,~-])\s*", r"\1", str(self.scans).strip()).split(",")
        runs = [run for part in parts if (run := re.fullmatch(r"(\d+)(?:[-~](\d+))?", part))]
        return [(int(run[1]), int(run[2] or run[1])) for run in runs if len(runs) == len(parts)]
