"""The table of candidates: its columns, its order, and candidates.csv."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from triflare.core.candidates import Candidate, SearchResult
from triflare.core.products import atomic_path

MJD_EPOCH = datetime(1858, 11, 17)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FREE_TEXT = ("observation", "remark")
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
)


@dataclass(frozen=True)
class Row:
    id: int
    observation: str
    candidate: Candidate

    @property
    def cells(self) -> dict[str, str]:
        """The text of each column; empty where the value is not known."""
        own = {"id": self.id, "observation": self.observation, "utc": utc_text(self.candidate.mjd)}
        values = vars(self.candidate) | own
        return {column.name: _text(values[column.name], column) for column in COLUMNS}


def rank_candidates(results: Mapping[str, SearchResult]) -> list[Row]:
    """The candidates of all observations, most significant first."""
    pairs = [(name, each) for name, result in results.items() for each in result.candidates]
    pairs.sort(key=lambda pair: -pair[1].significance)
    return [Row(rank, *pair) for rank, pair in enumerate(pairs, 1)]


def utc_text(mjd: float) -> str:
    moment = MJD_EPOCH + timedelta(milliseconds=round(mjd * 86_400_000))
    return moment.isoformat(timespec="milliseconds")


def write_csv(path: Path, rows: Sequence[Row]) -> None:
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [column.name for column in COLUMNS], lineterminator="\n")
        writer.writeheader()
        for row in rows:
            cells = row.cells
            writer.writerow(cells | {name: spreadsheet_text(cells[name]) for name in _FREE_TEXT})


def spreadsheet_text(name: str) -> str:
    """A spreadsheet would run a name such as =cmd.ms as a formula."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def printable(text: str) -> str:
    """With control characters spelled out, as in \\x01: XML forbids them, and no font has them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def _text(value: object, column: Column) -> str:
    return "" if isinstance(value, float) and math.isnan(value) else format(value, column.format)
