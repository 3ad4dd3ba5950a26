"""What the terminal shows of a batch when its search ends."""

from collections import Counter
from collections.abc import Sequence

from triflare.core.candidates import SKY_LABELS
from triflare.report.table import Row, printable

SHOWN_ROWS = 5
_ROW = "#{id}  {utc}  {significance} sigma  {width_s} s  {kind}  {observation}"


def describe_totals(rows: Sequence[Row]) -> str:
    """The leading events in the sky, believable ones first, and then the counts of the page."""
    in_sky = [row for row in rows if row.candidate.label in SKY_LABELS]
    in_sky.sort(key=lambda row: (not row.is_believable, SKY_LABELS.index(row.candidate.label)))
    lines = [_describe(row) for row in in_sky[:SHOWN_ROWS]]
    believable = Counter(row.candidate.label for row in in_sky if row.is_believable)
    labels = Counter(row.candidate.label for row in rows)
    lines.append(
        f"Believable: {believable['transient']} transient, {believable['variable']} variable. "
        f"Also {len(in_sky) - believable.total()} at chance level, "
        f"{labels['rfi']} rfi, {labels['noise']} noise"
    )
    return "".join(f"{line}\n" for line in lines)


def _describe(row: Row) -> str:
    kind = row.candidate.label + " at chance level" * (not row.is_believable)
    return printable(_ROW.format(**row.cells, kind=kind))
