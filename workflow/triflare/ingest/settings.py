"""Settings for reading an observation."""

from dataclasses import dataclass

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
