"""The tables of candidates and of sources: their columns, their rows, and their CSV files."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from triflare.core.candidates import SKY_LABELS, Candidate, SearchResult
from triflare.core.products import atomic_path
from triflare.core.sheets import guard_formula
from triflare.report.names import middle_step, name_candidates, numbered, utc_text
from triflare.report.verdicts import Verdict
from triflare.sources.grouping import Source, find_sources
from triflare.sources.settings import SourceSettings

BELIEVABLE_FALSE_ALARMS = 0.01  # in the whole batch
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Column:
    name: str
    description: str
    ucd: str
    unit: str = ""
    datatype: str = "double"  # as VOTable names it
    format: str = ".4g"


COLUMNS = (
    Column("observation", "The observation's name", "meta.id;obs", "", "unicodeChar", "s"),
    Column("id", "Rank in this table", "meta.id;meta.main", "", "int", "d"),
    Column("mjd", "Centre, UTC, at the top of the band", "time.epoch", "d", format=".9f"),
    Column("utc", "The same time in ISO 8601", "time.epoch", "", "char", "s"),
    Column("width_s", "Duration", "time.duration", "s"),
    Column("freq_lo_mhz", "Bottom of the event's band", "em.freq;stat.min", "MHz", format=".4f"),
    Column("freq_hi_mhz", "Top of the event's band", "em.freq;stat.max", "MHz", format=".4f"),
    Column("dm", "Dispersion measure", "phys.dispMeasure", "pc.cm**-3", format=".5g"),
    Column("significance", "Gaussian-equivalent sigmas of one trial", "stat.snr", format=".2f"),
    Column("false_alarms", "Events this strong expected by chance", "stat.value", format=".3g"),
    Column("label", "transient, variable, rfi or noise", "meta.code.class", "", "char", "s"),
    Column("p_transient", "Mean probability of a transient", "stat.probability", format=".4f"),
    Column("p_rfi", "Mean probability of interference", "stat.probability", format=".4f"),
    Column("p_noise", "Mean probability of noise", "stat.probability", format=".4f"),
    Column("p_transient_std", "Spread over the dropout passes", "stat.stdev", format=".4f"),
    Column("ra_deg", "Right ascension, ICRS", "pos.eq.ra;meta.main", "deg", format=".7f"),
    Column("dec_deg", "Declination, ICRS", "pos.eq.dec;meta.main", "deg", format=".7f"),
    Column("position_error_deg", "Error of the position", "stat.error;pos", "deg", format=".3g"),
    Column("found_by", "The search: closure, image or both", "meta.code", "", "char", "s"),
    Column("remark", "Why it has its label, or no position", "meta.note", "", "unicodeChar", "s"),
    Column("name", "Stays when the batch or the settings change", "meta.id", "", "char", "s"),
    Column("field", "The field's name in the file", "meta.id;obs.field", "", "unicodeChar", "s"),
    Column("scan", "The scan's number in the file", "meta.id;obs.sequence", "", "int", "d"),
    Column("flux", "Apparent peak Stokes I, above the steady level", "phot.flux.density"),
    Column("flux_error", "Error of the flux", "stat.error;phot.flux.density", format=".3g"),
    Column("flux_unit", "Jy only where the file says so", "meta.unit", "", "char", "s"),
    Column("v_fraction", "V/I of the event", "phys.polarization.circular", format=".3f"),
    Column("steady_flux", "Apparent steady flux at that place", "phot.flux.density"),
    Column("source", "Its row in sources.csv", "meta.id.parent", "", "char", "s"),
    Column("match", "Its counterpart in the catalogues", "meta.id.cross", "", "unicodeChar", "s"),
    Column("verdict", "Your own, from verdicts.csv", "meta.code.qual", "", "unicodeChar", "s"),
)
COLUMN = {column.name: column for column in COLUMNS}
SOURCE_COLUMNS = (
    *(COLUMN[name] for name in ("source", "ra_deg", "dec_deg", "position_error_deg")),
    Column("n_events", "Its rows in candidates.csv", "meta.number", "", "int", "d"),
    Column("period_s", "Period at the barycentre", "time.period", "s", format=".12g"),
    Column(
        "period_error_s", "Error of the period, aliases included", "stat.error", "s", format=".3g"
    ),
    COLUMN["match"],
)


@dataclass(frozen=True)
class Row:
    id: int
    observation: str
    candidate: Candidate
    name: str
    batch_false_alarms: float  # how many events as unlikely chance gives in the whole batch
    field: str = ""
    scan: int | None = None
    flux_unit: str = ""
    source: Source | None = None
    verdict: Verdict = Verdict()

    @property
    def is_believable(self) -> bool:
        is_unlikely = self.batch_false_alarms <= BELIEVABLE_FALSE_ALARMS
        return is_unlikely and self.candidate.label in SKY_LABELS

    @property
    def values(self) -> dict[str, Any]:
        """By column."""
        values = vars(self.candidate) | vars(self) | {"utc": utc_text(self.candidate.mjd)}
        values["source"] = self.source.name if self.source else ""
        values["match"] = self.source.match if self.source else ""
        values["flux_unit"] = "" if math.isnan(self.candidate.flux) else self.flux_unit
        values["verdict"] = self.verdict.verdict
        return {column.name: values[column.name] for column in COLUMNS}

    @cached_property
    def cells(self) -> dict[str, str]:
        return format_cells(self.values, COLUMNS)


def rank_candidates(
    results: Mapping[str, SearchResult],
    verdicts: Mapping[str, Verdict] = {},
    sources: SourceSettings = SourceSettings(),
) -> list[Row]:
    """The candidates of all observations, most significant first."""
    rows: list[Row] = []
    taken: set[str] = set()
    for observation, result in results.items():
        names = name_candidates(observation, result, verdicts)
        for candidate, own_name in zip(result.candidates, names, strict=True):
            name = numbered(own_name, taken)  # copies of one file share their names
            row = Row(0, observation, candidate, name, candidate.false_alarms * len(results))
            if origin := result.origin:
                step = middle_step(result.setup, candidate.mjd)
                field, scan = origin.field_names[origin.field[step]], int(origin.scan[step])
                row = replace(row, field=field, scan=scan, flux_unit=origin.flux_unit)
            rows.append(replace(row, verdict=verdicts.get(name, Verdict())))
    rows.sort(key=lambda row: -row.candidate.significance)
    source_of: dict[int, Source] = {}
    events = [(row.candidate, results[row.observation].setup) for row in rows]
    for source in find_sources(events, sources):
        named = replace(source, name=numbered(source.name, taken))
        source_of |= dict.fromkeys(source.events, named)
    return [replace(row, id=i + 1, source=source_of.get(i)) for i, row in enumerate(rows)]


def list_sources(rows: Sequence[Row]) -> list[Source]:
    return list({row.source.name: row.source for row in rows if row.source}.values())


def source_cells(source: Source) -> dict[str, str]:
    own = {"source": source.name, "n_events": len(source.events)}
    return format_cells(vars(source) | own, SOURCE_COLUMNS)


def write_csv(path: Path, columns: Sequence[Column], rows: Iterable[Mapping[str, str]]) -> None:
    free_text = [column.name for column in columns if column.datatype == "unicodeChar"]
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [column.name for column in columns], lineterminator="\n")
        writer.writeheader()
        for cells in rows:
            writer.writerow({**cells, **{name: guard_formula(cells[name]) for name in free_text}})


def printable(text: str) -> str:
    """With control characters spelled out, as in \\x01: XML forbids them, and no font has them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def format_cells(values: Mapping[str, Any], columns: Sequence[Column]) -> dict[str, str]:
    """The text of each column; empty where the value is not known."""
    return {column.name: _text(values[column.name], column) for column in columns}


def _text(value: object, column: Column) -> str:
    is_unknown = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_unknown else format(value, column.format)
