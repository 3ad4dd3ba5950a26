"""The table of limits: what each field's search would have found."""

from collections.abc import Iterator, Mapping

from triflare.core.candidates import SearchResult
from triflare.report.table import COLUMN, Column, format_cells

LIMIT_COLUMNS = (
    COLUMN["observation"],
    COLUMN["field"],
    Column("searched_by", "The deeper search: image or closure", "meta.code", "", "char", "s"),
    COLUMN["width_s"],
    Column(
        "flux_limit", "Apparent flux at which half are found", "phot.flux.density", format=".3g"
    ),
    COLUMN["flux_unit"],
    Column("exposure_s", "Time searched", "time.duration;obs.exposure", "s", format=".6g"),
    Column("area_deg2", "Area searched", "phys.angArea", "deg**2"),
)


def limit_cells(results: Mapping[str, SearchResult]) -> Iterator[dict[str, str]]:
    for observation, result in results.items():
        origin = result.origin
        for limit in result.limits:
            values = vars(limit) | {
                "observation": observation,
                "field": origin.field_names[origin.field[limit.step]] if origin else "",
                "flux_unit": origin.flux_unit if origin else "",
            }
            yield format_cells(values, LIMIT_COLUMNS)
